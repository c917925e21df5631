// Parts of a text trace, as the data source tracerd.memory writes them. Sizes are in MiB, and times
// in seconds.

#ifndef TRACERD_TEST_MEMORY_PACKETS_H_
#define TRACERD_TEST_MEMORY_PACKETS_H_

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <string>

#include "base/strings.h"

namespace tracerd {

inline int64_t TextTime(double seconds) { return static_cast<int64_t>(seconds * 1e9); }

inline std::string TextOwn(double seconds, const std::string& fields) {
  return fmt::format("packet {{ timestamp: {} tracerd {{ {} }} }}\n", TextTime(seconds), fields);
}

// A machine of 1000 MiB. The keys are those of MeminfoCounters, without their prefix.
inline std::string TextMeminfo(double seconds, std::map<std::string, int64_t> lines,
                               const std::string& own = "hidden_memory { per_cpu_free: 0 }") {
  lines.emplace("MEM_TOTAL", 1000);
  std::string fields;
  for (const auto& [key, size] : lines)
    fields += fmt::format("meminfo {{ key: MEMINFO_{} value: {} }} ", key, size << 10);
  return fmt::format("packet {{ timestamp: {} sys_stats {{ {} }} tracerd {{ {} }} }}\n",
                     TextTime(seconds), fields, own);
}

// A sample stands for 256 KiB.
inline std::string TextSampling(double seconds, const std::string& more = "") {
  return TextOwn(seconds, fmt::format("page_sampling {{ interval: 262144 {} }}", more));
}

// `frames` run from the allocator outwards, between semicolons.
inline std::string TextPageOwner(double seconds, int id, int64_t size, const std::string& frames,
                                 const std::string& more) {
  std::string stack;
  for (const std::string_view frame : Split(frames, ";"))
    stack += fmt::format("frame: '{}' ", frame);
  return TextOwn(seconds, fmt::format("page_stack {{ id: {} {} }}", id, stack)) +
         TextOwn(seconds, fmt::format("page_owner {{ id: {0} stack_id: {0} samples: {1} {2} }}", id,
                                      size * 4, more));
}

inline std::string TextItem(const std::string& kind, const std::string& name, int64_t size,
                            int64_t size_at_start = 0) {
  return fmt::format("item {{ kind: {} name: '{}' size: {} size_at_start: {} }} ", kind, name,
                     size << 20, size_at_start << 20);
}

inline std::string TextInventory(double seconds, const std::string& items) {
  return TextOwn(seconds, fmt::format("memory_inventory {{ {} }}", items));
}

inline std::string TextMember(int pid, const std::string& cgroup) {
  return TextOwn(0, fmt::format("process_cgroup {{ pid: {} path: '{}' }}", pid, cgroup));
}

inline std::string TextCgroup(double seconds, const std::string& path, int64_t usage, int64_t limit,
                              const std::string& more = "") {
  return TextOwn(seconds,
                 fmt::format("cgroup_usage {{ path: '{}' usage: {} {} {} }}", path, usage << 20,
                             limit == 0 ? "" : fmt::format("limit: {}", limit << 20), more));
}

}  // namespace tracerd

#endif  // TRACERD_TEST_MEMORY_PACKETS_H_
