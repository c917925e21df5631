#ifndef TRACERD_PROBES_FTRACE_RING_HUB_H_
#define TRACERD_PROBES_FTRACE_RING_HUB_H_

#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "probes/ftrace/tap.h"
#include "probes/ftrace/tracefs/event_selection.h"
#include "probes/procfs/procfs.h"
#include "probes/symbols/kernel_symbols.h"

namespace tracerd {

// Gives the recordings of a probes process their taps, on the running kernel or on a dump. It
// outlives them. Only the loop's thread may call it.
class RingHub {
 public:
  // Gives something back to the hub when it is destroyed.
  class Lease {
   public:
    explicit Lease(Callback give_back) : give_back_(std::move(give_back)) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { give_back_(); }

   private:
    const Callback give_back_;
  };

  struct Opening {
    EventSelection selection;
    std::shared_ptr<Tap> tap;
    // The selected events that `tap` does not get, and where they arrive: app markers at the top
    // level, or what strangers do to the processes of a traced cgroup.
    std::vector<EventName> other_events;
    std::shared_ptr<Tap> other_tap;
    // Why there is none.
    Status other_tap_error;
    // If there is one, it gets all that is recorded. `tap` is then only for listening.
    std::shared_ptr<Tap> persistent_tap;
    // It numbers tasks as the kernel's events do, for as long as `proc_lease` is held.
    Procfs proc;
    std::shared_ptr<Lease> proc_lease;
    // The settings' processes, in those numbers. Zero is unknown.
    std::vector<uint32_t> traced_pids;
    uint32_t command_pid = 0;
    // The path of the settings' cgroup.
    std::string traced_cgroup;
    std::vector<std::string> notes;
    // While it is open, other tracerds don't take what is being set up for a dead one's leftovers.
    UniqueFd set_up_lock;
  };
  using OnOpen = std::function<void(Result<Opening>)>;
  using OnOpenOwn = std::function<void(Result<std::shared_ptr<Tap>>)>;

  virtual ~RingHub() = default;

  virtual void Open(const FtraceSettings& settings, const OnOpen& then) = 0;
  // A tap that nobody shares, with these events on. Only while an Opening's lock is held.
  virtual void OpenOwn(const KernelSettings& /*settings*/, const std::vector<EventName>& /*events*/,
                       const OnOpenOwn& then) {
    then(Error("a dump has no instances"));
  }
  // Replaces the filter of some events of such a tap.
  virtual void Refilter(const Tap& /*own_tap*/, const std::vector<EventName>& /*events*/,
                        const std::string& /*filter*/, const Callback& then) {
    then();
  }
  // Removes what dead tracerds have left.
  virtual void ClearLeftovers() {}
  // Calls back when the taps that have gone have left no trace. That must precede destruction.
  virtual void WhenRestored(const Callback& then) { then(); }

  // The tables are large, and go with their last user.
  std::shared_ptr<KernelSymbols> Symbols();
  const Tracefs& tracefs() const { return *tracefs_; }

 protected:
  RingHub(EventLoop* loop, std::unique_ptr<Tracefs> tracefs)
      : loop_(loop), tracefs_(std::move(tracefs)) {}

  EventLoop* const loop_;
  const std::unique_ptr<Tracefs> tracefs_;

 private:
  std::weak_ptr<KernelSymbols> symbols_;
};

// The kind that suits `tracefs`.
std::unique_ptr<RingHub> MakeRingHub(EventLoop* loop, std::unique_ptr<Tracefs> tracefs);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_RING_HUB_H_
