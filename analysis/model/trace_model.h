// A loaded trace. Each table's rows are in the order of their timestamps, and a row's position
// is its ID. The kernel's fields stay in the file until they are asked for.

#ifndef TRACERD_ANALYSIS_MODEL_TRACE_MODEL_H_
#define TRACERD_ANALYSIS_MODEL_TRACE_MODEL_H_

#include <array>
#include <bit>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/arg_sets.h"
#include "analysis/model/event_layout.h"
#include "analysis/model/ids.h"
#include "analysis/model/memory_records.h"
#include "analysis/model/packed_rows.h"
#include "analysis/model/region.h"
#include "analysis/model/stack_records.h"
#include "analysis/model/stats.h"
#include "analysis/model/string_pool.h"
#include "analysis/model/symbol_table.h"
#include "protos/field_numbers.h"
#include "protos/wire_reader.h"

namespace tracerd {

// The utid of the idle threads of all CPUs, and the upid of their process.
inline constexpr uint32_t kIdle = 0;
// The duration of what had not ended when the trace did.
inline constexpr int64_t kUnfinished = -1;

struct EventRow {
  using Columns = std::array<uint64_t, 5>;
  Columns ToColumns() const { return {static_cast<uint64_t>(ts), place, utid, layout, cpu}; }
  static EventRow FromColumns(const Columns& columns) {
    return {static_cast<int64_t>(columns[0]), static_cast<uintptr_t>(columns[1]),
            static_cast<uint32_t>(columns[2]), static_cast<uint16_t>(columns[3]),
            static_cast<uint16_t>(columns[4])};
  }
  const char* encoded() const { return reinterpret_cast<const char*>(place); }

  int64_t ts;
  // The address of the size that precedes the FtraceEvent or, for a compact one, its record's ID.
  uintptr_t place;
  uint32_t utid;
  uint16_t layout;
  uint16_t cpu;
};

struct ProcessRow {
  int64_t pid = 0;
  StringId name = StringId::kNull;
  StringId cmdline = StringId::kNull;
  std::optional<int64_t> start_ts;
  std::optional<int64_t> end_ts;
  uint32_t parent_upid = kNone;
  std::optional<int64_t> uid;
  bool is_kernel_thread = false;
  // See names/process_names.h.
  StringId program = StringId::kNull;
  StringId display_name = StringId::kNull;
  // These two are only on Android. The importance is the last that it had.
  StringId package = StringId::kNull;
  StringId importance = StringId::kNull;
  // When its last program began. Empty if it was not seen to `exec`.
  std::optional<int64_t> exec_ts;
  // When that program let go of its address space, or was killed for memory.
  std::optional<int64_t> teardown_ts;
  // When its last thread began to exit. Its end may be later: when the kernel freed it.
  std::optional<int64_t> exit_ts;
  // The last that it was seen in.
  uint32_t cgroup = kNone;
};

// Its parent has a lower ID.
struct CgroupRow {
  StringId path = StringId::kNull;
  uint32_t parent = kNone;
  // See importers/container_names.h.
  StringId container = StringId::kNull;
};

struct ThreadRow {
  int64_t tid = 0;
  StringId name = StringId::kNull;
  std::optional<int64_t> start_ts;
  std::optional<int64_t> end_ts;
  uint32_t upid = kNone;
};

// What a track or an instant belongs to.
struct Owner {
  enum class Kind : uint8_t { kNobody, kThread, kProcess, kCpu, kIrq, kSoftIrq, kCgroup };

  static Owner Thread(uint32_t utid) { return {Kind::kThread, utid}; }
  static Owner Process(uint32_t upid) { return {Kind::kProcess, upid}; }
  static Owner Cpu(uint64_t cpu) { return {Kind::kCpu, static_cast<uint32_t>(cpu)}; }

  Kind kind = Kind::kNobody;
  uint32_t id = kNone;
};

struct TrackRow {
  StringId name = StringId::kNull;
  StringId type = StringId::kNull;
  Owner owner;
  bool is_counter = false;
  StringId unit = StringId::kNull;
  // In ArgSets: what tells it from the other tracks of its type.
  uint32_t dimensions = kNone;
};

// In these rows, `event` is the kernel event that made the row. Its fields are the row's arguments.
struct CounterRow {
  using Columns = std::array<uint64_t, 4>;
  // Adding one turns kNone into zero, which is nearer to the other events.
  Columns ToColumns() const {
    return {static_cast<uint64_t>(ts), std::bit_cast<uint64_t>(value), track, event + 1U};
  }
  static CounterRow FromColumns(const Columns& columns) {
    return {static_cast<int64_t>(columns[0]), std::bit_cast<double>(columns[1]),
            static_cast<uint32_t>(columns[2]), static_cast<uint32_t>(columns[3] - 1)};
  }

  int64_t ts;
  double value;
  uint32_t track;
  // Or a set in ArgSets.
  uint32_t event;
};

struct SliceRow {
  int64_t ts = 0;
  int64_t dur = kUnfinished;
  uint32_t track = kNone;
  StringId name = StringId::kNull;
  uint32_t event = kNone;
  uint32_t depth = 0;
  uint32_t parent = kNone;
  StringId category = StringId::kNull;
  // In ArgSets, if the event's fields are not its arguments.
  uint32_t args = kNone;
};

// One slice led to another.
struct FlowRow {
  uint32_t slice_out;
  uint32_t slice_in;
};

struct InstantRow {
  int64_t ts;
  StringId name;
  int64_t value;
  Owner owner;
  uint32_t event;
};

struct SchedRow {
  int64_t ts = 0;
  int64_t dur = kUnfinished;
  uint32_t utid = kNone;
  StringId end_state = StringId::kNull;
  int32_t priority = 0;
  uint16_t cpu = 0;
};

struct ThreadStateRow {
  int64_t ts = 0;
  int64_t dur = kUnfinished;
  uint32_t utid = kNone;
  StringId state = StringId::kNull;
  uint32_t waker_utid = kNone;
  uint32_t waker_state = kNone;
  StringId blocked_function = StringId::kNull;
  // Negative where they don't apply.
  int16_t cpu = -1;
  int8_t io_wait = -1;
  int8_t irq_context = -1;
};

// A DMA-BUF, or an ION buffer.
struct BufferRow {
  bool is_ion = false;
  // The inode, or ION's ID.
  uint64_t key = 0;
  int64_t size = 0;
  StringId exporter = StringId::kNull;
  uint32_t utid = kNone;
  // Empty for a buffer that is older than the trace.
  std::optional<int64_t> ts;
  std::optional<int64_t> free_ts;
  // When it was no longer among what processes hold, if nothing tells whether a driver still does.
  std::optional<int64_t> unseen_ts;
  // When its holders were last listed.
  std::optional<int64_t> listed_ts;
  // "NAME (PID), ..." from that list.
  StringId holders = StringId::kNull;
};

struct BufferHolderRow {
  int64_t ts;
  uint32_t buffer;
  uint32_t upid;
  uint32_t descriptors;
  uint32_t mappings;
};

// Some of a CPU's events were lost, just before its event at `end_ts`.
struct EventGap {
  int64_t end_ts;
  uint16_t cpu;
};

struct MetadataRow {
  std::string name;
  std::string text;
  // Set for a number.
  std::optional<int64_t> number;
};

class TraceModel {
 public:
  // Decodes an event's fields.
  const EventLayout& Decode(uint32_t event, DecodedEvent* out) const;
  // Null for an event without code addresses.
  const SymbolLookup* SymbolsOf(uint32_t event) const;
  // Empty if there is none.
  std::string_view FindMetadata(std::string_view name) const;
  std::optional<int64_t> FindMetadataNumber(std::string_view name) const;
  // Replaces a row of that name.
  void SetMetadata(MetadataRow row);
  KernelDescription DescribeKernel(const EventLayout& layout) const;
  // Whether `cgroup` is `top` or below it. kNone is in none.
  bool IsInCgroup(uint32_t cgroup, uint32_t top) const;
  // Empty for kNone.
  std::string_view ProgramOf(uint32_t upid) const {
    return upid == kNone ? std::string_view() : strings[processes[upid].program];
  }
  void AddFact(int64_t ts, MemoryFact fact) { memory.facts.Add({ts, counters.size(), fact}); }
  void AddMark(int64_t ts, const KillMark& mark) {
    AddFact(ts, fact::Mark{static_cast<uint32_t>(memory.marks.size())});
    memory.marks.push_back(mark);
  }
  // Whether that kernel event was enabled, even if it never fired. tracerd writes the format of
  // every event that it enables, and each format becomes a layout.
  bool WasWatched(std::string_view event) const;
  bool has_rss_events() const { return WasWatched("rss_stat") || WasWatched("rss_stat_throttled"); }

  // The bytes that events and symbols point into.
  std::shared_ptr<const void> source;
  StringPool strings;
  SymbolTable symbols;
  std::deque<EventLayout> layouts;
  PackedRows<EventRow> events;
  Rows<CompactRecord> compact_records;
  std::vector<EventGap> gaps;
  Rows<ProcessRow> processes;
  Rows<ThreadRow> threads;
  Rows<TrackRow> tracks;
  PackedRows<CounterRow> counters;
  Rows<SliceRow> slices;
  Rows<FlowRow> flows;
  ArgSets arg_sets;
  Rows<InstantRow> instants;
  Rows<SchedRow> sched;
  Rows<ThreadStateRow> thread_states;
  std::vector<BufferRow> buffers;
  std::vector<BufferHolderRow> buffer_holders;
  std::vector<CgroupRow> cgroups;
  MemoryRecords memory;
  StackRecords stacks;
  // How far RSS can move without an event. Zero if each change has one.
  int64_t rss_step = 0;
  // A child's first sizes are its parent's at the fork, whatever the step.
  bool has_exact_sizes_at_forks = false;
  std::vector<MetadataRow> metadata;
  Stats stats;
  // Values for names that formats use and don't define.
  std::map<std::string, uint64_t, std::less<>> kernel_variables;
  int64_t start_ts = 0;
  int64_t end_ts = 0;
};

// The parts of a serialized FtraceEvent.
struct EventEnvelope {
  // False if it is malformed or has no payload.
  bool Parse(std::string_view event) {
    WireReader reader(event);
    for (WireField wire; reader.Next(&wire);) {
      if (wire.type == WireType::kBytes) {
        number = wire.number;
        payload = wire.bytes;
      } else if (wire.number == fields::FtraceEvent::kTimestamp) {
        timestamp = wire.value;
      } else if (wire.number == fields::FtraceEvent::kPid) {
        pid = static_cast<uint32_t>(wire.value);
      } else if (wire.number == fields::FtraceEvent::kCommonFlags) {
        common_flags = static_cast<uint32_t>(wire.value);
      }
    }
    return reader.rest().empty() && number != 0;
  }

  uint64_t timestamp = 0;
  uint32_t pid = 0;
  uint32_t common_flags = 0;
  uint32_t number = 0;
  std::string_view payload;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_TRACE_MODEL_H_
