#include "probes/census/page_frames.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/files.h"
#include "probes/bpf/messages.h"

namespace tracerd {
namespace {

// No kernel adds memory in smaller pieces, and each piece's `struct page`s are all there or none.
constexpr uint64_t kSectionSize = 128 << 20;

uint64_t ReadEntry(const UniqueFd& file, uint64_t frame, uint64_t if_missing) {
  uint64_t entry = 0;
  const auto offset = static_cast<off64_t>(frame * sizeof(entry));
  return pread64(file.get(), &entry, sizeof(entry), offset) == sizeof(entry) ? entry : if_missing;
}

// A fixed place in each stride would favour the first pages of aligned blocks. This is the same in
// every census, so that memory which has not changed gives the same figures.
uint64_t ChooseFrame(uint64_t first, uint64_t stride) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t hash = (first + 1) * kGoldenRatio;
  hash = (hash ^ (hash >> 32)) * kGoldenRatio;
  return first + (hash >> 32) % stride;
}

}  // namespace

Result<PageFrames> PageFrames::Open(const Procfs& proc) {
  PageFrames frames;
  ASSIGN_OR_RETURN(frames.flags_, OpenFile(proc.PathOf("/proc/kpageflags"), O_RDONLY));
  frames.cgroups_ = OpenFile(proc.PathOf("/proc/kpagecgroup"), O_RDONLY).value_or({});
  frames.map_counts_ = OpenFile(proc.PathOf("/proc/kpagecount"), O_RDONLY).value_or({});

  // /proc/iomem is more exact, but shows its addresses only to CAP_SYS_ADMIN.
  const std::string text = proc.Read("/proc/zoneinfo");
  uint64_t spanned = 0;
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> words = Split(line, " :");
    if (words.size() != 2) continue;
    const uint64_t number = LeadingNumber(words[1]);
    if (words[0] == "spanned") spanned = number;
    if (words[0] == "present") frames.present_frames_ += number;
    if (words[0] == "start_pfn") frames.zones_.push_back({number, number + spanned});
  }
  if (frames.zones_.empty()) return Error("/proc/zoneinfo has no zones");

  // The zones of two nodes may interleave.
  std::ranges::sort(frames.zones_, {}, &Range::first);
  uint64_t covered = 0;
  for (Range& zone : frames.zones_) {
    zone = {std::max(zone.first, covered), std::max(zone.end, covered)};
    covered = zone.end;
  }
  return frames;
}

std::vector<uint64_t> PageFrames::ListLikePlaces(uint64_t number) const {
  const uint64_t step = kSectionSize / getpagesize();
  std::vector<uint64_t> frames;
  for (const Range& zone : zones_) {
    for (uint64_t frame = zone.first / step * step + number % step; frame < zone.end;
         frame += step) {
      if (frame >= zone.first) frames.push_back(frame);
    }
  }
  return frames;
}

uint64_t PageFrames::ChooseStride(const SampleSize& size) const {
  const uint64_t for_count = (present_frames_ + size.most_samples - 1) / size.most_samples;
  return std::bit_ceil(std::max<uint64_t>(for_count, size.least_interval / getpagesize()));
}

bool PageFrames::IsHole(const Range& part) const {
  return (FlagsOf(part.first) & FlagsOf(part.end - 1) & (1 << KPF_NOPAGE)) != 0;
}

void PageFrames::ForEachSample(
    uint64_t stride, const std::function<void(std::span<const uint64_t>)>& on_frames) const {
  const uint64_t step = std::max<uint64_t>(kSectionSize / getpagesize(), stride);
  std::vector<uint64_t> batch;
  for (const Range& zone : zones_) {
    for (uint64_t section = zone.first / step * step; section < zone.end; section += step) {
      const Range part = {std::max(section, zone.first), std::min(section + step, zone.end)};
      if (IsHole(part)) continue;
      for (uint64_t first = section; first < part.end; first += stride) {
        const uint64_t frame = ChooseFrame(first, stride);
        if (frame >= part.first && frame < part.end) batch.push_back(frame);
        if (batch.size() == kMostKernelReads) on_frames(std::exchange(batch, {}));
      }
    }
  }
  on_frames(batch);
}

uint64_t PageFrames::FlagsOf(uint64_t frame) const {
  return ReadEntry(flags_, frame, 1 << KPF_NOPAGE);
}
uint64_t PageFrames::CgroupOf(uint64_t frame) const { return ReadEntry(cgroups_, frame, 0); }
uint64_t PageFrames::MapCountOf(uint64_t frame) const { return ReadEntry(map_counts_, frame, 0); }

}  // namespace tracerd
