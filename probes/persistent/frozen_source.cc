#include "probes/persistent/frozen_source.h"

#include "base/worker.h"
#include "probes/ftrace/ring_hub.h"
#include "probes/own_packet.h"
#include "probes/persistent/event_replay.h"
#include "probes/persistent/journal_replay.h"
#include "probes/persistent/rescued_ring.h"
#include "probes/persistent/ring_rescue.h"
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
      "the ring did not outlive the reboot. The power was off, the firmware cleared the memory, or "
      "the ring's address changed");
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
    } else if (!HasCheckpoint(ring)) {
      setup.add_warning(
          "the ring wrapped faster than names could be written into it, so some processes have "
          "none. Record fewer events, or make the ring larger");
    }
    context_.service->Remark(setup);
  }

  void TakeTurn() {
    if (!std::exchange(has_begun_, true)) {
      ReplayJournal(*loaded_.ring, context_.settings.MainBuffer(), context_.sink);
      WriteEnding();
    }
    const bool has_more = events_->ReplaySome();
    context_.service->ReportLosses();
    context_.sink->Publish();
    has_more ? next_turn_.StartOnce(0) : context_.service->OnExhausted();
  }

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
