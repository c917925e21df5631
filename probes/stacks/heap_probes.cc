#include "probes/stacks/heap_probes.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <future>

#include "probes/procfs/cpu_budget.h"
#include "probes/procfs/memory_maps.h"
#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

using AllocatorFunction = unwinder::Reply::AllocatorFunction;

AllocatorFunction LocateOwnFunction(std::string_view maps, uintptr_t address, HeapCall call) {
  AllocatorFunction function;
  function.set_call(call);
  for (const MemoryMap& map : ParseMemoryMaps(maps)) {
    if (address < map.start || address >= map.end) continue;
    // An upgrade may have replaced the file, and then only this leads to it.
    const std::string mapped = fmt::format("/proc/self/map_files/{:x}-{:x}", map.start, map.end);
    function.set_path(access(mapped.c_str(), R_OK) == 0 ? mapped : std::string(map.path));
    function.set_offset(address - map.start + map.offset);
  }
  return function;
}

}  // namespace

// No allocation may be seen before its free and its return would be.
Status AttachHeapProbes(const std::vector<AllocatorFunction>& functions, const BpfObject& program,
                        int32_t pid, std::vector<BpfLink>* links) {
  enum class Round { kFrees, kReturns, kEntries };
  for (const Round round : {Round::kFrees, Round::kReturns, Round::kEntries}) {
    for (const AllocatorFunction& function : functions) {
      if ((function.call() == kCallFree) != (round == Round::kFrees)) continue;
      BpfObject::Uprobe probe{pid, function.path(), function.offset(), round == Round::kReturns};
      probe.cookie = probe.is_on_return ? pid : function.call();
      ASSIGN_OR_RETURN(BpfLink link,
                       program.AttachUprobe(probe.is_on_return ? "OnReturn" : "OnEntry", probe));
      links->push_back(std::move(link));
    }
  }
  return {};
}

// Each waits for the kernel, and they can do so together.
void DetachHeapProbes(std::vector<BpfLink> links) {
  std::vector<std::future<void>> detaching;
  detaching.reserve(links.size());
  for (BpfLink& link : links) detaching.push_back(std::async([&link] { link.reset(); }));
}

Result<uint64_t> MeasureHeapProbe(const BpfObject& program, std::vector<BpfLink>* links) {
  constexpr int kRounds = 5;
  constexpr uint64_t kPairs = 100;
  constexpr uint64_t kProbesPerPair = 3;
  const std::string maps = Procfs().Read("/proc/self/maps");
  RETURN_IF_ERROR(AttachHeapProbes(
      {LocateOwnFunction(maps, reinterpret_cast<uintptr_t>(&std::malloc), kCallMalloc),
       LocateOwnFunction(maps, reinterpret_cast<uintptr_t>(&std::free), kCallFree)},
      program, getpid(), links));
  uint64_t least = UINT64_MAX;
  for (int round = 0; round < kRounds; ++round) {
    const CpuStopwatch stopwatch;
    for (uint64_t pair = 0; pair < kPairs; ++pair) {
      void* volatile block = std::malloc(1);
      std::free(block);
    }
    least = std::min(least, stopwatch.Elapsed());
  }
  return least / kPairs / kProbesPerPair;
}

}  // namespace tracerd
