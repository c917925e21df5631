#include "test/bench/heap_cost.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>

#include "base/files.h"
#include "elf/function_exits.h"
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
  const std::clock_t start = std::clock();
  for (size_t pair = 0; pair < kPairs; ++pair)
    std::free(std::exchange(blocks[pair % kLiveBlocks], std::malloc(16 + pair * 61 % 1000)));
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  for (void* const block : blocks) std::free(block);
  return seconds;
}

// Where `--heap` has them: at malloc, at its exits and at free.
std::vector<BpfLink> ProbeAllocator(const BpfObject& program) {
  Dl_info library{};
  dladdr(dlsym(RTLD_DEFAULT, "malloc"), &library);
  const auto address_of = [&](const char* function) -> uint64_t {
    return static_cast<char*>(dlsym(RTLD_DEFAULT, function)) -
           static_cast<char*>(library.dli_fbase);
  };
  CodeFiles files;
  CodeFile* const file =
      files.Add(OrThrow(OpenFile(library.dli_fname, O_RDONLY)), library.dli_fname);
  std::vector<uint64_t> addresses = {address_of("malloc"), address_of("free")};
  for (const auto& [address, exit] : OrThrow(ExitFinder(file).ExitsOf(address_of("malloc"))))
    addresses.push_back(address);

  std::vector<BpfLink> links;
  for (const uint64_t address : addresses) {
    const uint64_t offset = file->OffsetOfAddress(address).value();
    links.push_back(
        OrThrow(program.AttachUprobe("Nothing", {getpid(), library.dli_fname, offset})));
  }
  return links;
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
    links = ProbeAllocator(*program);
  }
  return {{"pair_ns", TimePairs() * 1e9 / kPairs}};
}

}  // namespace tracerd
