// The names of processes and threads, as state.
//
// The kernel's events tell of a new task or a new name at once, but not of its process, its command
// line, its user or its cgroup. So each such task is *noted*, and looked up in /proc after the
// drain. So is one that a poll of sizes has come upon. One that has ended by then is described from
// the events or the poll alone.
//
// A name is withdrawn soon after its task has left /proc, and with it goes a record of that end. A
// file that begins in between may have the name and not the exit, and the task would live for ever.
// Now and then a sweep finds the tasks whose start or end nothing has told of.

#ifndef TRACERD_PROBES_PROCFS_TASK_NAMES_H_
#define TRACERD_PROBES_PROCFS_TASK_NAMES_H_

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/worker.h"
#include "probes/data_source.h"
#include "probes/procfs/cpu_budget.h"
#include "probes/procfs/task_facts.h"

namespace tracerd {

// The process that a thread is in.
struct TaskIdentity {
  int32_t pid = 0;
  std::string_view name;
  std::string_view cgroup;
  // When the thread was made, or zero. It tells two threads with one ID apart.
  uint64_t born_at = 0;
  // When the process last moved to another cgroup, or zero.
  uint64_t moved_at = 0;
  bool has_exited = false;
};

class TaskNames : public DataSource {
 public:
  TaskNames(const SourceContext& context, const Procfs& proc);

  void Start(const Done& done) override;
  void DescribePresent(const Callback& done) override;
  void Flush(const Callback& done) override;

  // These five only take note, so they can be called while a bundle is open.
  void OnNewTask(uint64_t timestamp, int32_t creator, int32_t tid, bool is_thread,
                 std::string_view name);
  void OnRename(uint64_t timestamp, int32_t tid, std::string_view name);
  // `cgroup` is empty if the event's path means nothing here.
  void OnMove(uint64_t timestamp, int32_t tid, std::string_view cgroup);
  // For a task that is not traced, and has done something to one that is.
  void OnStranger(uint64_t timestamp, int32_t tid);
  // It may stay for a while, as a zombie or as the main thread of others.
  void OnExit(uint64_t timestamp, int32_t tid);
  // All events from before `time` are in the sink.
  void OnDrained(uint64_t time);
  // For a source with rings of its own, whose events from `time` on have yet to be identified.
  void KeepDeadSince(uint64_t time) { keep_dead_since_ = time; }

  // The steps of a poll of sizes. No process that it has read stays nameless.
  void OnPollStart() { poll_started_at_ = BootNanos(); }
  void OnPolled(uint64_t time, int32_t pid, std::string_view name);
  void OnPollEnd();

  // As far as the events so far tell. It knows a task until a drain or two after its end. The texts
  // last until the loop goes on.
  std::optional<TaskIdentity> Identify(int32_t tid) const;
  bool IsKnown(int32_t tid) const { return tasks_.contains(tid); }

 private:
  struct Task {
    // From events, for a task that ends before /proc is read. Zero is unknown.
    int32_t creator = 0;
    bool is_thread = false;
    std::string name;
    uint64_t named_at = 0;
    int32_t pid = 0;
    uint64_t born_at = 0;
    // Empty while it is taken to be in its creator's.
    std::string cgroup;
    uint64_t moved_at = 0;
    // As the last poll had it. Empty if none has seen it.
    std::optional<std::string> polled_name;
    // A task that never was in /proc may only be hidden from this user.
    bool was_visible = false;
  };

  struct Death {
    // When it was found to be missing.
    uint64_t time = 0;
    // No later event can need its name.
    uint64_t last_needed = 0;
    bool is_certain = false;
  };

  struct Lookup : TaskFacts {
    int32_t tid = 0;
    uint64_t holds_from = 0;
  };

  struct Sweep {
    uint64_t started_at = 0;
    uint64_t ended_at = 0;
    uint64_t cost = 0;
    std::vector<int32_t> living;
    std::vector<int32_t> missing;
  };

  void StartSweep(bool finds_new_tasks);
  void OnSwept(const Sweep& sweep);
  void LookUp();
  void CheckExited();
  void NoteMissing(const Sweep& sweep);
  void LookUpNoted();
  void OnLookedUp(const std::vector<Lookup>& lookups);
  bool Write(const Lookup& lookup, Task* task);
  void EncodeProcess(const Lookup& lookup, int32_t creator, const std::string& name,
                     WireWriter* out) const;
  int32_t ProcessOf(int32_t tid) const;
  std::string_view CgroupOf(int32_t pid) const;
  void WriteCgroup(const Lookup& lookup, Task* task, WireWriter* out) const;
  void ForgetDead();
  bool WriteEnds(uint8_t buffer, uint64_t time, const std::vector<int32_t>& tids);
  bool HasCopyOfName(const Task& task) const;

  const Procfs proc_;
  PacketSink* const sink_;
  const ProcessSettings settings_;
  const bool has_kernel_events_;
  const bool is_persistent_;
  std::unordered_map<int32_t, Task> tasks_;
  // With the time from which each name holds.
  std::map<int32_t, uint64_t> noted_;
  // With the time of each exit.
  std::map<int32_t, uint64_t> exited_;
  // The same, of those that a persistent recording has yet to be told of.
  std::map<int32_t, uint64_t> new_exits_;
  std::map<int32_t, Death> dead_;
  uint64_t drained_until_;
  uint64_t keep_dead_since_ = UINT64_MAX;
  std::optional<uint64_t> poll_started_at_;
  uint64_t swept_at_ = 0;
  int lookups_under_way_ = 0;
  CpuBudget sweeps_;
  Lull::Chore sweep_chore_;
  Worker worker_;
  Watch sweep_timer_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_TASK_NAMES_H_
