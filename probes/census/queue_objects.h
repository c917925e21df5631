// The data that waits in sockets and pipes, by the process that has them open.

#ifndef TRACERD_PROBES_CENSUS_QUEUE_OBJECTS_H_
#define TRACERD_PROBES_CENSUS_QUEUE_OBJECTS_H_

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>

#include "probes/census/kernel_objects.h"
#include "probes/kernel_view/kernel_tasks.h"

namespace tracerd {

// With a view of the kernel it reads each one's own counts, in every network namespace. Without, it
// has only the TCP and UDP sockets that /proc lists. Nothing is opened, so no program can notice.
class QueueObjects {
 public:
  // `tasks` may be null.
  QueueObjects(const Procfs& proc, KernelTasks* tasks, KernelObjects* objects)
      : proc_(proc), tasks_(tasks), objects_(objects) {}

  void Add(const WalkedProcess& process);
  void Finish();

 private:
  struct Opened {
    ObjectHolder holder;
    // The socket's or the pipe's own structure, if there is a view.
    uint64_t object = 0;
    bool is_readable = false;
  };

  void AddSockets(KernelView* kernel);
  void AddListedSockets();

  const Procfs& proc_;
  KernelTasks* const tasks_;
  KernelObjects* const objects_;
  // By inode.
  std::unordered_map<uint64_t, Opened> sockets_;
  std::unordered_map<uint64_t, Opened> pipes_;
  // By network namespace, the directory of a process in it.
  std::map<std::string, std::string> networks_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_CENSUS_QUEUE_OBJECTS_H_
