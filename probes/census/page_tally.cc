#include "probes/census/page_tally.h"

#include <algorithm>
#include <cmath>

#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

// What meminfo allows. It can be read in several ways, and it moves.
class Bounds {
 public:
  void Allow(int64_t size) {
    least_ = std::min(least_, size);
    most_ = std::max(most_, size);
  }

  // Pages that are on their way between two of the kernel's lists are in none.
  bool Agrees(uint64_t sampled, uint64_t interval) const {
    constexpr double kStandardErrors = 5;
    constexpr double kOnTheirWay = 16 << 20;
    const auto most = static_cast<double>(std::max<int64_t>(most_, 0));
    const double error = std::sqrt(most * static_cast<double>(interval));
    const int64_t slack = std::llround(kStandardErrors * error + most / 10 + kOnTheirWay);
    const auto size = static_cast<int64_t>(sampled);
    return size >= least_ - slack && size <= most_ + slack;
  }

 private:
  int64_t least_ = INT64_MAX;
  int64_t most_ = INT64_MIN;
};

int64_t SumLines(std::string_view meminfo, std::string_view names) {
  int64_t size = 0;
  for (const std::string_view name : Split(names)) size += SizeIn(meminfo, name);
  return size;
}

}  // namespace

void PageTally::Add(PageUse use, const FilePage& page) {
  ++counts[static_cast<size_t>(use)];
  if (use == PageUse::kCached) cached.push_back(page);
  if (use == PageUse::kShared) shared.push_back(page);
}

Status CheckAgainstMeminfo(const PageTally& tally, const MeminfoAround& meminfo) {
  Bounds anonymous;
  Bounds cached;
  Bounds shared;
  Bounds slab;
  for (const std::string_view text : {meminfo.before, meminfo.after}) {
    const int64_t of_files = SumLines(text, "Cached Buffers");
    // The lists also have what nobody maps: swap's cache, and parts of huge pages.
    anonymous.Allow(SumLines(text, "AnonPages"));
    anonymous.Allow(SumLines(text, "Active Inactive Unevictable") - of_files);
    cached.Allow(of_files - SumLines(text, "Shmem"));
    shared.Allow(SumLines(text, "Shmem"));
    slab.Allow(SumLines(text, "Slab"));
  }
  // Large blocks from kmalloc are in that line, and in no slab.
  slab.Allow(0);

  const std::tuple<PageUse, const Bounds&, std::string_view> checks[] = {
      {PageUse::kAnonymous, anonymous, "anonymous memory"},
      {PageUse::kCached, cached, "cached files"},
      {PageUse::kShared, shared, "shared memory"},
      {PageUse::kSlab, slab, "slabs"}};
  for (const auto& [use, bounds, name] : checks) {
    if (!bounds.Agrees(tally.SizeOf(use), tally.interval))
      return Error("its sum of {} is not that of /proc/meminfo", name);
  }
  return {};
}

bool TellsActivePages(const PageTally& tally, const MeminfoAround& meminfo) {
  Bounds active;
  for (const std::string_view text : {meminfo.before, meminfo.after})
    active.Allow(SumLines(text, "Active(file)"));
  const uint64_t samples = std::ranges::count_if(tally.cached, &FilePage::is_active);
  return active.Agrees(samples * tally.interval, tally.interval);
}

}  // namespace tracerd
