// Finds out, from inside a PID namespace, how the kernel's events number its tasks.
//
// The kernel has no call for that. But writing a task's `oom_score_adj` fires an event that bears
// its ID, and writing the value that it has already changes nothing. So for each task this does
// that once, and reads the event from a small instance of its own.

#ifndef TRACERD_PROBES_FTRACE_TRACED_TASK_IDS_H_
#define TRACERD_PROBES_FTRACE_TRACED_TASK_IDS_H_

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "probes/ftrace/ring/ring_set.h"
#include "probes/ftrace/tracefs/muxer.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

class TracedTaskIds : public TaskIds, private RingSubscriber {
 public:
  // It fails, and says why, where the kernel does not allow it.
  static Result<std::shared_ptr<TracedTaskIds>> Open(Tracefs* tracefs, Muxer* muxer);
  // Removes the instance. After that it learns no new task, and does not use tracefs.
  void Close();

  int32_t ToKernel(int32_t proc_id) override;
  int32_t ToProc(int32_t kernel_id) override;

 private:
  struct Known {
    int32_t kernel_id = 0;
    // Of its directory in /proc. A later task with the same number has another.
    uint64_t inode = 0;
  };

  struct Update {
    uint64_t time = 0;
    int32_t writer = 0;
    int32_t task = 0;
    int16_t score = 0;
  };

  Status SetUp(Muxer* muxer);
  int32_t LookUp(int32_t proc_id);
  void Forget(int32_t proc_id);
  void ForgetEndedTasks();
  Result<int32_t> Ask(int32_t proc_id);

  void OnPage(uint32_t cpu, const RingPage& page) override;
  void OnDrainStart() override {}
  void OnCpuDrained(uint32_t) override {}
  void OnDrained(uint64_t) override {}
  void OnExhausted() override {}

  std::mutex mutex_;
  Tracefs* tracefs_ = nullptr;
  std::shared_ptr<Instance> instance_;
  std::unique_ptr<RingSet> rings_;
  EventFormat marker_format_;
  EventFormat update_format_;
  // What the last question has brought. Its own marker tells which thread asked, and when.
  std::optional<Update> marker_;
  std::vector<Update> updates_;
  std::map<int32_t, Known> by_proc_id_;
  std::map<int32_t, int32_t> by_kernel_id_;
  size_t size_after_pruning_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACED_TASK_IDS_H_
