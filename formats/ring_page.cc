#include "formats/ring_page.h"

namespace tracerd {
namespace {

// The parts of the header's `commit` field: the size of the entries, and two flags.
constexpr uint32_t kSizeMask = (1 << 27) - 1;
constexpr uint32_t kFollowsLossFlag = 1u << 31;
// The number of lost events is stored after the last entry, as a `long`.
constexpr uint32_t kHasLossCountFlag = 1 << 30;

}  // namespace

RingPage ParseRingPage(std::string_view bytes, const PageLayout& layout) {
  if (bytes.size() < layout.data_offset) return {.is_corrupt = true};
  const auto commit = LoadUnaligned<uint32_t>(bytes.data() + layout.commit_offset);
  const uint32_t size = commit & kSizeMask;
  const std::string_view data = bytes.substr(layout.data_offset);

  RingPage page;
  page.timestamp = LoadUnaligned<uint64_t>(bytes.data());
  page.records = data.substr(0, size);
  page.is_corrupt = size > data.size();
  page.follows_loss = (commit & kFollowsLossFlag) != 0 && !page.is_corrupt;
  if (!page.follows_loss) return page;

  const std::string_view count = data.substr(size, layout.long_size);
  const bool has_count = (commit & kHasLossCountFlag) != 0 && count.size() == layout.long_size;
  if (has_count) page.lost_events = LoadInteger(count, false);
  return page;
}

}  // namespace tracerd
