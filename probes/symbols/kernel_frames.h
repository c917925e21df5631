#ifndef TRACERD_PROBES_SYMBOLS_KERNEL_FRAMES_H_
#define TRACERD_PROBES_SYMBOLS_KERNEL_FRAMES_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "formats/encode/code_table.h"

namespace tracerd {

// The views point into the table, and are empty for what it does not know.
struct KernelFrame {
  std::string_view function;
  std::string_view module;
};

// From the leaf, and without the frames of the tracepoint's own machinery. All are return
// addresses, unless the stack is that of an interrupted instruction.
std::vector<KernelFrame> NameKernelFrames(const CodeTable& code, std::span<const uint64_t> stack,
                                          bool is_interrupted = false);

// The compiler marks its copies of a function with ".isra.0" and the like.
inline std::string_view WithoutCopyMark(std::string_view symbol) {
  return symbol.substr(0, symbol.find('.'));
}
// Drops the first frames of a stack from a tracepoint, which are its own.
void DropMachinery(std::vector<KernelFrame>* frames);

}  // namespace tracerd

#endif  // TRACERD_PROBES_SYMBOLS_KERNEL_FRAMES_H_
