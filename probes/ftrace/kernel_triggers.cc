#include "probes/ftrace/kernel_triggers.h"

#include <set>

#include "probes/ftrace/ftrace_source.h"
#include "probes/ftrace/record_conditions.h"

namespace tracerd {
namespace {

bool StandsFor(const EventName& recorded, const std::string& pattern) {
  return recorded.Matches(pattern) ||
         (recorded == kThrottledRssEvent && kRssEvent.Matches(pattern));
}

class KernelTriggers : public DataSource {
 public:
  explicit KernelTriggers(SourceContext* context)
      : context_(context), kernel_(context->kernel_events) {}

  void Prepare(const Done& done) override { done(Arm()); }
  bool has_data() const override { return false; }

 private:
  Status Arm() {
    const std::vector<TriggerSettings>& triggers = context_->settings.triggers;
    bool can_fire = false;
    for (const TriggerSettings& trigger : triggers) {
      can_fire |= trigger.kernel_event.empty();
      for (const auto& [event, plan] : kernel_->recorded()) {
        if (!StandsFor(event, trigger.kernel_event)) continue;
        RETURN_IF_ERROR(Observe(trigger, plan->format));
        can_fire = true;
      }
    }
    // With no event at all, the source of the events has the fuller explanation.
    if (!can_fire && !kernel_->recorded().empty())
      return Error("no trigger can fire: {} is not available on this kernel",
                   triggers[0].kernel_event);
    kernel_->AfterEachDrain([this](uint64_t) {
      for (const std::string& name : std::exchange(fired_, {})) context_->fire(name);
    });
    return {};
  }

  Status Observe(const TriggerSettings& trigger, const EventFormat& format) {
    ASSIGN_OR_RETURN(const RecordTest test, CompileCondition(trigger.condition, format));
    kernel_->Observe(
        format.id, [this, test, &name = trigger.name](uint32_t, uint64_t, std::string_view record) {
          if (test(record)) fired_.insert(name);
          return true;
        });
    return {};
  }

  SourceContext* const context_;
  FtraceSource* const kernel_;
  std::set<std::string> fired_;
};

}  // namespace

std::unique_ptr<DataSource> MakeKernelTriggers(SourceContext* context) {
  if (context->kernel_events == nullptr || context->settings.triggers.empty()) return nullptr;
  return std::make_unique<KernelTriggers>(context);
}

}  // namespace tracerd
