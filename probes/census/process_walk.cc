#include "probes/census/process_walk.h"

#include <algorithm>

#include "base/clock.h"
#include "base/files.h"
#include "probes/census/file_facts.h"

namespace tracerd {

std::string WalkedProcess::ReadInfo(const OpenDescriptor& descriptor) const {
  return ReadFile(directory + "/fdinfo/" + descriptor.number).value_or("");
}

bool WalkProcesses(const Procfs& proc, uint64_t deadline,
                   const std::function<void(const WalkedProcess&)>& on_process) {
  std::vector<int32_t> pids = proc.ListProcesses();
  std::ranges::sort(pids);
  for (const int32_t pid : pids) {
    WalkedProcess process{pid, proc.PathOfTaskFile(pid, "."), proc.ReadTaskFile(pid, "status")};
    if (process.has_memory()) {
      for (std::string& number : ListDirectory(process.directory + "/fd").value_or({})) {
        if (BootNanos() > deadline) break;
        std::string target = ReadLink(process.directory + "/fd/" + number);
        process.descriptors.push_back({std::move(number), std::move(target)});
      }
    }
    on_process(process);
    if (BootNanos() > deadline) return false;
  }
  return true;
}

}  // namespace tracerd
