#include "protos/counter_names.h"

#include <cctype>
#include <string_view>

#include "base/strings.h"
#include "protos/system_counters.pb.h"

namespace tracerd {

std::vector<std::string> MeminfoNames() {
  constexpr std::string_view kInEnumOrder =
      "MemTotal MemFree MemAvailable Buffers Cached SwapCached Active Inactive Active(anon) "
      "Inactive(anon) Active(file) Inactive(file) Unevictable Mlocked SwapTotal SwapFree Dirty "
      "Writeback AnonPages Mapped Shmem Slab SReclaimable SUnreclaim KernelStack PageTables "
      "CommitLimit Committed_AS VmallocTotal VmallocUsed VmallocChunk CmaTotal CmaFree Gpu Zram "
      "Misc ION_heap ION_heap_pool";
  std::vector<std::string> names(1);
  for (const std::string_view name : Split(kInEnumOrder)) names.emplace_back(name);
  return names;
}

std::vector<std::string> VmstatNames() {
  constexpr std::string_view kPrefix = "VMSTAT_";
  std::vector<std::string> names(perfetto::protos::VmstatCounters_ARRAYSIZE);
  for (size_t value = 1; value < names.size(); ++value) {
    const std::string& constant = perfetto::protos::VmstatCounters_Name(static_cast<int>(value));
    for (size_t i = kPrefix.size(); i < constant.size(); ++i) {
      names[value] += static_cast<char>(std::tolower(constant[i]));
    }
  }
  return names;
}

}  // namespace tracerd
