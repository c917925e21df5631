#ifndef TRACERD_PROBES_FTRACE_KERNEL_HUB_H_
#define TRACERD_PROBES_FTRACE_KERNEL_HUB_H_

#include <vector>

#include "base/worker.h"
#include "probes/ftrace/kernel_tap.h"
#include "probes/ftrace/ring_hub.h"
#include "probes/ftrace/traced_task_ids.h"
#include "probes/ftrace/tracefs/muxer.h"

namespace tracerd {

// Taps the running kernel. Making or removing an instance takes the kernel tens of milliseconds or
// more, and another tracerd's set-up may have to be waited for. So a worker does both, in order,
// and is the only thread that uses the muxer.
class KernelHub : public RingHub {
 public:
  KernelHub(EventLoop* loop, std::unique_ptr<Tracefs> tracefs);

  void Open(const FtraceSettings& settings, const OnOpen& then) override;
  void OpenOwn(const KernelSettings& settings, const std::vector<EventName>& events,
               const OnOpenOwn& then) override;
  void Refilter(const Tap& own_tap, const std::vector<EventName>& events, const std::string& filter,
                const Callback& then) override;
  void ClearLeftovers() override;
  void WhenRestored(const Callback& then) override;

 private:
  // An Opening whose instances have no taps yet.
  struct Acquired {
    Opening opening;
    std::shared_ptr<Instance> instance;
    std::shared_ptr<Instance> other_instance;
    std::shared_ptr<Instance> persistent_instance;
    std::shared_ptr<TracedTaskIds> traced_ids;
  };

  static Result<Acquired> Acquire(Muxer* muxer, Tracefs* tracefs, const FtraceSettings& settings);
  static void AcquireOther(Muxer* muxer, const KernelSettings& settings, Acquired* acquired);
  void Release(std::shared_ptr<Instance> instance);
  Result<Opening> AddTaps(Acquired acquired);
  Result<std::shared_ptr<Tap>> TapOf(std::shared_ptr<Instance> instance);

  Muxer muxer_;
  std::vector<std::weak_ptr<KernelTap>> taps_;
  int openings_under_way_ = 0;
  Worker worker_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_KERNEL_HUB_H_
