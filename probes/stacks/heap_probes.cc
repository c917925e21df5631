#include "probes/stacks/heap_probes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <future>
#include <span>

#include "base/unique_fd.h"
#include "probes/procfs/cpu_budget.h"
#include "probes/procfs/memory_maps.h"
#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

using Probe = unwinder::Reply::Probe;

// The programs of heap.bpf.c, by HeapCall and by HeapExit.
constexpr std::array kEntryPrograms = {"OnFree",         "OnMalloc",       "OnCalloc",
                                       "OnRealloc",      "OnReallocArray", "OnMemalign",
                                       "OnPosixMemalign"};
constexpr std::array kExitPrograms = {"OnReturn", "OnReturnOfFirstArgument", "OnUnknownJump"};

// These stand in for malloc, its return and free, and begin with instructions of the same kinds.
// Nothing else may run into their breakpoints: QEMU can keep one after its removal. The section
// keeps the linker from sharing their code with other functions.
[[gnu::section("probed")]] void* Allocate(size_t size) {
  void* volatile block = std::malloc(size);
  return block;
}
[[gnu::section("probed")]] void ReturnAtOnce() { asm volatile(""); }
[[gnu::section("probed")]] void Release(void* block) {
  if (block == nullptr) return;
  asm volatile("");
  std::free(block);
}

Status Attach(const BpfObject& program, const char* name, const BpfObject::Uprobe& uprobe,
              std::vector<HeapProbe>* probes) {
  ASSIGN_OR_RETURN(BpfLink link, program.AttachUprobe(name, uprobe));
  probes->push_back({std::move(link), uprobe.offset});
  return {};
}

template <typename Function>
BpfObject::Uprobe LocateOwnFunction(std::string_view maps, Function* function) {
  const auto address = reinterpret_cast<uintptr_t>(function);
  BpfObject::Uprobe uprobe{.pid = getpid()};
  for (const MemoryMap& map : ParseMemoryMaps(maps)) {
    if (address < map.start || address >= map.end) continue;
    // An upgrade may have replaced the file, and then only this leads to it.
    const std::string mapped = fmt::format("/proc/self/map_files/{:x}-{:x}", map.start, map.end);
    uprobe.path = access(mapped.c_str(), R_OK) == 0 ? mapped : std::string(map.path);
    uprobe.offset = address - map.start + map.offset;
  }
  return uprobe;
}

// In any other file, its offsets would put breakpoints in the middle of instructions.
Result<UniqueFd> OpenFileThatWasRead(const unwinder::Reply::Allocator& allocator) {
  UniqueFd file(open(allocator.path().c_str(), O_PATH | O_CLOEXEC));
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || status.st_dev != allocator.stat_device() ||
      status.st_ino != allocator.stat_inode())
    return Error("the file of its allocator has gone");
  return file;
}

}  // namespace

Status AttachHeapProbes(const unwinder::Reply::Allocator& allocator, const BpfObject& program,
                        int32_t pid, std::vector<HeapProbe>* probes) {
  if (allocator.has_obstacle()) return Status(allocator.obstacle());
  ASSIGN_OR_RETURN(const UniqueFd file, OpenFileThatWasRead(allocator));
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
  const auto attach = [&](std::span<const char* const> names, const Probe& probe) -> Status {
    if (probe.kind() >= names.size()) return Error("its allocator was misread");
    return Attach(program, names[probe.kind()], {pid, path, probe.offset()}, probes);
  };
  // No allocation may be seen before its return and its release would be, and realloc releases too.
  for (const Probe& exit : allocator.exit()) RETURN_IF_ERROR(attach(kExitPrograms, exit));
  std::vector<Probe> entries(allocator.entry().begin(), allocator.entry().end());
  std::ranges::stable_sort(entries, {}, [](const Probe& entry) {
    return std::pair(entry.kind() != kCallFree, entry.kind() != kCallRealloc);
  });
  for (const Probe& entry : entries) RETURN_IF_ERROR(attach(kEntryPrograms, entry));
  return {};
}

// Each waits for the kernel, partly with the others and partly in turn. That can add up to seconds,
// and the process pays for a probe until its turn has come.
void DetachHeapProbes(std::vector<HeapProbe> probes, const HeapProbeUse& use) {
  for (const bool was_hit : {true, false}) {
    std::vector<std::future<void>> detaching;
    for (HeapProbe& probe : probes) {
      if ((use.was_hit[SlotOfHeapProbe(probe.offset)] != 0) == was_hit)
        detaching.push_back(std::async([&probe] { probe.link.reset(); }));
    }
  }
}

Result<uint64_t> MeasureHeapProbe(const BpfObject& program, std::vector<HeapProbe>* probes) {
  constexpr int kRounds = 5;
  constexpr uint64_t kPairs = 100;
  constexpr uint64_t kProbesPerPair = 3;
  const std::string maps = Procfs().Read("/proc/self/maps");
  for (const auto& [name, uprobe] :
       {std::pair(kEntryPrograms[kCallMalloc], LocateOwnFunction(maps, &Allocate)),
        std::pair(kExitPrograms[kExitReturn], LocateOwnFunction(maps, &ReturnAtOnce)),
        std::pair(kEntryPrograms[kCallFree], LocateOwnFunction(maps, &Release))})
    RETURN_IF_ERROR(Attach(program, name, uprobe, probes));
  // So the compiler calls just these, and no copies of them.
  auto* const volatile allocate = &Allocate;
  auto* const volatile return_at_once = &ReturnAtOnce;
  auto* const volatile release = &Release;
  uint64_t least = UINT64_MAX;
  for (int round = 0; round < kRounds; ++round) {
    const CpuStopwatch stopwatch;
    for (uint64_t pair = 0; pair < kPairs; ++pair) {
      void* const block = allocate(1);
      return_at_once();
      release(block);
    }
    least = std::min(least, stopwatch.Elapsed());
  }
  return least / kPairs / kProbesPerPair;
}

}  // namespace tracerd
