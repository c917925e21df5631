// Times that take arithmetic: Adreno's batches of commands, and how long virtio's host took.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/importers/importers.h"
#include "analysis/names/process_names.h"

namespace tracerd {
namespace {

constexpr const char* kBatchTrack = "adreno_gpu_cmdbatch";

// Adreno's clock runs at 19.2 MHz, which is 12 ticks in 625 ns.
int64_t NanosBetween(uint64_t from_ticks, uint64_t to_ticks) {
  constexpr int64_t kMaxTicks = int64_t{1} << 48;
  return std::clamp(static_cast<int64_t>(to_ticks - from_ticks), -kMaxTicks, kMaxTicks) * 625 / 12;
}

// Puts them back in the order of time. That changes their IDs, so it comes after the last event.
void SortSlices(TraceModel* trace) {
  const std::vector<SliceRow> unsorted(trace->slices.begin(), trace->slices.end());
  std::vector<uint32_t> old_ids(unsorted.size());
  std::iota(old_ids.begin(), old_ids.end(), 0);
  std::ranges::stable_sort(old_ids, {}, [&](uint32_t id) { return unsorted[id].ts; });
  std::vector<uint32_t> new_ids(unsorted.size());
  for (uint32_t id = 0; id < old_ids.size(); ++id) new_ids[old_ids[id]] = id;
  for (uint32_t id = 0; id < old_ids.size(); ++id) {
    SliceRow& slice = trace->slices[id] = unsorted[old_ids[id]];
    if (slice.parent != kNone) slice.parent = new_ids[slice.parent];
  }
  for (uint32_t id = 0; id < trace->flows.size(); ++id) {
    FlowRow& flow = trace->flows[id];
    flow = {new_ids[flow.slice_out], new_ids[flow.slice_in]};
  }
}

class GpuTimingImporter : public Importer {
 public:
  explicit GpuTimingImporter(ImportContext* context)
      : trace_(context->trace), tracks_(context->tracks) {
    context->On("adreno_cmdbatch_queued", {"id"},
                [this](const Event& event, Field id) { submitters_[id.number()] = event.utid; });
    context->On("adreno_cmdbatch_submitted", {"id", "timestamp"},
                [this](const Event& event, Field id, Field number) {
                  submissions_[{id.number(), number.number()}] = event.ts;
                });
    context->On("adreno_cmdbatch_sync", {"id", "timestamp", "ticks"},
                [this](const Event& event, Field id, Field number, Field ticks) {
                  clocks_[{id.number(), number.number()}] = {event.ts, ticks.value().integer};
                });
    context->On(
        "adreno_cmdbatch_retired", {"id", "timestamp", "prio", "start", "retire"},
        [this](const Event& event, Field id, Field number, Field priority, Field start, Field end) {
          const BatchId batch = {id.number(), number.number()};
          const std::optional<Span> span =
              start.exists() && end.exists()
                  ? PlaceByTicks(event, batch, start.value().integer, end.value().integer)
                  : PlaceBySubmission(event, batch);
          submissions_.erase(batch);
          if (span) AddBatch(event, batch.first, priority, *span);
        });
    context->On("virtio_gpu_cmd_queue", {"name", "seqno", "fence_id"},
                [this](const Event& event, Field queue, Field number, Field fence) {
                  // The host answers a fenced command only when the GPU is done with it.
                  if (fence.number() == 0)
                    sent_[{std::string(queue.text()), number.number()}] = event.ts;
                });
    context->On("virtio_gpu_cmd_response", {"name", "seqno"},
                [this](const Event& event, Field queue, Field number) {
                  if (const auto sent = sent_.extract({std::string(queue.text()), number.number()}))
                    AddLatency(event, queue.text(), event.ts - sent.mapped());
                });
  }

  // A batch is told of when it is over, and so after slices that began later.
  void Finish() override {
    if (batches_.empty()) return;
    std::ranges::stable_sort(batches_, {}, [](const Batch& batch) { return batch.start.ts; });
    for (const Batch& batch : batches_)
      tracks_.AddInLane(batch.start, batch.duration, batch.track, "GPU");
    SortSlices(&trace_);
  }

 private:
  // Adreno's context, and a number within it.
  using BatchId = std::pair<int64_t, int64_t>;

  struct ClockReading {
    int64_t ts;
    uint64_t ticks;
  };

  struct Span {
    int64_t ts;
    int64_t duration;
  };

  struct Batch {
    Moment start;
    int64_t duration;
    uint32_t track;
  };

  // With a space after it. Empty if it is not known.
  std::string SubmitterOf(int64_t id) const {
    const auto found = submitters_.find(id);
    const uint32_t upid = found == submitters_.end() ? kNone : trace_.threads[found->second].upid;
    if (upid == kNone || trace_.processes[upid].name == StringId::kNull) return "";
    return fmt::format("{} ", WithoutTitle(trace_.strings[trace_.processes[upid].name]));
  }

  // Without a reading of the GPU's clock, the batch is taken to have ended at the event.
  std::optional<Span> PlaceByTicks(const Event& event, BatchId batch, uint64_t start,
                                   uint64_t end) {
    const auto synced = clocks_.extract(batch);
    if (end < start) return std::nullopt;
    const ClockReading clock = synced ? synced.mapped() : ClockReading{event.ts, end};
    return Span{std::clamp<int64_t>(clock.ts + NanosBetween(clock.ticks, start), 0, event.ts),
                NanosBetween(start, end)};
  }

  // Old drivers tell no ticks. So this includes the batch's wait for those before it.
  std::optional<Span> PlaceBySubmission(const Event& event, BatchId batch) const {
    const auto submitted = submissions_.find(batch);
    if (submitted == submissions_.end()) return std::nullopt;
    return Span{submitted->second, event.ts - submitted->second};
  }

  void AddBatch(const Event& event, int64_t id, Field priority, Span span) {
    const bool has_priority = priority.exists();
    const std::string name =
        fmt::format("GPU {}(Ctx={}{})", SubmitterOf(id), id,
                    has_priority ? fmt::format(", Prio={}", priority.number()) : "");
    TrackDescription track = {
        .type = kBatchTrack, .name = name, .dimensions = {{"context_id", ArgValue::Int(id)}}};
    if (has_priority) track.dimensions.emplace_back("prio", ArgValue::Int(priority.number()));
    batches_.push_back({{span.ts, event.event}, span.duration, tracks_.SliceTrack(track)});
  }

  void AddLatency(const Event& event, std::string_view queue, int64_t latency) {
    const std::string_view name = queue == "cursor" ? "Cursor" : "Control";
    const uint32_t track = tracks_.CounterTrack(
        {.type = "virtgpu_latency",
         .name = fmt::format("Virtgpu {} Latency", name),
         .dimensions = {{"virtgpu_name", ArgValue::String(trace_.strings.Intern(name))}}});
    tracks_.Count(event, track, latency);
  }

  TraceModel& trace_;
  TrackTracker& tracks_;
  // By Adreno's context, the utid that last queued a batch.
  std::map<int64_t, uint32_t> submitters_;
  std::map<BatchId, ClockReading> clocks_;
  std::map<BatchId, int64_t> submissions_;
  std::vector<Batch> batches_;
  // By queue and number.
  std::map<std::pair<std::string, int64_t>, int64_t> sent_;
};

}  // namespace

std::unique_ptr<Importer> MakeGpuTimingImporter(ImportContext* context) {
  return std::make_unique<GpuTimingImporter>(context);
}

}  // namespace tracerd
