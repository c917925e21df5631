#include "probes/procfs/fault_counter.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tracerd {

FaultCounter::FaultCounter(int32_t pid) {
  constexpr int kEveryCpu = -1;
  constexpr int kNoGroup = -1;
  perf_event_attr attributes{};
  attributes.size = sizeof(attributes);
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_PAGE_FAULTS;
  attributes.inherit = 1;
  event_ = UniqueFd(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, pid, kEveryCpu, kNoGroup, PERF_FLAG_FD_CLOEXEC)));
}

std::optional<uint64_t> FaultCounter::Read() const {
  uint64_t count = 0;
  if (!event_.valid() || read(event_.get(), &count, sizeof(count)) != sizeof(count))
    return std::nullopt;
  return count;
}

}  // namespace tracerd
