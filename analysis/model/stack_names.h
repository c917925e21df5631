// Call stacks as people read them.

#ifndef TRACERD_ANALYSIS_MODEL_STACK_NAMES_H_
#define TRACERD_ANALYSIS_MODEL_STACK_NAMES_H_

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

// A function that is on a stack, inlined or not.
struct NamedFrame {
  // "save_invoice (invoice.cc:41)", "queue_frame [t_leak]" or "libfoo.so+0x1a2b".
  std::string Describe() const;

  // Without its types. For an unknown one, its module and its offset there.
  std::string function;
  std::string_view file;
  int64_t line = 0;
  // The last part of its mapping's name.
  std::string_view module;
  bool has_name = false;
  bool is_kernel = false;
  // It takes or fills memory on behalf of its caller.
  bool is_helper = false;
};

// Where a reader would look first: the innermost function that is not the C library's, the standard
// library's or an allocator's. Either is null if there is none.
struct BlamedCode {
  const NamedFrame* code = nullptr;
  const NamedFrame* caller = nullptr;
};

// What it returns lasts as long as it does.
class StackNames {
 public:
  explicit StackNames(const TraceModel* trace) : trace_(trace) {}

  // These two go from the outermost function to the innermost.
  const std::vector<NamedFrame>& OfFrame(uint32_t frame);
  std::vector<const NamedFrame*> OfCallsite(uint32_t callsite);
  // The functions, joined by ";".
  std::string Folded(uint32_t callsite);
  BlamedCode BlameFor(uint32_t callsite);

 private:
  const TraceModel* const trace_;
  std::unordered_map<uint32_t, std::vector<NamedFrame>> frames_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_STACK_NAMES_H_
