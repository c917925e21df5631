#include "analysis/reader/perfetto/event_merger.h"

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "analysis/reader/perfetto/bundle_queue.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

// What is left of one bundle.
struct Run {
  int64_t ts() const { return bundle.events[next].ts; }

  IndexedBundle indexed;
  DecodedBundle bundle;
  // For the bundle's kinds, and for the names in its records.
  std::vector<uint16_t> layouts;
  std::vector<StringId> names;
  size_t next = 0;
};

// Runs change places far more often than they come and go.
struct HeapEntry {
  int64_t ts;
  std::unique_ptr<Run> run;
};

bool IsLater(const HeapEntry& a, const HeapEntry& b) {
  return a.ts != b.ts ? a.ts > b.ts : a.run->indexed.position > b.run->indexed.position;
}

class Merger : public EventMerger {
 public:
  Merger(EventCatalog* catalog, ImportContext* context)
      : catalog_(catalog),
        context_(context),
        trace_(context->trace),
        malformed_(trace_.stats.Counter("malformed_events", Stats::Severity::kError,
                                        "damaged events skipped")),
        unknown_(trace_.stats.Counter("unknown_events", Stats::Severity::kError,
                                      "events of a type that the trace does not describe")),
        unplaced_(trace_.stats.Counter(
            "compact_sched_skipped", Stats::Severity::kInfo,
            "scheduler events from before their CPU's running thread was known")) {}

  void Merge(const TraceIndex& index, int64_t end,
             const std::function<void(const IndexedBundle&)>& on_bundle) override {
    queue_.emplace(index.bundles);
    packets_ = index.packets;
    for (const IndexedBundle& bundle : index.bundles) {
      Advance(bundle.ts);
      Add(bundle);
      on_bundle(bundle);
    }
    Advance(end);
    ImportPacketsBefore(end);
  }

 private:
  void Add(const IndexedBundle& indexed) {
    auto run = std::make_unique<Run>(Run{indexed, queue_->Take()});
    malformed_ += run->bundle.malformed;
    if (run->bundle.events.empty()) return;
    for (const EventKind& kind : run->bundle.kinds)
      run->layouts.push_back(LayoutOf(kind, indexed.position));
    run->names.push_back(StringId::kNull);
    for (const std::string_view name : run->bundle.names)
      run->names.push_back(trace_.strings.Intern(name));
    heap_.push_back({run->ts(), std::move(run)});
    std::ranges::push_heap(heap_, IsLater);
  }

  // Imports all that happened before `end`.
  void Advance(int64_t end) {
    while (!heap_.empty() && heap_.front().ts < end) {
      std::ranges::pop_heap(heap_, IsLater);
      Run& run = *heap_.back().run;
      const std::span<const BundledEvent> events = run.bundle.events;
      const int64_t limit = heap_.size() == 1 ? end : std::min(end, heap_.front().ts);
      size_t next = run.next;
      do {
        ImportPacketsBefore(events[next].ts);
        Import(run, events[next]);
      } while (++next < events.size() && events[next].ts < limit);
      run.next = next;
      if (next < events.size()) {
        heap_.back().ts = run.ts();
        std::ranges::push_heap(heap_, IsLater);
      } else {
        queue_->GiveBack(std::move(run.bundle));
        heap_.pop_back();
      }
    }
  }

  void ImportPacketsBefore(int64_t end) {
    for (; !packets_.empty() && packets_[0].ts < end; packets_ = packets_.subspan(1))
      context_->ImportPacket(packets_[0].field, SetTime(packets_[0].ts), packets_[0].bytes);
  }

  uint16_t LayoutOf(const EventKind& kind, uint32_t position) {
    if (kind.form == EventLayout::Form::kByName) return catalog_->ByName(kind.payload, position);
    return kind.form == EventLayout::Form::kCompact ? catalog_->Compact(kind.number, position)
                                                    : catalog_->ByNumber(kind.number, position);
  }

  // Never goes back: the tables are searched by time.
  int64_t SetTime(int64_t ts) {
    if (trace_.start_ts == 0) trace_.start_ts = trace_.end_ts = ts;
    trace_.end_ts = std::max(trace_.end_ts, ts);
    context_->tasks.SetTime(trace_.end_ts);
    return trace_.end_ts;
  }

  void Import(const Run& run, const BundledEvent& event) {
    const uint16_t layout = run.layouts[event.kind];
    if (layout == EventCatalog::kUnknown) {
      ++unknown_;
    } else if (run.bundle.kinds[event.kind].form == EventLayout::Form::kCompact) {
      ImportCompact(run, event, layout);
    } else {
      AddRow({event.ts, reinterpret_cast<uintptr_t>(event.encoded), kNone, layout, run.indexed.cpu},
             event.pid, event.flags,
             [&](const EventLayout& described) { described.Decode(event.payload(), &decoded_); });
    }
  }

  void ImportCompact(const Run& run, const BundledEvent& event, uint16_t layout) {
    const uint16_t cpu = run.indexed.cpu;
    const uint32_t id =
        trace_.compact_records.Add(run.bundle.compact_records[event.compact_record]);
    std::array<int32_t, 7>& values = trace_.compact_records[id].values;
    const auto look_up = [&](int32_t* name) { *name = static_cast<int32_t>(run.names[*name]); };
    const bool is_switch = run.bundle.kinds[event.kind].number == kSchedSwitchNumber;
    look_up(is_switch ? &values[CompactRecord::kPrevComm] : &values[CompactRecord::kComm]);
    if (is_switch) look_up(&values[CompactRecord::kNextComm]);

    int32_t pid = event.pid;
    if (event.lacks_thread) {
      if (cpu >= last_switch_.size()) last_switch_.resize(cpu + 1, kNone);
      const uint32_t before = is_switch ? std::exchange(last_switch_[cpu], id) : last_switch_[cpu];
      if (before == kNone) {
        ++unplaced_;
        return;
      }
      const std::array<int32_t, 7>& running = trace_.compact_records[before].values;
      pid = running[CompactRecord::kNextPid];
      if (is_switch) {
        values[CompactRecord::kPrevComm] = running[CompactRecord::kNextComm];
        values[CompactRecord::kPrevPid] = pid;
        values[CompactRecord::kPrevPrio] = running[CompactRecord::kNextPrio];
      }
    }
    AddRow({event.ts, id, kNone, layout, cpu}, pid, 0, [&](const EventLayout& described) {
      described.Decode(trace_.compact_records[id], trace_.strings, &decoded_);
    });
  }

  // Calls decode(layout) if an importer wants the event.
  template <typename Decode>
  void AddRow(EventRow row, int32_t pid, uint8_t flags, const Decode& decode) {
    row.ts = SetTime(row.ts);
    row.utid = context_->tasks.Thread(pid);
    const uint32_t id = trace_.events.Add(row);
    EventLayout& layout = trace_.layouts[row.layout];
    ++layout.event_count;
    if (!context_->WantsEvents(row.layout)) return;
    decode(layout);
    context_->ImportEvent(
        row.layout,
        {{row.ts, id}, row.cpu, row.utid, static_cast<uint8_t>(decoded_.flags | flags), &layout},
        decoded_);
  }

  EventCatalog* const catalog_;
  ImportContext* const context_;
  TraceModel& trace_;
  std::optional<BundleQueue> queue_;
  // Those of the index that are yet to be imported.
  std::span<const IndexedPacket> packets_;
  int64_t& malformed_;
  int64_t& unknown_;
  int64_t& unplaced_;
  std::vector<HeapEntry> heap_;
  // By CPU, in compact_records.
  std::vector<uint32_t> last_switch_;
  DecodedEvent decoded_;
};

}  // namespace

std::unique_ptr<EventMerger> EventMerger::Make(EventCatalog* catalog, ImportContext* context) {
  return std::make_unique<Merger>(catalog, context);
}

}  // namespace tracerd
