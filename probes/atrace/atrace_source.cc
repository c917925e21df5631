// A device has one set of tags, and `atrace` replaces it whole. So they are set only while no other
// tracer is at work, and set again when one has ended, since it clears them.

#include "probes/atrace/atrace_source.h"

#include <algorithm>

#include "base/lifetime.h"
#include "config/categories.h"
#include "probes/atrace/atrace.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/ftrace/tracefs/other_tracers.h"
#include "probes/ftrace/tracefs/undo_log.h"

namespace tracerd {
namespace {

class AtraceSource : public DataSource {
 public:
  AtraceSource(const SourceContext& context, Atrace* atrace, FtraceSource* kernel)
      : context_(context), atrace_(atrace), kernel_(kernel) {}
  ~AtraceSource() override { GiveUpTags(); }

  void Start(const Done& done) override {
    kernel_->AfterEachDrain([this](uint64_t) {
      if (!has_stopped_) Follow([] {});
    });
    Follow([done] { done({}); });
  }

  void Stop(const Callback& done) override {
    has_stopped_ = true;
    if (!GiveUpTags()) return done();
    atrace_->WhenDone(lifetime_.Guard(done));
  }

 private:
  void Follow(const Callback& then) {
    const bool is_anothers = kernel_->IsAnotherTracerAtWork();
    const bool was_taken_over = kernel_->takeovers() != takeovers_;
    takeovers_ = kernel_->takeovers();
    if (is_anothers || was_taken_over) {
      atrace_->Forget(this);
      has_tags_ = false;
    }
    if (is_anothers && takeovers_ == 0) WarnOfOtherTags();
    if (is_anothers || has_tags_ || has_failed_) return then();

    has_tags_ = true;
    if (!undo_log_) {
      undo_log_ = std::make_unique<UndoLog>(kernel_->tracefs(), "");
      undo_log_->Add({UndoStep::Action::kClearAtraceTags});
    }
    atrace_->Add(this, *context_.settings.ftrace,
                 lifetime_.Guard([this, then](const Status& status) {
                   if (!status.ok()) OnFailure(status);
                   then();
                 }));
  }

  // Returns whether the device is being told.
  bool GiveUpTags() {
    const std::unique_ptr<UndoLog> log = std::move(undo_log_);
    if (!log) return false;
    atrace_->Forget(this);
    // The other tracer clears them only if it has set some itself.
    if (kernel_->IsAnotherTracerAtWork() && !AreRingsShrunk(kernel_->tracefs())) {
      log->Abandon();
      return false;
    }
    atrace_->Update();
    return true;
  }

  void OnFailure(const Status& status) {
    has_failed_ = true;
    has_tags_ = false;
    undo_log_.reset();
    context_.service->Note("app markers are off: " + status.message());
  }

  // Where markers are copied to an instance, they go on coming, but not those that were asked for.
  void WarnOfOtherTags() {
    if (std::exchange(has_warned_, true)) return;
    context_.service->Warn(
        "while another tracer runs, apps write only the markers that it asks for");
  }

  const SourceContext context_;
  Atrace* const atrace_;
  FtraceSource* const kernel_;
  // From when the tags are first set.
  std::unique_ptr<UndoLog> undo_log_;
  int takeovers_ = 0;
  bool has_tags_ = false;
  bool has_failed_ = false;
  bool has_warned_ = false;
  bool has_stopped_ = false;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<DataSource> MakeAtraceSource(const SourceContext& context, Atrace* atrace,
                                             FtraceSource* kernel) {
  if (kernel == nullptr || !kernel->tracefs().is_android()) return nullptr;
  const FtraceSettings& settings = *context.settings.ftrace;
  const bool wants_tags =
      !settings.apps.empty() || std::ranges::any_of(settings.categories, SwitchesOnAppMarkers);
  if (!wants_tags || !kernel->recorded().contains(kMarkerEvent)) return nullptr;
  return std::make_unique<AtraceSource>(context, atrace, kernel);
}

}  // namespace tracerd
