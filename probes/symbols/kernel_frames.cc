#include "probes/symbols/kernel_frames.h"

#include <algorithm>

namespace tracerd {
namespace {

bool IsMachinery(const KernelFrame& frame) {
  return frame.function.find("bpf_trace_") != std::string_view::npos ||
         frame.function.starts_with("perf_trace_") || frame.function.starts_with("__traceiter_");
}

}  // namespace

std::vector<KernelFrame> NameKernelFrames(const CodeTable& code, std::span<const uint64_t> stack,
                                          bool is_interrupted) {
  std::vector<KernelFrame> frames;
  for (const uint64_t address : stack) {
    // A return address follows its call, which may be its function's last instruction.
    const bool is_exact = is_interrupted && frames.empty();
    const CodeTable::Symbol symbol =
        code.Find(is_exact ? address : address - 1).value_or(CodeTable::Symbol());
    frames.push_back({WithoutCopyMark(symbol.name), symbol.module});
  }
  if (!is_interrupted) DropMachinery(&frames);
  return frames;
}

void DropMachinery(std::vector<KernelFrame>* frames) {
  // A stack from BPF begins within the program, whose code may have no name.
  constexpr ptrdiff_t kMostMachineryFrames = 6;
  auto end = frames->begin() + std::min(std::ssize(*frames), kMostMachineryFrames);
  while (end != frames->begin() && !IsMachinery(end[-1])) --end;
  frames->erase(frames->begin(), end);
}

}  // namespace tracerd
