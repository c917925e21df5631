// The DRM scheduler's jobs, and fences.
//
// A GPU works through a ring's jobs, or a timeline's fences, in order. The kernel tells only when
// each is handed over and when it is done. So a slice starts when its item comes to the head of
// the queue.

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

class JobImporter : public Importer {
 public:
  explicit JobImporter(ImportContext* context) : trace_(context->trace), tracks_(context->tracks) {
    // Older kernels know a job by its number on the ring, and at its end by its fence's address.
    context->On("drm_sched_job", {"name", "id"}, [this](const Event& event, Field ring, Field id) {
      Queue(event, ring.text(), {kNoContext, id.number()});
    });
    context->On("drm_run_job", {"name", "id", "fence"},
                [this](const Event& event, Field ring, Field id, Field fence) {
                  Run(event, ring.text(), {kNoContext, id.number()}, {kNoContext, fence.number()});
                });
    context->On("drm_sched_process_job", {"fence"}, [this](const Event& event, Field fence) {
      Complete(event, {kNoContext, fence.number()});
    });

    context->On("drm_sched_job_queue", {"name", "fence_context", "fence_seqno"},
                [this](const Event& event, Field ring, Field timeline, Field number) {
                  Queue(event, ring.text(), {timeline.number(), number.number()});
                });
    context->On("drm_sched_job_run", {"name", "fence_context", "fence_seqno"},
                [this](const Event& event, Field ring, Field timeline, Field number) {
                  const JobId job{timeline.number(), number.number()};
                  Run(event, ring.text(), job, job);
                });
    context->On("drm_sched_job_done", {"fence_context", "fence_seqno"},
                [this](const Event& event, Field timeline, Field number) {
                  Complete(event, {timeline.number(), number.number()});
                });
  }

 private:
  static constexpr int64_t kNoContext = -1;
  // A fence's context, and a number.
  using JobId = std::pair<int64_t, int64_t>;

  struct Ring {
    uint32_t track = kNone;
    std::deque<JobId> running;
    uint32_t slice = kNone;
    // The instants at which jobs were queued.
    std::map<JobId, uint32_t> origins;
  };

  Ring& RingNamed(std::string_view name) {
    const StringId id = trace_.strings.Intern(name);
    Ring& ring = rings_[id];
    if (ring.track == kNone)
      ring.track = tracks_.SliceTrack({.type = "drm_sched_ring",
                                       .name = fmt::format("sched-{}", name),
                                       .dimensions = {{"name", ArgValue::String(id)}}});
    return ring;
  }

  void Describe(uint32_t slice, JobId job) {
    if (job.first == kNoContext)
      return tracks_.AddArg(slice, "gpu sched job", ArgValue::Uint(job.second));
    tracks_.AddArg(slice, "fence context", ArgValue::Uint(job.first));
    tracks_.AddArg(slice, "fence seqno", ArgValue::Uint(job.second));
  }

  void Queue(const Event& event, std::string_view ring, JobId job) {
    const uint32_t slice =
        tracks_.Mark(event, tracks_.ThreadTrack(event.utid), "drm_sched_job_queue");
    tracks_.AddArg(slice, "gpu sched ring", ArgValue::String(trace_.strings.Intern(ring)));
    Describe(slice, job);
    RingNamed(ring).origins[job] = slice;
  }

  void BeginHead(const Event& event, Ring* ring) {
    if (ring->running.empty()) return;
    ring->slice = tracks_.Begin(event, ring->track, "job");
    Describe(ring->slice, ring->running.front());
    if (const auto origin = ring->origins.extract(ring->running.front()))
      tracks_.AddFlow(origin.mapped(), ring->slice);
  }

  void Run(const Event& event, std::string_view name, JobId job, JobId fence) {
    Ring& ring = RingNamed(name);
    ring.running.push_back(job);
    jobs_by_fence_[fence] = {&ring, job};
    if (ring.running.size() == 1) BeginHead(event, &ring);
  }

  void Complete(const Event& event, JobId fence) {
    const auto found = jobs_by_fence_.extract(fence);
    if (!found) return tracks_.CountStrayEnd();
    const auto [ring, job] = found.mapped();
    // The jobs before it are done too, if their own events are missing.
    const auto done = std::ranges::find(ring->running, job);
    if (done == ring->running.end()) return;
    ring->running.erase(ring->running.begin(), done + 1);
    tracks_.EndSlice(event.ts, ring->slice);
    BeginHead(event, ring);
  }

  TraceModel& trace_;
  TrackTracker& tracks_;
  std::map<StringId, Ring> rings_;
  std::map<JobId, std::pair<Ring*, JobId>> jobs_by_fence_;
};

class FenceImporter : public Importer {
 public:
  explicit FenceImporter(ImportContext* context)
      : trace_(context->trace), tracks_(context->tracks) {
    Subscribe(context, "dma_fence_init", &FenceImporter::OnMade);
    Subscribe(context, "dma_fence_emit", &FenceImporter::OnEmitted);
    Subscribe(context, "dma_fence_signaled", &FenceImporter::OnSignaled);
  }

 private:
  struct Timeline {
    uint32_t track = kNone;
    std::deque<int64_t> pending;
    uint32_t slice = kNone;
    // Some drivers say when a fence goes to the hardware, which is a better start than its making.
    bool tells_of_emission = false;
  };

  using Handler = void (FenceImporter::*)(const Event&, Timeline*, int64_t);

  void Subscribe(ImportContext* context, const char* name, Handler handler) {
    context->On(name, {"timeline", "context", "seqno"},
                [this, handler](const Event& event, Field timeline, Field id, Field number) {
                  // The fences of an array are on no queue.
                  if (timeline.text() != "unbound")
                    (this->*handler)(event, TimelineOf(timeline.text(), id.number()),
                                     number.number());
                });
  }

  Timeline* TimelineOf(std::string_view name, int64_t id) {
    Timeline& timeline = timelines_[id];
    if (timeline.track == kNone)
      timeline.track = tracks_.SliceTrack(
          {.type = "drm_fence",
           .name = fmt::format("fence-{}-{}", name, id),
           .dimensions = {{"name", ArgValue::String(trace_.strings.Intern(name))},
                          {"context", ArgValue::Int(id)}}});
    return &timeline;
  }

  void BeginHead(const Event& event, Timeline* timeline) {
    if (timeline->pending.empty()) return;
    timeline->slice = tracks_.Begin(event, timeline->track, "fence");
    tracks_.AddArg(timeline->slice, "fence seqno", ArgValue::Uint(timeline->pending.front()));
  }

  void Add(const Event& event, Timeline* timeline, int64_t number) {
    timeline->pending.push_back(number);
    if (timeline->pending.size() == 1) BeginHead(event, timeline);
  }

  void OnMade(const Event& event, Timeline* timeline, int64_t number) {
    if (!timeline->tells_of_emission) Add(event, timeline, number);
  }

  void OnEmitted(const Event& event, Timeline* timeline, int64_t number) {
    if (!std::exchange(timeline->tells_of_emission, true) && !timeline->pending.empty()) {
      tracks_.EndSlice(event.ts, timeline->slice);
      timeline->pending.clear();
    }
    Add(event, timeline, number);
  }

  void OnSignaled(const Event& event, Timeline* timeline, int64_t number) {
    // A fence signals all before it, whose own events may be missing.
    std::deque<int64_t>& pending = timeline->pending;
    const auto later = std::ranges::find_if(pending, [&](int64_t each) { return each > number; });
    if (later == pending.begin()) return;
    pending.erase(pending.begin(), later);
    tracks_.EndSlice(event.ts, timeline->slice);
    BeginHead(event, timeline);
  }

  TraceModel& trace_;
  TrackTracker& tracks_;
  std::map<int64_t, Timeline> timelines_;
};

}  // namespace

std::unique_ptr<Importer> MakeDrmJobImporter(ImportContext* context) {
  return std::make_unique<JobImporter>(context);
}

std::unique_ptr<Importer> MakeFenceImporter(ImportContext* context) {
  return std::make_unique<FenceImporter>(context);
}

}  // namespace tracerd
