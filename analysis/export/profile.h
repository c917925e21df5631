// The stacks of one kind that are in a window, with their weights.

#ifndef TRACERD_ANALYSIS_EXPORT_PROFILE_H_
#define TRACERD_ANALYSIS_EXPORT_PROFILE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"
#include "base/status.h"

namespace tracerd {

// Beside those of held memory.
inline constexpr std::string_view kSamplesKind = "samples";

struct Profile {
  // From the trace's start to the window's end.
  int64_t duration = 0;
  struct Stack {
    // kNone for the kernel.
    uint32_t upid = kNone;
    uint32_t callsite = kNone;
    // Of blocks, or of samples.
    int64_t count = 0;
    int64_t size = 0;
    StringId event = StringId::kNull;
  };

  bool is_of_memory = false;
  std::vector<Stack> stacks;
  // The size of what is left out, since first touches in a heap do not tell what is kept.
  int64_t heap_pages = 0;
};

// With no `kind`, it is the first that the trace has of heap, kernel, pages and samples.
Result<Profile> MakeProfile(const TraceModel& trace, const Window& window, std::string_view kind,
                            bool is_at_peak);

// Lines of "PROGRAM;ROOT;...;LEAF WEIGHT", as flamegraph.pl and speedscope read them.
std::string FormatFolded(const TraceModel& trace, const Profile& profile);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PROFILE_H_
