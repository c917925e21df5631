// The `-- COMMAND` of a recording. It has its PID from the start, for filters, and runs only once
// the events are on.

#ifndef TRACERD_DAEMON_CLI_WORKLOAD_H_
#define TRACERD_DAEMON_CLI_WORKLOAD_H_

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

class Workload {
 public:
  // Call it before any descriptor is open that the child must not keep waiting.
  static Result<std::unique_ptr<Workload>> Hold(std::vector<std::string> arguments,
                                                bool output_to_stderr);

  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  // One that still runs gets SIGTERM. One that is still held never runs.
  ~Workload();

  pid_t pid() const { return pid_; }

  // Fails if the program can't be run.
  Status Release();

  // The wait status, once, when it has ended.
  std::optional<int> Reap(bool wait);
  // Ends one that still runs, and returns its wait status.
  int Terminate();

 private:
  Workload(std::string name, pid_t pid, UniqueFd gate)
      : name_(std::move(name)), pid_(pid), gate_(std::move(gate)) {}

  const std::string name_;
  pid_t pid_;
  UniqueFd gate_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_WORKLOAD_H_
