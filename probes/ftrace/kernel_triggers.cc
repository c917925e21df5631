#include "probes/ftrace/kernel_triggers.h"

#include <csignal>
#include <set>

#include "formats/lmkd_marker.h"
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
  KernelTriggers(const SourceContext& context, FtraceSource* kernel)
      : context_(context), kernel_(kernel) {}

  void Prepare(const Done& done) override { done(Arm()); }
  bool has_data() const override { return false; }

 private:
  Status Arm() {
    const std::vector<TriggerSettings>& triggers = context_.settings.triggers;
    bool can_fire = false;
    for (const TriggerSettings& trigger : triggers) {
      can_fire |= trigger.kernel_event.empty();
      if (IsForLmkd(trigger)) can_fire |= ObserveLmkd(trigger.name);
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
      for (const std::string& name : std::exchange(fired_, {})) context_.service->Fire(name);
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

  // A condition is on the fields of the kernel's event, which lmkd's kills lack.
  bool IsForLmkd(const TriggerSettings& trigger) const {
    const bool has_condition = !trigger.condition.front().empty();
    return kernel_->selection().wants_lmkd_kills && !has_condition &&
           kLowMemoryKillEvent.Matches(trigger.kernel_event);
  }

  // The shell user may see only lmkd's marker. While another tracer has the markers, there is only
  // its signal. Returns false if there is neither.
  bool ObserveLmkd(const std::string& name) {
    const auto fire = [this, &name, last = std::make_shared<uint64_t>()](uint64_t victim) {
      if (std::exchange(*last, victim) != victim) fired_.insert(name);
    };
    const bool has_markers = kernel_->recorded().contains(kMarkerEvent);
    if (has_markers) {
      kernel_->OnEach(kMarkerEvent, [fire](uint64_t, const RecordFields& fields) {
        if (const auto kill = ParseLmkdMarker(fields.Text("buf"))) fire(kill->victim);
      });
    }
    const bool has_signals = kernel_->recorded().contains(kSignalEvent);
    if (has_signals) {
      kernel_->OnEach(kSignalEvent, [this, fire](uint64_t, const RecordFields& fields) {
        if (fields.Integer("sig") != SIGKILL) return;
        const auto sender = static_cast<int32_t>(fields.Integer("common_pid"));
        // Its threads are "lmkd_reaper0" and the like.
        if (kernel_->proc().ReadTaskFile(sender, "comm").starts_with("lmkd"))
          fire(fields.Integer("pid"));
      });
    }
    return has_markers || has_signals;
  }

  const SourceContext context_;
  FtraceSource* const kernel_;
  std::set<std::string> fired_;
};

}  // namespace

std::unique_ptr<DataSource> MakeKernelTriggers(const SourceContext& context, FtraceSource* kernel) {
  if (kernel == nullptr || context.settings.triggers.empty()) return nullptr;
  return std::make_unique<KernelTriggers>(context, kernel);
}

}  // namespace tracerd
