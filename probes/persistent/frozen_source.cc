#include "probes/persistent/frozen_source.h"

#include "base/clock.h"
#include "base/worker.h"
#include "probes/ftrace/ring_hub.h"
#include "probes/memory_notes.h"
#include "probes/own_packet.h"
#include "probes/persistent/event_replay.h"
#include "probes/persistent/journal_replay.h"
#include "probes/persistent/rescued_ring.h"
#include "probes/persistent/ring_rescue.h"
#include "probes/persistent/ring_store.h"
#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

struct LoadedRing {
  std::shared_ptr<Tracefs> files;
  std::shared_ptr<RescuedRing> ring;
};

Status ExplainEmptyRing(const persistent::SavedBoot& boot) {
  const std::string release(Trim(Procfs().Read("/proc/sys/kernel/osrelease")));
  if (boot.kernel_release() != release)
    return Error(
        "the ring is empty. Linux {} wrote it, and a kernel discards a ring whose layout it does "
        "not know. This is Linux {}",
        boot.kernel_release(), release);
  return Error(
      "the ring did not outlive the reboot. The power was off, the firmware or kdump's kernel "
      "cleared it, or its address or the number of CPUs changed");
}

Status CheckReadable(const RescuedRing& ring, const FrozenSettings& settings) {
  if (ring.is_empty()) return ExplainEmptyRing(ring.boot());
  if (!ring.boot().boot_id().empty()) return {};
  if (!ring.FitsItsFormats())
    return Error(
        "the ring's events do not fit this boot's formats, and tracerd has saved none for it. "
        "Another kernel wrote it, or modules that are not loaded now");
  return settings.needs_saved_formats ? ExplainMissingFormats() : Status();
}

Result<LoadedRing> LoadLastRing(const std::string& tracefs_root, const FrozenSettings& settings) {
  ASSIGN_OR_RETURN(std::unique_ptr<Tracefs> files, OpenTracefs(tracefs_root));
  if (files->is_live()) {
    ASSIGN_OR_RETURN(
        const std::string directory,
        FindLastRing(files.get(), settings.instance,
                     settings.needs_saved_formats ? WhoseRing::kOwn : WhoseRing::kAnyones));
    ASSIGN_OR_RETURN(files, OpenTracefs(directory));
  }
  ASSIGN_OR_RETURN(const persistent::SavedBoot boot, ReadSavedBoot(files->root()));
  if (settings.only_if_crashed && !boot.has_crashed())
    return Error("the last ring has no crash in it");
  ASSIGN_OR_RETURN(std::unique_ptr<RescuedRing> ring, RescuedRing::Load(files->root()));
  RETURN_IF_ERROR(CheckReadable(*ring, settings));
  return LoadedRing{std::move(files), std::move(ring)};
}

std::string DescribeEnding(const RingEnding& ending) {
  namespace kind = fields::BootEnd::Kind;
  if (ending.kind == kind::kPanic) return "the kernel panicked: " + ending.message;
  if (ending.kind == kind::kSilence) return "the machine went down with no panic and no shutdown";
  if (ending.kind == kind::kShutdown) return "the machine was shut down. That was no crash";
  return "the recording was stopped before the reboot. It has no crash in it";
}

// Empty if the journal goes on until the events begin.
std::string DescribeMissingNames(const RescuedRing& ring) {
  // It gets a reading of meminfo several times a second.
  constexpr uint64_t kLongestPause = 2 * kNanosPerSecond;
  if (ring.boot().boot_id().empty()) return "";
  if (!HasCheckpoint(ring))
    return "the ring wrapped faster than names could be written into it, so some processes have "
           "none";
  const uint64_t last_time = ring.journal().back().time();
  if (last_time + kLongestPause >= ring.start_time()) return "";
  return fmt::format(
      "tracerd itself stopped {} before the trace's start. Names and sizes are of that time, and "
      "some of their processes may have ended",
      FormatDuration(ring.start_time() - last_time));
}

class FrozenSource : public DataSource {
 public:
  FrozenSource(const SourceContext& context, std::string tracefs_root)
      : context_(context), tracefs_root_(std::move(tracefs_root)), worker_(context.loop) {}

  void Prepare(const Done& done) override {
    worker_.Run([root = tracefs_root_,
                 settings = *context_.settings.frozen] { return LoadLastRing(root, settings); },
                [this, done](Result<LoadedRing> loaded) {
                  if (!loaded.ok()) return done(loaded.status());
                  loaded_ = *std::move(loaded);
                  events_.emplace(context_, *loaded_.ring, loaded_.files.get());
                  Announce();
                  events_->WhenReady([done] { done({}); });
                });
  }

  void Start(const Done& done) override {
    context_.sink->WaitWithoutLimit();
    // The service holds only so much of what comes before the start.
    next_turn_.StartOnce(0);
    done({});
  }

  // A trace that was cut short would lack the crash, and pass for a whole one.
  void Stop(const Callback& done) override {
    next_turn_.Stop();
    while (ReplaySome()) {
    }
    done();
  }

 private:
  void Announce() const {
    const RescuedRing& ring = *loaded_.ring;
    control::Setup setup;
    setup.set_is_replay(true);
    setup.set_enabled_events(events_->CountKinds());
    if (ring.ending().kind != 0) setup.add_note(DescribeEnding(ring.ending()));
    if (ring.boot().boot_id().empty()) {
      setup.add_warning(
          "nothing was saved for this ring. It is read with this boot's formats, and has no "
          "symbols, command lines or dates");
    } else if (const std::string gap = DescribeMissingNames(ring); !gap.empty()) {
      setup.add_warning(gap);
    }
    context_.service->Remark(setup);
  }

  // Returns false when all is written.
  bool ReplaySome() {
    if (!std::exchange(has_begun_, true)) {
      ReplayJournal(*loaded_.ring, context_.settings.MainBuffer(), context_.sink);
      if (const std::string gap = DescribeMissingNames(*loaded_.ring); !gap.empty())
        MemoryNotes(context_.sink).Add("Before the reboot, " + gap + ".");
      WriteEnding();
    }
    const bool has_more = events_->ReplaySome();
    context_.service->ReportLosses();
    context_.sink->Publish();
    return has_more;
  }

  void TakeTurn() { ReplaySome() ? next_turn_.StartOnce(0) : context_.service->OnExhausted(); }

  void WriteEnding() const {
    const RingEnding& ending = loaded_.ring->ending();
    if (ending.kind == 0) return;
    WireWriter end;
    end.Integer(fields::BootEnd::kKind, ending.kind);
    end.Integer(fields::BootEnd::kTs, ending.time);
    if (!ending.message.empty()) end.Bytes(fields::BootEnd::kMessage, ending.message);
    context_.sink->WritePermanentState(
        OwnPacket(std::nullopt, fields::TracerdPacket::kBootEnd, end));
    context_.sink->MarkTime(ending.time);
  }

  const SourceContext context_;
  const std::string tracefs_root_;
  LoadedRing loaded_;
  std::optional<EventReplay> events_;
  bool has_begun_ = false;
  Worker worker_;
  Watch next_turn_ = Watch::Timer(context_.loop, [this] { TakeTurn(); });
};

}  // namespace

std::unique_ptr<DataSource> MakeFrozenSource(const SourceContext& context, RingHub* hub) {
  return std::make_unique<FrozenSource>(context, hub->tracefs().root());
}

}  // namespace tracerd
