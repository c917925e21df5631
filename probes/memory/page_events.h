// Puts page events in the order of time, and makes them of ftrace's records if need be. Pure.
//
// A page can be allocated on one CPU and released on another, and the CPUs' rings are read one
// after the other. So events wait here until every ring has been read past their time.

#ifndef TRACERD_PROBES_MEMORY_PAGE_EVENTS_H_
#define TRACERD_PROBES_MEMORY_PAGE_EVENTS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/event_format.h"
#include "probes/memory/held_pages.h"

namespace tracerd {

struct PageEvent {
  enum class Kind : uint8_t { kAllocation, kRelease, kMove, kOomKill };

  uint64_t time = 0;
  uint64_t frame = 0;
  // The thread is zero in an interrupt. A release has no key.
  PageOwnerKey key;
  uint8_t order = 0;
  Kind kind = Kind::kAllocation;
  // Only with BPF are there moves, and the rest: an allocation's first `struct page`, and the place
  // of a user's page.
  uint64_t page = 0;
  PagePlace place;
};

// How many of the held samples are looked at, where no event tells of their release.
enum class CheckDepth { kSome, kAll };

class PageEvents {
 public:
  struct Formats {
    EventFormat allocation;
    EventFormat release;
    EventFormat stack;
    // With the ID zero if the kernel has none.
    EventFormat oom_kill;
    uint32_t long_size = 8;
  };

  PageEvents() = default;
  explicit PageEvents(Formats formats) : formats_(std::move(formats)) {}

  void Add(PageEvent event) { waiting_.push_back(std::move(event)); }
  // `addresses` are the kernel's longs, as it stores them.
  std::shared_ptr<KernelStack> InternStack(std::string_view addresses, size_t long_size);

  // Only with formats.
  void AddRecord(uint32_t cpu, uint64_t time, std::string_view record);
  // After a loss, the next stack may be that of a lost event.
  void OnGap(uint32_t cpu) { awaiting_stack_.erase(cpu); }
  std::vector<PageEvent> TakeBefore(uint64_t time);
  size_t waiting() const { return waiting_.size(); }

  // Drops the stacks that nothing uses. Those in the trace are kept until there are many, and
  // `forget` gets the ID of each.
  void DropUnusedStacks(const std::function<void(int32_t id)>& forget);

 private:
  std::shared_ptr<KernelStack> StackIn(std::string_view record);

  Formats formats_;
  std::vector<PageEvent> waiting_;
  // By CPU. The kernel writes a stack after its event, and an interrupt can come between the two
  // with a pair of its own. These are places in `waiting_`.
  std::map<uint32_t, std::vector<size_t>> awaiting_stack_;
  // By their bytes in a record.
  std::unordered_map<std::string, std::shared_ptr<KernelStack>> stacks_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_PAGE_EVENTS_H_
