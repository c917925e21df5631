// The Mali GPU driver's kernel command queues and interrupts.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

class MaliImporter : public Importer {
 public:
  explicit MaliImporter(ImportContext* context) : tracks_(context->tracks) {
    for (const char* name : {"mali_KCPU_CQS_SET", "mali_KCPU_FENCE_SIGNAL"}) {
      context->On(name, {"kctx_tgid", "kctx_id", "id"},
                  [this, name](const Event& event, Field pid, Field owner, Field queue) {
                    tracks_.Mark(
                        event,
                        QueueTrack(event, {pid.number(), owner.number(), queue.number(), name}),
                        name);
                  });
    }
    for (const char* name : {"mali_KCPU_CQS_WAIT", "mali_KCPU_FENCE_WAIT"}) {
      for (const bool starts : {true, false}) {
        context->On(fmt::format("{}_{}", name, starts ? "START" : "END"),
                    {"kctx_tgid", "kctx_id", "id", "info_val1", "info_val2"},
                    [=, this](const Event& event, Field pid, Field owner, Field queue, Field first,
                              Field second) {
                      const WaitKey key{pid.number(), owner.number(), queue.number(), name};
                      const Subject subject{first.number(), second.number()};
                      starts ? StartWait(event, key, subject) : EndWait(event, key, subject);
                    });
      }
    }
    context->On("mali_CSF_INTERRUPT_START", {"info_val"}, [this](const Event& event, Field) {
      // Interrupts don't nest, so one that is still open has lost its end.
      tracks_.Abandon(InterruptTrack(event));
      tracks_.Begin(event, InterruptTrack(event), "mali_CSF_INTERRUPT");
    });
    context->On("mali_CSF_INTERRUPT_END", {"info_val"}, [this](const Event& event, Field) {
      tracks_.End(event.ts, InterruptTrack(event));
    });
  }

 private:
  // The context's process and ID, the queue, and the kind of wait.
  using WaitKey = std::tuple<int64_t, int64_t, int64_t, std::string_view>;
  using Subject = std::pair<int64_t, int64_t>;

  struct Wait {
    uint32_t slice;
    Subject subject;
  };

  uint32_t QueueTrack(const Event& event, const WaitKey& key) {
    const auto& [pid, owner, queue, name] = key;
    return tracks_.SliceTrack("mali_kcpu_queue",
                              fmt::format("Mali KCPU {}_{} queue {}", pid, owner, queue),
                              Owner::Thread(event.utid));
  }

  uint32_t InterruptTrack(const Event& event) {
    return tracks_.SliceTrack("cpu_mali_irq", fmt::format("Mali Irq Cpu {}", event.cpu),
                              Owner::Cpu(event.cpu));
  }

  void StartWait(const Event& event, const WaitKey& key, Subject subject) {
    const uint32_t slice =
        tracks_.Begin(event, QueueTrack(event, key), std::get<std::string_view>(key));
    if (slice != kNone) waits_[key].push_back({slice, subject});
  }

  // Another thread can end a wait. A fence's two events name the same fence; a CQS wait's don't.
  void EndWait(const Event& event, const WaitKey& key, Subject subject) {
    std::vector<Wait>& open = waits_[key];
    if (open.empty()) return tracks_.CountStrayEnd();
    auto wait = std::ranges::find(open, subject, &Wait::subject);
    if (wait == open.end() || std::get<std::string_view>(key) == "mali_KCPU_CQS_WAIT")
      wait = open.end() - 1;
    tracks_.EndSlice(event.ts, wait->slice);
    open.erase(wait);
  }

  TrackTracker& tracks_;
  std::map<WaitKey, std::vector<Wait>> waits_;
};

}  // namespace

std::unique_ptr<Importer> MakeMaliImporter(ImportContext* context) {
  return std::make_unique<MaliImporter>(context);
}

}  // namespace tracerd
