#include "probes/persistent/event_replay.h"

#include <algorithm>
#include <set>

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// The probes' loop has other recordings to serve.
constexpr size_t kRecordsInTurn = 20'000;

uint64_t FindFirst(const RescuedRing& ring, std::string_view event, uint64_t after) {
  uint64_t first = UINT64_MAX;
  ring.ForEach(event, [&](uint64_t time, const RecordFields&) {
    if (time > after) first = std::min(first, time);
  });
  return first;
}

// A module may take the addresses of one that has gone. So the saved symbols of modules hold from
// the last removal before they were read, until one comes after a later removal.
std::pair<uint64_t, uint64_t> FindTimeOfModuleSymbols(const RescuedRing& ring) {
  const uint64_t removal = FindFirst(ring, "module_free", ring.boot().symbols_read_at());
  return {ring.boot().module_removed_at(), FindFirst(ring, "module_load", removal)};
}

// This boot's formats are thousands, and say nothing of what was switched on.
std::vector<const RescuedEvent*> ListRecordedKinds(const RescuedRing& ring) {
  std::set<uint32_t> seen;
  for (const auto& [number, cpu] : ring.cpus()) {
    for (const RescuedRecord& record : cpu.records)
      seen.insert(LoadUnaligned<uint16_t>(record.bytes.data()));
  }
  std::vector<const RescuedEvent*> kinds;
  for (const auto& [id, event] : ring.events()) {
    if (!ring.boot().boot_id().empty() || seen.contains(id)) kinds.push_back(&event);
  }
  return kinds;
}

}  // namespace

EventReplay::EventReplay(const SourceContext& context, const RescuedRing& ring,
                         const Tracefs* files)
    : ring_(ring),
      sink_(context.sink),
      symbols_(context.loop, files),
      interner_(&symbols_, /*names_code=*/true),
      transcoder_(sink_, &interner_, context.settings.MainBuffer(), context.settings.bundle_size),
      kinds_(ListRecordedKinds(ring)) {
  symbols_.WantCode();
  PlanTurns();
}

void EventReplay::PlanTurns() {
  struct Stretch {
    uint64_t end_time;
    bool knows_modules;
  };
  const auto [known_from, known_until] = FindTimeOfModuleSymbols(ring_);
  std::map<uint32_t, std::span<const RescuedRecord>> rests;
  for (const auto& [number, cpu] : ring_.cpus()) rests[number] = cpu.records;
  for (const Stretch stretch :
       {Stretch{known_from, false}, {known_until, true}, {UINT64_MAX, false}}) {
    for (auto& [cpu, rest] : rests) {
      size_t count = 0;
      while (count < rest.size() && rest[count].time < stretch.end_time) ++count;
      for (size_t first = 0; first < count; first += kRecordsInTurn) {
        turns_.push_back({cpu, rest.subspan(first, std::min(kRecordsInTurn, count - first)),
                          stretch.knows_modules});
      }
      rest = rest.subspan(count);
    }
  }
}

void EventReplay::Begin() {
  namespace cause = fields::Loss::Cause;
  for (const RescuedEvent* const event : kinds_) {
    EventPlan plan = PlanEvent(event->name, event->format, /*dense_generic_encoding=*/true);
    const auto is_its_other_end = [&](const RescuedEvent* other) {
      return other != event && other->name.name == event->name.name;
    };
    if (plan.number == fields::FtraceEvent::kKprobeEvent &&
        std::ranges::none_of(kinds_, is_its_other_end))
      MarkInstantKprobe(&plan);
    const WireWriter schema = DescribeSchema(plan, event->format_text, ring_.layout().long_size);
    if (!schema.empty()) sink_->WritePermanentState(schema);
    transcoder_.Record(std::move(plan), /*compact_sched=*/true);
  }
  for (const auto& [number, cpu] : ring_.cpus()) {
    streams_[number] = {.cpu = number, .last_timestamp = cpu.wrapped_at.value_or(0)};
    if (cpu.wrapped_at) sink_->losses()[{cause::kBufferOverwritten, 0}].gaps = 1;
    if (cpu.torn_pages + cpu.misfits != 0)
      sink_->losses()[{cause::kCorruptPage, number}].Add({cpu.misfits, cpu.torn_pages});
  }
}

bool EventReplay::ReplaySome() {
  if (!std::exchange(has_begun_, true)) Begin();
  if (turns_.empty()) return false;
  const Turn turn = turns_.front();
  turns_.pop_front();
  interner_.SetNamesModules(turn.knows_modules);
  CpuStream& stream = streams_[turn.cpu];
  for (const RescuedRecord& record : turn.records) {
    if (record.follows_loss) transcoder_.EndBundle();
    stream.follows_loss |= record.follows_loss;
    transcoder_.ConsumeRecord(&stream, record.time, record.bytes);
  }
  transcoder_.EndBundle();
  return true;
}

}  // namespace tracerd
