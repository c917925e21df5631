#include "probes/memory/cgroup_usage.h"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <span>

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace field = fields::CgroupUsage;

// A file of one number, or a line "KEY NUMBER" of a file.
struct Source {
  std::string_view file;
  std::string_view key;
  uint32_t field;
};

constexpr Source kVersion2[] = {
    {"memory.max", "", field::kLimit},
    {"memory.high", "", field::kHighLimit},
    {"memory.swap.current", "", field::kSwap},
    {"memory.stat", "anon", field::kAnon},
    {"memory.stat", "file", field::kFile},
    {"memory.stat", "shmem", field::kShmem},
    {"memory.stat", "file_dirty", field::kFileDirty},
    {"memory.stat", "file_writeback", field::kFileWriteback},
    {"memory.stat", "file_mapped", field::kFileMapped},
    {"memory.stat", "active_file", field::kActiveFile},
    {"memory.stat", "inactive_file", field::kInactiveFile},
    {"memory.stat", "kernel", field::kKernel},
    {"memory.stat", "slab_reclaimable", field::kSlabReclaimable},
    {"memory.stat", "slab_unreclaimable", field::kSlabUnreclaimable},
    {"memory.stat", "pagetables", field::kPageTables},
    {"memory.stat", "kernel_stack", field::kKernelStacks},
    {"memory.stat", "percpu", field::kPercpu},
    {"memory.stat", "vmalloc", field::kVmalloc},
    {"memory.stat", "sock", field::kSockets},
    {"memory.stat", "workingset_refault_file", field::kFileRefaulted},
    {"memory.stat", "workingset_refault_anon", field::kSwappedIn},
    // memory.events also counts what happened further down.
    {"memory.events.local", "high", field::kHighEvents},
    {"memory.events.local", "max", field::kLimitEvents},
    {"memory.events.local", "oom", field::kOomEvents},
    {"memory.events.local", "oom_kill", field::kOomKills},
    {"memory.pressure", "some", field::kSomeStallUs},
    {"memory.pressure", "full", field::kFullStallUs},
};

constexpr Source kVersion1[] = {
    {"memory.limit_in_bytes", "", field::kLimit},
    {"memory.kmem.usage_in_bytes", "", field::kKernel},
    {"memory.stat", "total_rss", field::kAnon},
    {"memory.stat", "total_cache", field::kFile},
    {"memory.stat", "total_shmem", field::kShmem},
    {"memory.stat", "total_dirty", field::kFileDirty},
    {"memory.stat", "total_writeback", field::kFileWriteback},
    {"memory.stat", "total_mapped_file", field::kFileMapped},
    {"memory.stat", "total_active_file", field::kActiveFile},
    {"memory.stat", "total_inactive_file", field::kInactiveFile},
    {"memory.stat", "total_swap", field::kSwap},
    {"memory.stat", "total_workingset_refault_file", field::kFileRefaulted},
    {"memory.stat", "total_workingset_refault_anon", field::kSwappedIn},
    // A charge that fails is counted for only one of its three limits.
    {"memory.failcnt", "", field::kLimitEvents},
    {"memory.memsw.failcnt", "", field::kLimitEvents},
    {"memory.kmem.failcnt", "", field::kLimitEvents},
    {"memory.oom_control", "oom_kill", field::kOomKills},
};

// The number that ends the line with that key, which for pressure is "total=NUMBER".
std::optional<uint64_t> FindNumber(std::span<const std::string_view> lines, std::string_view key) {
  for (const std::string_view line : lines) {
    if (key.empty() ||
        (line.size() > key.size() && line[key.size()] == ' ' && line.starts_with(key)))
      return ParseNumber<uint64_t>(line.substr(line.find_last_of(" =") + 1));
  }
  return std::nullopt;
}

CgroupValues ReadValues(const CgroupTree& tree, const std::string& cgroup, uint64_t usage) {
  // Version 1 has no word for "unlimited", and gives the largest number of pages instead.
  const uint64_t no_limit = sizeof(long) == 8 ? uint64_t{1} << 62 : uint64_t{1} << 42;
  CgroupValues values = {{field::kUsage, usage}};
  std::string_view file;
  std::string text;
  std::vector<std::string_view> lines;
  for (const Source& source :
       tree.is_version_1() ? std::span<const Source>(kVersion1) : kVersion2) {
    if (std::exchange(file, source.file) != source.file) {
      text = tree.Read(cgroup, file);
      lines = Split(text, "\n");
    }
    const std::optional<uint64_t> number = FindNumber(lines, source.key);
    const bool is_in_pages =
        source.field == field::kFileRefaulted || source.field == field::kSwappedIn;
    if (number && (source.field != field::kLimit || *number < no_limit))
      values[source.field] += *number * (is_in_pages ? getpagesize() : 1);
  }
  return values;
}

bool IsSettled(const SettledCgroups& settled, const std::string& cgroup, uint64_t usage) {
  const auto found = settled.find(cgroup);
  if (found == settled.end()) return false;
  const auto [least, most] = std::minmax(usage, found->second.usage);
  return most - least <= found->second.tolerance;
}

}  // namespace

CgroupReadings ReadCgroups(const CgroupTree& tree, const std::string& top,
                           const SettledCgroups& settled) {
  CgroupReadings readings;
  // Returns false for one that has no memory files.
  const auto read = [&](const std::string& cgroup) {
    const std::optional<uint64_t> usage = ParseNumber<uint64_t>(
        Trim(tree.Read(cgroup, tree.is_version_1() ? "memory.usage_in_bytes" : "memory.current")));
    if (!usage) return false;
    const bool is_unchanged = IsSettled(settled, cgroup, *usage);
    readings.cgroups.push_back(
        {cgroup, is_unchanged ? CgroupValues() : ReadValues(tree, cgroup, *usage)});
    return true;
  };
  for (size_t slash = top.find('/', tree.top().size()); slash != std::string::npos;
       slash = top.find('/', slash + 1))
    read(top.substr(0, slash));

  std::deque<std::string> pending = {top};
  for (; !pending.empty() && readings.cgroups.size() < kMaxCgroups; pending.pop_front()) {
    // The root of version 2 has no such files. Below any other that lacks them, none has.
    if (!read(pending.front()) && pending.front() != top) continue;
    if (readings.cgroups.size() + pending.size() > 2 * kMaxCgroups) continue;
    for (std::string& child : tree.ListChildren(pending.front()))
      pending.push_back(std::move(child));
  }
  readings.are_too_many = !pending.empty();
  return readings;
}

}  // namespace tracerd
