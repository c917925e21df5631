// Times that take arithmetic: Adreno's batches of commands, and how long virtio's host took.

#include <fmt/core.h>

#include <map>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

class GpuTimingImporter : public Importer {
 public:
  explicit GpuTimingImporter(ImportContext* context)
      : trace_(context->trace), tracks_(context->tracks) {
    context->On("adreno_cmdbatch_queued", {"id"},
                [this](const Event& event, Field id) { submitters_[id.number()] = event.utid; });
    context->On("adreno_cmdbatch_retired", {"id", "prio", "start", "retire"},
                [this](const Event& event, Field id, Field priority, Field start, Field end) {
                  if (end.value().integer >= start.value().integer)
                    AddBatch(event, id.number(), priority.number(),
                             end.value().integer - start.value().integer);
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

 private:
  // With a space after it. Empty if it is not known.
  std::string SubmitterOf(int64_t id) const {
    const auto found = submitters_.find(id);
    const uint32_t upid = found == submitters_.end() ? kNone : trace_.threads[found->second].upid;
    if (upid == kNone || trace_.processes[upid].name == StringId::kNull) return "";
    return fmt::format("{} ", trace_.strings[trace_.processes[upid].name]);
  }

  // The GPU's clock is not the trace's, so only the length is exact. It starts at the event.
  void AddBatch(const Event& event, int64_t id, int64_t priority, uint64_t ticks) {
    // The clock runs at 19.2 MHz, which is 12 ticks in 625 ns.
    const auto duration = static_cast<int64_t>(std::min(ticks, uint64_t{1} << 48) * 625 / 12);
    const uint32_t track = tracks_.SliceTrack(
        {.type = "adreno_gpu_cmdbatch",
         .name = fmt::format("GPU {}(Ctx={}, Prio={})", SubmitterOf(id), id, priority),
         .dimensions = {{"context_id", ArgValue::Int(id)}, {"prio", ArgValue::Int(priority)}}});
    tracks_.AddInLane(event, duration, track, "GPU");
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
  // By queue and number.
  std::map<std::pair<std::string, int64_t>, int64_t> sent_;
};

}  // namespace

std::unique_ptr<Importer> MakeGpuTimingImporter(ImportContext* context) {
  return std::make_unique<GpuTimingImporter>(context);
}

}  // namespace tracerd
