#include "test/bench/heap_cost.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "probes/bpf/bpf_object.h"
#include "test/bench/running_recorder.h"
#include "test/or_throw.h"

namespace tracerd {

extern const std::string_view kEmptyProbeElf;

namespace {

constexpr int kPairs = 1'000'000;

// In this process, with sizes up to a kibibyte. Each block lives for a while, as in a real program.
double TimePairs() {
  constexpr size_t kLiveBlocks = 4096;
  std::vector<void*> blocks(kLiveBlocks);
  const double start = NowSeconds();
  for (size_t pair = 0; pair < kPairs; ++pair)
    std::free(std::exchange(blocks[pair % kLiveBlocks], std::malloc(16 + pair * 61 % 1000)));
  const double seconds = NowSeconds() - start;
  for (void* const block : blocks) std::free(block);
  return seconds;
}

BpfLink Probe(const BpfObject& program, const char* function, bool is_on_return) {
  void* const address = dlsym(RTLD_DEFAULT, function);
  Dl_info library{};
  dladdr(address, &library);
  const auto offset =
      static_cast<uint64_t>(static_cast<char*>(address) - static_cast<char*>(library.dli_fbase));
  return OrThrow(
      program.AttachUprobe("Nothing", {getpid(), library.dli_fname, offset, is_on_return}));
}

Figures MeasureTracerd() {
  RunningRecorder running(Recorder::Kind::kTracerd,
                          fmt::format("tracerd memory --heap --heap-budget 100 --pid {} -o {}",
                                      getpid(), kRecordedTrace),
                          "");
  // The first stack has the unwinder read the debug information.
  TimePairs();
  const double cpu_before = running.child().CpuSecondsSoFar();
  const double seconds = TimePairs();
  usleep(300'000);
  const double recorder_seconds = running.child().CpuSecondsSoFar() - cpu_before;
  running.child().Stop(SIGTERM);
  const double said_seconds =
      NumberFrom(fmt::format("tracerq query --format csv {} \"select cast(substr(str_value, "
                             "instr(str_value, 'about ') + 6) as real) "
                             "from metadata where name = 'heap_cost'\"",
                             kRecordedTrace));
  return {{"pair_ns", (seconds + recorder_seconds) * 1e9 / kPairs},
          {"in_process_ns", seconds * 1e9 / kPairs},
          {"said_ns", said_seconds / 2 * 1e9 / kPairs},
          {"lost", CountLostEvents()}};
}

}  // namespace

Figures MeasureHeapProbes(HeapProbes probes) {
  if (probes == HeapProbes::kTracerd) return MeasureTracerd();
  std::shared_ptr<BpfObject> program;
  std::vector<BpfLink> links;
  if (probes == HeapProbes::kEmpty) {
    program = OrThrow(BpfObject::Load({kEmptyProbeElf, std::string(sizeof(uint32_t), '\0')}));
    links = {Probe(*program, "malloc", false), Probe(*program, "malloc", true),
             Probe(*program, "free", false)};
  }
  return {{"pair_ns", TimePairs() * 1e9 / kPairs}};
}

}  // namespace tracerd
