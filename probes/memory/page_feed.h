// Where the sampler gets its events from: a BPF program, or else ftrace's filters.

#ifndef TRACERD_PROBES_MEMORY_PAGE_FEED_H_
#define TRACERD_PROBES_MEMORY_PAGE_FEED_H_

#include <functional>
#include <memory>
#include <optional>

#include "probes/data_source.h"
#include "probes/memory/page_events.h"

namespace tracerd {

class KernelNamer;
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
    // A lull has ended, or the feed is filling up. It must be drained at once.
    Callback on_wakeup;
  };

  virtual ~PageFeed() = default;

  // Nothing else may be called unless this succeeds.
  virtual void Open(const DataSource::Done& done) = 0;
  // It starts in a pause, in which it takes no new samples. Only one with BPF can pause again.
  virtual void Start() = 0;
  virtual Status Resume() = 0;
  virtual void Pause() {}
  virtual void Stop() = 0;
  // Adds all that has happened to the events. A release whose time is not known precedes `now`.
  virtual void Drain(uint64_t now, CheckDepth depth) = 0;

  // Null unless the recording wants them, and this feed has them.
  virtual PageStacks* user_stacks() { return nullptr; }
  // Null if the stacks must be named from kallsyms.
  virtual KernelNamer* namer() { return nullptr; }

  // These two are for a feed that leaves out busy frames for a while. The first is asked of each
  // allocation, in order. The second returns the frames whose releases will be missed from now on.
  virtual bool Admit(uint64_t /*frame*/) { return true; }
  virtual std::vector<uint64_t> LeaveOutBusyFrames(uint64_t /*now*/) { return {}; }
};

// It waits for the kernel.
Status TryBpfPageFeed(bool wants_user_stacks);
std::unique_ptr<PageFeed> MakeBpfPageFeed(const PageFeed::Setup& setup);
// It uses an instance of its own, since the option for stacks holds for all events of one.
std::unique_ptr<PageFeed> MakeFilteredPageFeed(const PageFeed::Setup& setup);

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_PAGE_FEED_H_
