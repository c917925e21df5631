#include "probes/ftrace/ring/ring_page.h"

namespace tracerd {

RingPage ParseRingPage(std::string_view bytes, const PageLayout& layout) {
  constexpr uint32_t kSizeMask = (1 << 27) - 1;
  constexpr uint32_t kMissedEvents = 1u << 31;
  constexpr uint32_t kMissedCountStored = 1 << 30;

  RingPage page;
  if (bytes.size() < layout.data_offset) {
    page.is_corrupt = true;
    return page;
  }
  const auto commit = LoadUnaligned<uint32_t>(bytes.data() + layout.commit_offset);
  const std::string_view data = bytes.substr(layout.data_offset);
  const uint32_t size = commit & kSizeMask;
  page.timestamp = LoadUnaligned<uint64_t>(bytes.data());
  page.records = data.substr(0, size);
  page.is_corrupt = size > data.size();
  page.follows_loss = (commit & kMissedEvents) != 0 && !page.is_corrupt;
  if (page.follows_loss && (commit & kMissedCountStored) != 0 &&
      size + layout.long_size <= data.size()) {
    page.lost_events = LoadInteger(data.substr(size, layout.long_size), false);
  }
  return page;
}

}  // namespace tracerd
