#include "analysis/reader/perfetto/trace_index.h"

#include <algorithm>
#include <map>

#include "analysis/reader/limits.h"
#include "analysis/reader/perfetto/repeat_filter.h"
#include "analysis/reader/perfetto/skipped_packets.h"
#include "analysis/reader/perfetto/trace_facts.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;
namespace bundle_field = fields::FtraceEventBundle;

uint64_t TimestampOf(std::string_view event) {
  WireField field;
  for (WireReader reader(event); reader.Next(&field);) {
    if (field.number == fields::FtraceEvent::kTimestamp) return field.value;
  }
  return 0;
}

class Indexer : public TraceIndexer {
 public:
  Indexer(ImportContext* context, EventCatalog* catalog)
      : context_(context),
        trace_(context->trace),
        catalog_(catalog),
        facts_(&context->trace),
        scope_(trace_.symbols.NewScope()),
        bad_bundles_(trace_.stats.Counter("ftrace_bundle_tokenizer_errors", Stats::Severity::kError,
                                          "damaged bundles of events")) {}

  void AddPacket(MessageView packet) override {
    uint32_t sequence = 0;
    bool clears_state = false;
    std::optional<uint64_t> time;
    std::optional<uint64_t> clock;
    MessageView interned("");
    std::optional<MessageView> defaults;
    packet.ForEach([&](const WireField& field) {
      if (field.number == packet_field::kTrustedPacketSequenceId) sequence = field.value;
      if (field.number == packet_field::kTimestamp && field.value < kMaxTimestamp)
        time = field.value;
      if (field.number == packet_field::kTimestampClockId) clock = field.value;
      if (field.number == packet_field::kInternedData) interned = MessageView(field.bytes);
      if (field.number == packet_field::kTracePacketDefaults) defaults.emplace(field.bytes);
      clears_state |= field.number == packet_field::kIncrementalStateCleared && field.value != 0;
      clears_state |= field.number == packet_field::kSequenceFlags &&
                      (field.value & packet_field::SequenceFlags::kSeqIncrementalStateCleared) != 0;
    });
    context_->stacks.BeginPacket(sequence, clears_state);
    if (!interned.bytes().empty()) context_->stacks.AddInternedData(interned);
    if (defaults) {
      context_->stacks.SetDefaults(*defaults);
      default_clocks_[sequence] = defaults->Integer(fields::TracePacketDefaults::kTimestampClockId);
    }
    const int64_t ts =
        time ? ToBootTime(*time, clock.value_or(default_clocks_[sequence])) : latest_ts_;
    latest_ts_ = std::max(latest_ts_, ts);
    SymbolTable::Scope*& scope = scopes_[sequence];
    if (scope == nullptr || (clears_state && !scope->empty())) scope = trace_.symbols.NewScope();
    packet.ForEach([&](const WireField& field) {
      if (field.type == WireType::kBytes)
        AddField(field.number, MessageView(field.bytes), ts, scope);
    });
    facts_.AddPacket(packet, ts, sequence);
  }

  void AddBundle(std::string_view bytes) override {
    IndexedBundle bundle{.bytes = bytes, .position = bundle_count_};
    uint64_t first = kMaxTimestamp;
    uint64_t count = 0;
    // The integers at the top of the bundle, by field number.
    uint64_t header[bundle_field::kPreviousBundleEndTimestamp + 1] = {};
    WireReader reader(bytes);
    for (WireField field; reader.Next(&field);) {
      if (field.number == bundle_field::kEvent) {
        first = std::min(first, TimestampOf(field.bytes));
        ++count;
      } else if (field.number == bundle_field::kCompactSched) {
        SurveyColumns(MessageView(field.bytes), &first, &count);
      } else if (field.number == bundle_field::kGenericEventDescriptors) {
        catalog_->AddDescriptor(MessageView(field.bytes), bundle.position);
      } else if (field.number == bundle_field::kError) {
        facts_.AddPageError();
      } else if (field.number < std::size(header)) {
        header[field.number] = field.value;
      }
    }
    const uint64_t cpu = header[bundle_field::kCpu];
    const bool is_placeable = cpu < kMaxCpus &&
                              header[bundle_field::kBootTimestamp] < kMaxTimestamp &&
                              header[bundle_field::kFtraceTimestamp] < kMaxTimestamp;
    if (!reader.rest().empty() || !is_placeable) ++bad_bundles_;
    if (!is_placeable) return;
    if (header[bundle_field::kLostEvents] != 0) facts_.AddGap(cpu);
    if (count == 0) return;
    event_count_ += count;
    bundle.event_count = static_cast<uint32_t>(count);
    bundle.cpu = static_cast<uint16_t>(cpu);
    bundle.clock_offset = static_cast<int64_t>(header[bundle_field::kBootTimestamp] -
                                               header[bundle_field::kFtraceTimestamp]);
    bundle.is_on_raw_clock =
        header[bundle_field::kFtraceClock] == fields::FtraceClock::kFtraceClockMonoRaw &&
        header[bundle_field::kBootTimestamp] == 0;
    bundle.ts = static_cast<int64_t>(first) + bundle.clock_offset;
    if (first < kMaxTimestamp) latest_ts_ = std::max(latest_ts_, bundle.ts);
    uint64_t previous_end = std::max(header[bundle_field::kPreviousBundleEndTimestamp],
                                     header[bundle_field::kLastReadEventTimestamp]);
    bundle.follows_gap = header[bundle_field::kLostEvents] != 0;
    // A ring that wrapped before it was first read.
    if (bundle.follows_gap && !cpu_starts_.contains(bundle.cpu)) previous_end = first;
    NoteStart(bundle, previous_end);
    trace_.symbols.Assign(bytes.data(), scope_);
    index_.bundles.push_back(bundle);
    ++bundle_count_;
  }

  int64_t EndFile() override {
    const int64_t earlier_end = std::exchange(earlier_files_end_, latest_ts_);
    return std::min(earlier_end, facts_.start_of_last_file().value_or(INT64_MAX)) - kRepeatHorizon;
  }

  TraceIndex TakeBefore(int64_t ts) override {
    for (IndexedBundle& bundle : index_.bundles) MoveToBootClock(&bundle);
    context_->SetCoveredFrom(LatestStart());
    TraceIndex taken{TakeRowsBefore(ts, &index_.bundles), TakeRowsBefore(ts, &index_.packets)};
    for (const IndexedBundle& bundle : taken.bundles) {
      if (bundle.follows_gap) trace_.gaps.push_back({bundle.ts, bundle.cpu});
    }
    return taken;
  }

  DeclaredBounds Finish() override {
    facts_.Finish();
    skipped_.WriteTo(&trace_.stats);
    return facts_.bounds();
  }

  uint64_t event_count() const override { return event_count_; }

 private:
  template <typename Row>
  static std::vector<Row> TakeRowsBefore(int64_t ts, std::vector<Row>* rows) {
    std::ranges::stable_sort(*rows, {}, &Row::ts);
    const auto end = std::ranges::lower_bound(*rows, ts, {}, &Row::ts);
    std::vector<Row> later(end, rows->end());
    rows->erase(end, rows->end());
    return std::exchange(*rows, std::move(later));
  }

  void MoveToBootClock(IndexedBundle* bundle) const {
    if (raw_clock_offsets_.empty() || !std::exchange(bundle->is_on_raw_clock, false)) return;
    auto snapshot = raw_clock_offsets_.upper_bound(bundle->ts);
    if (snapshot != raw_clock_offsets_.begin()) --snapshot;
    bundle->ts += bundle->clock_offset = snapshot->second;
  }

  // A CPU's events are all there from the end of the last bundle that is missing.
  struct CpuStart {
    uint64_t time;
    IndexedBundle bundle;
  };

  void NoteStart(const IndexedBundle& bundle, uint64_t previous_end) {
    const CpuStart start{previous_end < kMaxTimestamp ? previous_end : 0, bundle};
    CpuStart& earliest = cpu_starts_.try_emplace(bundle.cpu, start).first->second;
    if (start.time < earliest.time) earliest = start;
  }

  int64_t LatestStart() const {
    int64_t latest = 0;
    for (const auto& [cpu, start] : cpu_starts_) {
      if (start.time == 0) continue;
      IndexedBundle bundle = start.bundle;
      MoveToBootClock(&bundle);
      // A time after the bundle's own events is damage.
      latest = std::max(
          latest, std::min(bundle.ts, static_cast<int64_t>(start.time) + bundle.clock_offset));
    }
    if (latest != 0) trace_.SetMetadata({"ftrace_latest_data_start_ns", "", latest});
    return latest;
  }

  // By the latest snapshot. Perfetto's samples are on other clocks.
  int64_t ToBootTime(uint64_t time, uint64_t clock) const {
    const auto offset = clock_offsets_.find(static_cast<int64_t>(clock));
    return std::clamp<int64_t>(
        static_cast<int64_t>(time) + (offset == clock_offsets_.end() ? 0 : offset->second), 0,
        kMaxTimestamp - 1);
  }

  void AddField(uint32_t number, MessageView message, int64_t ts, SymbolTable::Scope* scope) {
    if (number == packet_field::kFtraceEvents) {
      scope_ = scope;
      AddBundle(message.bytes());
    } else if (number == packet_field::kInternedData) {
      message.ForEachMessage(fields::InternedData::kKernelSymbols, [&](MessageView symbol) {
        if (const uint64_t index = symbol.Integer(fields::InternedString::kIid))
          scope->Add(index, {.name = symbol.Text(fields::InternedString::kStr)});
      });
    } else if (number == packet_field::kTracerd) {
      AddDescriptions(message, scope);
    } else if (number == packet_field::kClockSnapshot) {
      AddClocks(message);
    }
    if (!context_->WantsPacket(number)) return skipped_.Add(number);
    if (number == packet_field::kTracerd && !context_->WantsOwnMessage(message)) return;
    context_->PreviewPacket(number, ts, message.bytes());
    index_.packets.push_back({ts, number, message.bytes()});
  }

  void AddDescriptions(MessageView message, SymbolTable::Scope* scope) {
    // Another file may be from another boot.
    if (message.Has(fields::TracerdPacket::kKernelCodeChanged) ||
        message.Has(fields::TracerdPacket::kFormatVersion))
      trace_.symbols.BeginEpoch();
    message.ForEachMessage(fields::TracerdPacket::kEventSchema,
                           [&](MessageView schema) { catalog_->AddSchema(schema, bundle_count_); });
    message.ForEachMessage(fields::TracerdPacket::kKernelSymbol, [&](MessageView symbol) {
      namespace in = fields::KernelSymbol;
      scope->Add(symbol.Integer(in::kIid), {symbol.Text(in::kName), symbol.Find(in::kOffset).value,
                                            symbol.Find(in::kSize).value, symbol.Text(in::kModule),
                                            symbol.Find(in::kAddress).value});
    });
  }

  void AddClocks(MessageView snapshot) {
    namespace clock = fields::ClockSnapshot::Clock;
    std::map<int64_t, int64_t> times;
    snapshot.ForEachMessage(fields::ClockSnapshot::kClocks, [&](MessageView reading) {
      if (reading.Find(clock::kTimestamp).value < kMaxTimestamp)
        times[reading.Integer(clock::kClockId)] = reading.Integer(clock::kTimestamp);
    });
    const auto raw = times.find(clock::BuiltinClocks::kMonotonicRaw);
    const auto boot = times.find(clock::BuiltinClocks::kBoottime);
    if (raw != times.end() && boot != times.end())
      raw_clock_offsets_[raw->second] = boot->second - raw->second;
    for (const auto& [id, time] : times) {
      if (boot != times.end() && id != 0) clock_offsets_[id] = boot->second - time;
    }
  }

  void SurveyColumns(MessageView columns, uint64_t* first, uint64_t* count) {
    namespace in = bundle_field::CompactSched;
    for (const uint32_t number : {in::kSwitchTimestamp, in::kWakingTimestamp}) {
      const std::string_view deltas = columns.Text(number);
      uint64_t time = kMaxTimestamp;
      GetVarint(deltas.data(), deltas.data() + deltas.size(), &time);
      *first = std::min(*first, time);
      *count += std::ranges::count_if(deltas, [](char byte) { return (byte & 0x80) == 0; });
    }
  }

  ImportContext* const context_;
  TraceModel& trace_;
  EventCatalog* const catalog_;
  TraceFacts facts_;
  SkippedPackets skipped_;
  SymbolTable::Scope* scope_;
  int64_t& bad_bundles_;
  // What has not been taken yet.
  TraceIndex index_;
  uint32_t bundle_count_ = 0;
  uint64_t event_count_ = 0;
  int64_t earlier_files_end_ = 0;
  // For packets that have no time.
  int64_t latest_ts_ = 0;
  std::map<uint32_t, SymbolTable::Scope*> scopes_;
  // By sequence.
  std::map<uint32_t, uint64_t> default_clocks_;
  // By clock.
  std::map<int64_t, int64_t> clock_offsets_;
  std::map<uint16_t, CpuStart> cpu_starts_;
  // By the time on that clock, which stops while the machine sleeps.
  std::map<int64_t, int64_t> raw_clock_offsets_;
};

}  // namespace

std::unique_ptr<TraceIndexer> TraceIndexer::Make(ImportContext* context, EventCatalog* catalog) {
  return std::make_unique<Indexer>(context, catalog);
}

}  // namespace tracerd
