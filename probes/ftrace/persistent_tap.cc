#include "probes/ftrace/persistent_tap.h"

#include "probes/persistent/journal_markers.h"

namespace tracerd {
namespace {

class PersistentTap : public Tap {
 public:
  PersistentTap(std::shared_ptr<Instance> instance,
                std::function<void(std::shared_ptr<Instance>)> release)
      : instance_(std::move(instance)), release_(std::move(release)) {
    rings_ = std::make_unique<RingSet>(PageLayout(), RingSet::Options());
  }
  ~PersistentTap() override { release_(std::move(instance_)); }

  Status Enable(const EventName& event) override { return instance_->Enable(event); }
  void Disable(const EventName& event) override { instance_->Disable(event); }
  Result<EventName> DefineKprobe(bool on_return, const std::string& definition) override {
    return instance_->DefineKprobe(on_return, definition);
  }
  Result<EventName> DefineThrottledRss(uint64_t step) override {
    return instance_->DefineThrottledRss(step);
  }

  // Whoever undoes the recording writes the last marker, so that its end is not taken for a crash.
  // That needs the ring on.
  Status SetTracing(bool is_on) override {
    if (!is_on) return {};
    RETURN_IF_ERROR(instance_->SetTracing(true));
    const std::string boot_id = Procfs().BootId();
    return instance_->AddLine(kRawMarkerFile, StartMarker(boot_id), StopMarker(boot_id));
  }

  void Subscribe(RingSubscriber*, uint32_t) override {}
  void Unsubscribe(RingSubscriber*) override {}
  std::optional<RingStats> ReadStats(uint32_t) const override { return std::nullopt; }
  std::string clock() const override { return instance_->clock(); }
  bool is_top_level() const override { return false; }
  bool may_gain_users() const override { return false; }

 private:
  std::shared_ptr<Instance> instance_;
  const std::function<void(std::shared_ptr<Instance>)> release_;
};

}  // namespace

std::shared_ptr<Tap> MakePersistentTap(std::shared_ptr<Instance> instance,
                                       std::function<void(std::shared_ptr<Instance>)> release) {
  return std::make_shared<PersistentTap>(std::move(instance), std::move(release));
}

}  // namespace tracerd
