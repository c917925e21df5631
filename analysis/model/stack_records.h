// Call stacks, and what refers to them.

#ifndef TRACERD_ANALYSIS_MODEL_STACK_RECORDS_H_
#define TRACERD_ANALYSIS_MODEL_STACK_RECORDS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/model/ids.h"
#include "analysis/model/string_pool.h"

namespace tracerd {

struct MappingRow {
  StringId name = StringId::kNull;
  // In hex.
  StringId build_id = StringId::kNull;
  int64_t exact_offset = 0;
  int64_t start_offset = 0;
  int64_t start = 0;
  int64_t end = 0;
  int64_t load_bias = 0;
};

struct SymbolRow {
  StringId function = StringId::kNull;
  StringId file = StringId::kNull;
  int64_t line = 0;
};

struct FrameRow {
  StringId name = StringId::kNull;
  uint32_t mapping = kNone;
  int64_t rel_pc = 0;
  bool is_kernel = false;
  // The innermost inlined function comes first. If there are any, they say more than `name`.
  std::vector<SymbolRow> symbols;
};

// A frame, with those that have called it. Its parent has a lower ID.
struct CallsiteRow {
  uint32_t parent = kNone;
  uint32_t frame = kNone;
  uint32_t depth = 0;
};

struct PerfSampleRow {
  int64_t ts = 0;
  uint32_t utid = kNone;
  uint32_t cpu = 0;
  std::string_view cpu_mode;
  uint32_t callsite = kNone;
  StringId unwind_error = StringId::kNull;
  // The tracepoint or the counter.
  StringId event = StringId::kNull;
  // It was made of one of the kernel's own stack records, which is an event too.
  bool is_event = false;
};

inline constexpr std::string_view kPagesKind = "pages";
inline constexpr std::string_view kHeapKind = "heap";
inline constexpr std::string_view kKernelKind = "kernel";

// One stack that has taken memory from one heap of one process.
struct HeldSite {
  // kNone for the kernel.
  uint32_t upid = kNone;
  // One of the three above.
  std::string_view kind;
  StringId heap = StringId::kNull;
  uint32_t callsite = kNone;
  // The last moment at which its process could hold anything.
  int64_t until_ts = INT64_MAX;
};

struct Held {
  int64_t size = 0;
  int64_t count = 0;
  // The standard error of `size`, or zero.
  int64_t error = 0;
};

// What a site holds from `ts` on.
struct HeldChange {
  int64_t ts = 0;
  uint32_t site = kNone;
  Held held;
};

struct StackRecords {
  std::vector<MappingRow> mappings;
  std::vector<FrameRow> frames;
  std::vector<CallsiteRow> callsites;
  std::vector<HeldSite> sites;
  // These two are in the order of time.
  std::vector<PerfSampleRow> samples;
  std::vector<HeldChange> changes;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_STACK_RECORDS_H_
