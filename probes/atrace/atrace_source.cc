#include "probes/atrace/atrace_source.h"

#include "base/lifetime.h"
#include "probes/atrace/atrace.h"

namespace tracerd {
namespace {

class AtraceSource : public DataSource {
 public:
  explicit AtraceSource(SourceContext* context) : context_(context) {}
  ~AtraceSource() override { context_->atrace->Remove(this); }

  void Start(const Done& done) override {
    context_->atrace->Add(this, *context_->settings.ftrace,
                          lifetime_.Guard([this, done](const Status& status) {
                            if (!status.ok())
                              context_->setup.add_note("app markers are off: " + status.message());
                            is_on_ = status.ok();
                            done({});
                          }));
  }

  void Stop(const Callback& done) override {
    if (!is_on_) return done();
    context_->atrace->Remove(this);
    context_->atrace->WhenDone(lifetime_.Guard(done));
  }

 private:
  SourceContext* const context_;
  bool is_on_ = false;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<DataSource> MakeAtraceSource(SourceContext* context) {
  const std::optional<FtraceSettings>& ftrace = context->settings.ftrace;
  const bool wants_markers = ftrace && !(ftrace->categories.empty() && ftrace->apps.empty());
  if (!wants_markers || !Atrace::IsAvailable()) return nullptr;
  return std::make_unique<AtraceSource>(context);
}

}  // namespace tracerd
