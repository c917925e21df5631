// Does numbered tasks on several threads, and takes their results in the order of their numbers.

#ifndef TRACERD_ANALYSIS_CLI_ORDERED_WORK_H_
#define TRACERD_ANALYSIS_CLI_ORDERED_WORK_H_

#include <cstddef>
#include <functional>

#include "base/status.h"

namespace tracerd {

// What is left to do of a task in its turn. No two run at once.
using Sequel = std::function<Status()>;

struct WorkLimits {
  size_t threads = 1;
  // How many tasks may be begun and not yet over. It bounds the memory that waiting sequels hold.
  size_t under_way = 1;
};

// `task` must not throw. The first sequel that fails ends the work.
Status RunInOrder(size_t count, WorkLimits limits, const std::function<Sequel(size_t)>& task);

// Those that this process may run on.
size_t CountUsableCpus();

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_ORDERED_WORK_H_
