#include "analysis/reader/event_merger.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <vector>

#include "analysis/reader/bundle_decoder.h"

namespace tracerd {
namespace {

// What is left of one bundle.
struct Run {
  int64_t ts() const { return events[next].row.ts; }

  std::vector<BundledEvent> events;
  size_t next = 0;
  uint32_t position = 0;
};

bool IsLater(const Run& a, const Run& b) {
  return std::pair(a.ts(), a.position) > std::pair(b.ts(), b.position);
}

class EventMerger {
 public:
  EventMerger(const TraceIndex& index, ImportContext* context)
      : context_(context),
        trace_(context->trace),
        next_packet_(index.packets.begin()),
        packets_end_(index.packets.end()),
        unplaced_(trace_.stats.Counter(
            "compact_sched_skipped", Stats::Severity::kInfo,
            "scheduler events from before their CPU's running thread was known")) {}

  std::vector<BundledEvent> TakeStorage() { return std::move(spare_); }

  void Add(Run run) {
    if (run.events.empty()) return;
    heap_.push_back(std::move(run));
    std::ranges::push_heap(heap_, IsLater);
  }

  // Imports all that happened before `end`.
  void Advance(int64_t end) {
    while (!heap_.empty() && heap_.front().ts() < end) {
      std::ranges::pop_heap(heap_, IsLater);
      Run& run = heap_.back();
      const int64_t limit = heap_.size() == 1 ? end : std::min(end, heap_.front().ts());
      do {
        ImportPacketsBefore(run.ts());
        Import(&run.events[run.next]);
      } while (++run.next < run.events.size() && run.ts() < limit);
      if (run.next < run.events.size()) {
        std::ranges::push_heap(heap_, IsLater);
      } else {
        spare_ = std::move(run.events);
        heap_.pop_back();
      }
    }
  }

  void ImportPacketsBefore(int64_t end) {
    for (; next_packet_ != packets_end_ && next_packet_->ts < end; ++next_packet_) {
      SetTime(next_packet_->ts);
      context_->ImportPacket(next_packet_->field, next_packet_->ts, next_packet_->bytes);
    }
  }

 private:
  // Never goes back: the tables are searched by time.
  int64_t SetTime(int64_t ts) {
    if (trace_.start_ts == 0) trace_.start_ts = trace_.end_ts = ts;
    trace_.end_ts = std::max(trace_.end_ts, ts);
    context_->tasks.SetTime(trace_.end_ts);
    return trace_.end_ts;
  }

  // False if it is not known yet.
  bool FindRunningThread(BundledEvent* event) {
    if (event->row.cpu >= last_switch_.size()) last_switch_.resize(event->row.cpu + 1, kNone);
    uint32_t& last = last_switch_[event->row.cpu];
    const bool is_switch =
        trace_.layouts[event->row.layout].slots.size() > CompactRecord::kNextPrio;
    const uint32_t before = is_switch ? std::exchange(last, event->row.compact_record) : last;
    if (before == kNone) return false;
    const std::array<int32_t, 7>& running = trace_.compact_records[before].values;
    event->pid = running[CompactRecord::kNextPid];
    if (!is_switch) return true;
    std::array<int32_t, 7>& values = trace_.compact_records[event->row.compact_record].values;
    values[CompactRecord::kPrevComm] = running[CompactRecord::kNextComm];
    values[CompactRecord::kPrevPid] = running[CompactRecord::kNextPid];
    values[CompactRecord::kPrevPrio] = running[CompactRecord::kNextPrio];
    return true;
  }

  void Import(BundledEvent* event) {
    if (event->lacks_thread && !FindRunningThread(event)) {
      ++unplaced_;
      return;
    }
    EventRow& row = event->row;
    row.ts = SetTime(row.ts);
    row.utid = context_->tasks.Thread(event->pid);
    const uint32_t id = trace_.events.Add(row);
    EventLayout& layout = trace_.layouts[row.layout];
    ++layout.event_count;
    if (!context_->WantsEvents(row.layout)) return;
    if (layout.form == EventLayout::Form::kCompact) {
      layout.Decode(trace_.compact_records[row.compact_record], trace_.strings, &decoded_);
    } else {
      layout.Decode(event->payload, &decoded_);
    }
    context_->ImportEvent(row.layout,
                          {{row.ts, id},
                           row.cpu,
                           row.utid,
                           static_cast<uint8_t>(decoded_.flags | event->flags),
                           &layout},
                          decoded_);
  }

  ImportContext* const context_;
  TraceModel& trace_;
  std::vector<IndexedPacket>::const_iterator next_packet_;
  const std::vector<IndexedPacket>::const_iterator packets_end_;
  int64_t& unplaced_;
  std::vector<Run> heap_;
  std::vector<BundledEvent> spare_;
  // By CPU, in compact_records.
  std::vector<uint32_t> last_switch_;
  DecodedEvent decoded_;
};

}  // namespace

void MergeEvents(const TraceIndex& index, TraceBytes* bytes, EventCatalog* catalog,
                 ImportContext* context, const std::function<void(double)>& on_progress) {
  context->trace.events.Reserve(index.event_count);
  context->trace.compact_records.Reserve(index.compact_count);
  BundleDecoder decoder(&context->trace, catalog);
  EventMerger merger(index, context);
  for (const IndexedBundle& bundle : index.bundles) {
    merger.Advance(bundle.ts);
    Run run{.events = merger.TakeStorage(), .position = bundle.position};
    decoder.Decode(bundle, &run.events);
    merger.Add(std::move(run));
    bytes->NoteRead(bundle.bytes.size());
    on_progress(static_cast<double>(context->trace.events.size()) /
                static_cast<double>(index.event_count));
  }
  merger.Advance(INT64_MAX);
  merger.ImportPacketsBefore(INT64_MAX);
}

}  // namespace tracerd
