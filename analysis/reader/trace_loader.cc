#include "analysis/reader/trace_loader.h"

#include <algorithm>

#include "analysis/importers/importers.h"
#include "analysis/reader/conversion.h"
#include "analysis/reader/perfetto/event_catalog.h"
#include "analysis/reader/perfetto/event_merger.h"
#include "analysis/reader/perfetto/repeat_filter.h"
#include "analysis/reader/perfetto/trace_index.h"
#include "base/strings.h"

namespace tracerd {
namespace {

Status Refuse(const std::string& name, const TraceBytes& file, const Status& reason) {
  if (!file.is_incomplete()) return Error("{} {}", name, reason.message());
  return Error("{} can't be unpacked whole: {}. What came out {}", name, file.damage(),
               reason.message());
}

// Until now, the trace's bounds are the times of its first and last rows.
void ApplyBounds(const DeclaredBounds& bounds, TraceModel* trace) {
  std::tie(trace->start_ts, trace->end_ts) = bounds.Apply(trace->start_ts, trace->end_ts);
  const PackedRows<EventRow>& events = trace->events;
  const int64_t outside = int64_t{events.CountBefore(trace->start_ts)} + events.size() -
                          events.CountUntil(trace->end_ts);
  if (outside != 0)
    trace->stats.Counter("events_outside_bounds", Stats::Severity::kInfo,
                         "events from a time that the file covers on only some CPUs") = outside;
}

}  // namespace

struct TraceLoader::Stages {
  Stages(TraceModel* trace, const RuleSet* user_rules)
      : context(trace), importers(MakeImporters(&context, user_rules)), catalog(&trace->layouts) {}

  ImportContext context;
  const std::vector<std::unique_ptr<Importer>> importers;
  EventCatalog catalog;
  const std::unique_ptr<TraceIndexer> indexer = TraceIndexer::Make(&context, &catalog);
  const std::unique_ptr<EventMerger> merger = EventMerger::Make(&catalog, &context);
};

TraceLoader::TraceLoader(const RuleSet* user_rules)
    : trace_(std::make_unique<TraceModel>()),
      stages_(std::make_unique<Stages>(trace_.get(), user_rules)) {}

TraceLoader::~TraceLoader() = default;

void TraceLoader::AddPacket(std::string_view packet) {
  stages_->indexer->AddPacket(MessageView(packet));
}

Status TraceLoader::AddFile(TraceBytes* bytes, const LoadProgress& on_progress) {
  TraceIndexer& indexer = *stages_->indexer;
  // Of the work on a single file, most comes after its walk.
  const double share_of_walk = bytes->pieces().size() == 1 ? 0.2 : 1;
  const auto note_read = [bytes](size_t size) { bytes->NoteRead(size); };
  RepeatFilter repeats(bytes, {[&](std::string_view packet) { AddPacket(packet); },
                               [&](std::string_view bundle) { indexer.AddBundle(bundle); },
                               [&](size_t offset) {
                                 on_progress(share_of_walk * static_cast<double>(offset) /
                                             static_cast<double>(bytes->size()));
                               },
                               [&] {
                                 if (indexer.event_count() <= kMaxEvents)
                                   ImportBefore(indexer.EndFile(), note_read);
                               }});
  RETURN_IF_ERROR(WalkPackets(bytes, repeats.Visitor(), &trace_->stats));
  const uint64_t event_count = indexer.event_count();
  if (event_count > kMaxEvents)
    return Error("has more than the limit of {}", FormatCount(kMaxEvents, "event"));
  ImportBefore(INT64_MAX, [&](size_t size) {
    note_read(size);
    on_progress(share_of_walk +
                (1 - share_of_walk) * trace_->events.size() / static_cast<double>(event_count));
  });
  return {};
}

void TraceLoader::ImportBefore(int64_t ts, const std::function<void(size_t)>& on_bundle) {
  stages_->merger->Merge(stages_->indexer->TakeBefore(ts), ts,
                         [&](const IndexedBundle& bundle) { on_bundle(bundle.bytes.size()); });
}

std::unique_ptr<TraceModel> TraceLoader::Finish() {
  ApplyBounds(stages_->indexer->Finish(), trace_.get());
  if (LacksProcesses(trace_->FindMetadata("tracing_service_version"))) {
    // A thread that is still in none becomes a process of its own, which --process can find.
    for (uint32_t utid = 0; utid < trace_->threads.size(); ++utid)
      stages_->context.tasks.ProcessOf(utid);
  }
  for (const std::unique_ptr<Importer>& importer : stages_->importers) importer->Finish();
  stages_.reset();
  return std::move(trace_);
}

Result<std::unique_ptr<TraceModel>> LoadTrace(const std::shared_ptr<TraceBytes>& file,
                                              const std::string& name,
                                              const LoadProgress& on_progress,
                                              const RuleSet* user_rules) {
  TraceLoader loader(user_rules);
  TraceModel* const trace = &loader.trace();
  const Result<std::shared_ptr<TraceBytes>> converted = ConvertToPackets(file, &trace->stats);
  if (!converted.ok()) return Refuse(name, *file, converted.status());
  const std::shared_ptr<TraceBytes>& bytes = *converted;
  trace->source = bytes;
  trace->SetMetadata({"trace_size_bytes", "", file->size()});
  if (const TraceBytes& packed = file->is_incomplete() ? *file : *bytes; packed.is_incomplete())
    trace->SetMetadata({std::string(kUnpackingError), packed.damage()});
  if (const Status read = loader.AddFile(bytes.get(), on_progress); !read.ok())
    return Refuse(name, *bytes, read);
  return loader.Finish();
}

}  // namespace tracerd
