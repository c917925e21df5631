#include "probes/memory/moved_pages.h"

namespace tracerd {
namespace {

// Checks may take so small a part of a core.
constexpr uint64_t kPartsForChecks = 1000;

}  // namespace

MovedPages::MovedPages(EventLoop* loop, const Procfs& proc, uint64_t stride, OnRelease on_release)
    : stride_(stride),
      on_release_(std::move(on_release)),
      finder_(std::make_shared<PageFinder>(proc)),
      budget_(kPartsForChecks),
      worker_(loop) {}

void MovedPages::Prepare() {
  worker_.Run([finder = finder_] { finder->Open(); });
}

uint64_t MovedPages::Add(const PagePlace& place) {
  return names_.emplace(place, ++last_name_)->second;
}

// Memory that is given back and touched again between two checks looks as if it had never gone. It
// has about as many new samples as it had old ones, so each new one ends the next old one.
void MovedPages::OnAllocation(const PagePlace& place) {
  const auto next = names_.lower_bound(place);
  if (next == names_.end() || next->first >= PagePlace{place.mapping, place.index + 2 * stride_})
    return;
  on_release_(names_.extract(next).mapped());
}

void MovedPages::CheckIfDue() {
  if (!worker_.is_busy() && budget_.allows_work()) Check([] {});
}

void MovedPages::Check(const Callback& done) {
  if (names_.empty()) return done();
  std::vector<PagePlace> places;
  places.reserve(names_.size());
  for (const auto& [place, name] : names_) places.push_back(place);
  const auto find_gone = [finder = finder_, places = std::move(places)] {
    const CpuStopwatch stopwatch;
    // The kernel may have been in the middle of a change the first time.
    std::vector<PagePlace> gone = finder->ListGone(finder->ListGone(places));
    return std::pair(std::move(gone), stopwatch.Elapsed());
  };
  worker_.Run(find_gone, [this, done](const std::pair<std::vector<PagePlace>, uint64_t>& found) {
    budget_.Spend(found.second);
    for (const PagePlace& place : found.first) {
      if (const auto held = names_.extract(place)) on_release_(held.mapped());
    }
    done();
  });
}

}  // namespace tracerd
