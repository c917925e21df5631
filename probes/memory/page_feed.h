// Where the sampler gets its events from: a BPF program, or else ftrace's filters.

#ifndef TRACERD_PROBES_MEMORY_PAGE_FEED_H_
#define TRACERD_PROBES_MEMORY_PAGE_FEED_H_

#include <functional>
#include <memory>
#include <optional>

#include "probes/data_source.h"
#include "probes/memory/page_events.h"

namespace tracerd {

class PageStacks;
class RingHub;
class StackSource;

class PageFeed {
 public:
  // All of it outlives the feed.
  struct Setup {
    SourceContext context;
    RingHub* hub = nullptr;
    // Null if the recording has no stacks.
    StackSource* stacks = nullptr;
    // In pages.
    uint64_t stride = 0;
    PageEvents* events = nullptr;
    // The count is empty if it is not known.
    std::function<void(uint32_t cpu, std::optional<uint64_t> count)> on_loss;
  };

  virtual ~PageFeed() = default;

  // Nothing else may be called unless this succeeds.
  virtual void Open(const DataSource::Done& done) = 0;
  virtual Status Start() = 0;
  virtual void Stop() = 0;
  // Adds all that has happened to the events.
  virtual void Drain() = 0;

  // Null unless the recording wants them, and this feed has them.
  virtual PageStacks* user_stacks() { return nullptr; }

  // Fills in what the allocated pages have become since. The events are in the order of time.
  virtual void FindPlaces(std::vector<PageEvent>* /*events*/) {}

  // These two are for a feed that leaves out busy frames for a while. The first is asked of each
  // allocation, in order. The second returns the frames whose releases will be missed from now on.
  virtual bool Admit(uint64_t /*frame*/) { return true; }
  virtual std::vector<uint64_t> LeaveOutBusyFrames(uint64_t /*now*/) { return {}; }
};

std::unique_ptr<PageFeed> MakeBpfPageFeed(const PageFeed::Setup& setup);
// It uses an instance of its own, since the option for stacks holds for all events of one.
std::unique_ptr<PageFeed> MakeFilteredPageFeed(const PageFeed::Setup& setup);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_PAGE_FEED_H_
