#include "probes/census/cgroup_objects.h"

#include <unistd.h>

#include <bit>
#include <deque>
#include <numeric>

#include "probes/kernel_view/kernel_layout.h"
#include "probes/procfs/cgroup_tree.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace place = fields::MemoryInventory::Place;

constexpr size_t kMostCgroups = 2000;
// A healthy machine has some, and they take less than an item.
constexpr int64_t kLeastDying = 64;

// For a list such as "0-3".
uint64_t CountPossible(const Procfs& proc, std::string_view what) {
  const std::string list = proc.Read(fmt::format("/sys/devices/system/{}/possible", what));
  return LeadingNumber(list.substr(list.find_last_of("-,") + 1)) + 1;
}

uint64_t SumBlocks(const std::vector<uint64_t>& sizes) {
  uint64_t total = 0;
  for (const uint64_t size : sizes) total += std::bit_ceil(size);
  return total;
}

void AddDying(const Procfs& proc, const std::string& parent, int64_t count,
              KernelObjects* objects) {
  if (count < kLeastDying) return;
  // These serve without BTF.
  uint64_t in_slab = 10 << 10;
  uint64_t for_each_cpu = 2 << 10;
  if (const Result<KernelLayout>& layout = FindKernelLayout(); layout.ok()) {
    const auto& sizes = layout->cgroup;
    in_slab = SumBlocks(sizes.once) + SumBlocks(sizes.for_each_node) * CountPossible(proc, "node");
    for_each_cpu = std::reduce(sizes.for_each_cpu.begin(), sizes.for_each_cpu.end());
  }
  objects->Add({.cgroup = parent},
               {fields::MemoryInventory::Kind::kDyingCgroups,
                parent,
                static_cast<uint64_t>(count),
                {{{{place::kInSlab, "kmalloc-*"}}, in_slab * count},
                 {{{place::kInPercpu}}, for_each_cpu * CountPossible(proc, "cpu") * count},
                 // For each four bytes of that on one CPU, a pointer says whom they are charged to.
                 {{{place::kInVmalloc, "pcpu_*"}}, for_each_cpu / 4 * sizeof(void*) * count}},
                /*is_rough=*/true});
}

// Since Linux 6.12, those with the memory controller are counted apart. Others cost far less.
int64_t CountDyingBelow(const CgroupTree& tree, const std::string& cgroup) {
  const std::string text = tree.Read(cgroup, "cgroup.stat");
  return NumberAfter(text, "nr_dying_subsys_memory")
      .value_or(NumberAfter(text, "nr_dying_descendants").value_or(0));
}

// Each is laid on the deepest cgroup that it was below.
void AddDyingBelow(const Procfs& proc, const CgroupTree& tree, const std::string& cgroup,
                   int64_t count, KernelObjects* objects) {
  if (count < kLeastDying) return;
  for (const std::string& child : tree.ListChildren(cgroup)) {
    const int64_t below = CountDyingBelow(tree, child);
    AddDyingBelow(proc, tree, child, below, objects);
    if (below >= kLeastDying) count -= below;
  }
  AddDying(proc, cgroup, count, objects);
}

// "memory HIERARCHY COUNT ENABLED", where the count has the removed ones too.
int64_t CountAllOfVersion1(const Procfs& proc) {
  const std::string text = proc.Read("/proc/cgroups");
  for (const std::string_view line : Split(text, "\n")) {
    const std::vector<std::string_view> words = Split(line);
    if (words.size() > 2 && words[0] == "memory") return LeadingNumber(words[2]);
  }
  return 0;
}

}  // namespace

CgroupPaths WalkCgroups(const Procfs& proc, KernelObjects* objects) {
  const Result<CgroupTree> tree = CgroupTree::Find(proc);
  if (!tree.ok()) return {};
  CgroupPaths paths;
  std::deque<std::string> pending = {tree->top()};
  for (size_t seen = 0; !pending.empty() && seen < kMostCgroups; ++seen, pending.pop_front()) {
    if (const uint64_t inode = tree->InodeOf(pending.front()); inode != 0)
      paths[inode] = pending.front();
    for (std::string& child : tree->ListChildren(pending.front()))
      pending.push_back(std::move(child));
  }

  // Only the true root has this file.
  const bool sees_all = pending.empty() && !tree->Read(tree->top(), "cgroup.sane_behavior").empty();
  if (!tree->is_version_1()) {
    AddDyingBelow(proc, *tree, tree->top(), CountDyingBelow(*tree, tree->top()), objects);
  } else if (sees_all) {
    AddDying(proc, tree->top(), CountAllOfVersion1(proc) - std::ssize(paths), objects);
  }
  return paths;
}

}  // namespace tracerd
