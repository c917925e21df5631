#ifndef TRACERD_PROBES_PROCFS_TASK_NAMES_H_
#define TRACERD_PROBES_PROCFS_TASK_NAMES_H_

#include <map>
#include <string>
#include <unordered_map>

#include "base/event_loop.h"
#include "config/settings.h"
#include "transport/packet_sink.h"

namespace tracerd {

// Gives one recording the names of processes and threads, and withdraws those of the dead.
class TaskNames {
 public:
  // With `reads_proc` false, only the kernel's events name tasks.
  TaskNames(EventLoop* loop, PacketSink* sink, const ProcessSettings& settings, bool reads_proc);

  // Names the tasks that have none yet.
  void Scan();

  // These two only take note, so they can be called while a bundle is open.
  void OnNewTask(uint64_t timestamp, int32_t creator, int32_t tid, bool is_thread,
                 std::string_view name);
  void OnRename(uint64_t timestamp, int32_t tid, std::string_view name);
  void WriteNoted();

 private:
  struct Task {
    // From events, for a task that ends before /proc is read. Zero is unknown.
    int32_t creator = 0;
    bool is_thread = false;
    std::string name;
    uint64_t named_at = 0;
    int32_t pid = 0;
    bool was_missing = false;
  };

  int32_t ProcessOf(int32_t tid) const;
  bool Write(int32_t tid, Task* task);
  void Sweep();

  PacketSink* const sink_;
  const ProcessSettings settings_;
  const bool reads_proc_;
  std::unordered_map<int32_t, Task> tasks_;
  // With the time from which each name holds.
  std::map<int32_t, uint64_t> noted_;
  Watch sweep_timer_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_TASK_NAMES_H_
