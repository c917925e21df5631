#include "analysis/reader/trace_loader.h"

#include "analysis/importers/importers.h"
#include "analysis/reader/conversion.h"
#include "analysis/reader/perfetto/event_catalog.h"
#include "analysis/reader/perfetto/event_merger.h"
#include "analysis/reader/perfetto/trace_index.h"

namespace tracerd {
namespace {

Status Refuse(const std::string& name, const TraceBytes& file, const Status& reason) {
  if (!file.is_incomplete()) return Error("{} {}", name, reason.message());
  return Error("{} can't be unpacked whole: {}. What came out {}", name, file.damage(),
               reason.message());
}

}  // namespace

Result<std::unique_ptr<TraceModel>> LoadTrace(const std::shared_ptr<TraceBytes>& file,
                                              const std::string& name,
                                              const LoadProgress& on_progress,
                                              const RuleSet* user_rules) {
  constexpr double kIndexShare = 0.2;
  auto trace = std::make_unique<TraceModel>();
  const Result<std::shared_ptr<TraceBytes>> converted = ConvertToPackets(file, &trace->stats);
  if (!converted.ok()) return Refuse(name, *file, converted.status());
  const std::shared_ptr<TraceBytes>& bytes = *converted;
  trace->source = bytes;
  trace->SetMetadata({"trace_size_bytes", "", file->size()});
  if (const TraceBytes& packed = file->is_incomplete() ? *file : *bytes; packed.is_incomplete())
    trace->SetMetadata({std::string(kUnpackingError), packed.damage()});
  ImportContext context(trace.get());
  const std::vector<std::unique_ptr<Importer>> importers = MakeImporters(&context, user_rules);
  EventCatalog catalog(&trace->layouts);
  const Result<TraceIndex> index = IndexTrace(
      bytes.get(), &context, &catalog, [&](double done) { on_progress(done * kIndexShare); });
  if (!index.ok()) return Refuse(name, *bytes, index.status());
  MergeEvents(*index, bytes.get(), &catalog, &context,
              [&](double done) { on_progress(kIndexShare + done * (1 - kIndexShare)); });
  if (LacksProcesses(trace->FindMetadata("tracing_service_version"))) {
    // A thread that is still in none becomes a process of its own, which --process can find.
    for (uint32_t utid = 0; utid < trace->threads.size(); ++utid) context.tasks.ProcessOf(utid);
  }
  for (const std::unique_ptr<Importer>& importer : importers) importer->Finish();
  return trace;
}

}  // namespace tracerd
