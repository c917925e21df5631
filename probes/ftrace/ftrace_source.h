#ifndef TRACERD_PROBES_FTRACE_FTRACE_SOURCE_H_
#define TRACERD_PROBES_FTRACE_FTRACE_SOURCE_H_

#include <functional>
#include <list>
#include <map>
#include <memory>

#include "base/lifetime.h"
#include "probes/data_source.h"
#include "probes/ftrace/ring_hub.h"
#include "probes/ftrace/subscription.h"

namespace tracerd {

// The kernel events of one recording. Between Prepare and Start, other sources can listen in on
// events, and add their own.
class FtraceSource : public DataSource {
 public:
  using OnDrain = std::function<void(uint64_t time)>;
  // The time of the last OnDrain.
  static constexpr uint64_t kEndOfTime = UINT64_MAX;

  // `rss_program` tells whether a BPF program gives RSS in steps, or why none does.
  FtraceSource(const SourceContext& context, RingHub* hub, const Status& rss_program);

  // Enables what the settings ask for, as far as it can.
  void Prepare(const Done& done) override;
  void Start(const Done& done) override;
  void Flush(const Callback& done) override;
  void Stop(const Callback& done) override;
  void HandOver() override { Drain(); }
  void StopCollecting() override;
  bool has_data() const override { return !recorded_.empty() || !selection_.unavailable.empty(); }

  // Enables an event without recording it.
  Result<EventFormat> Listen(const EventName& event);
  Result<EventFormat> ListenToKprobe(bool on_return, const std::string& definition);
  // Listens, and tells of each record with its time on the boot clock. A bundle may be open then.
  // Nothing comes of an event that the kernel lacks.
  void OnEach(const EventName& event,
              const std::function<void(uint64_t time, const RecordFields&)>& callback);
  // Records an event that the caller makes itself, with Inject.
  Status Declare(const EventName& event, const std::string& format_text, uint32_t long_size);
  // The same for a kernel event that is not recorded, and of which the caller has some records.
  // Returns the ID to give them.
  Result<uint16_t> DeclareCopy(const EventName& event);
  // Whether its records come from Inject.
  static bool IsMade(const EventPlan& plan) { return plan.format.id >= kFirstMadeId; }

  void Observe(uint32_t event_id, Transcoder::Observer observer) {
    transcoder_.Observe(event_id, std::move(observer));
  }
  // Runs when no bundle is open. All that happened before the given time, on the records' clock,
  // has been observed.
  void AfterEachDrain(OnDrain callback) { after_drain_.push_back(std::move(callback)); }
  // Only from such a callback.
  void Inject(uint32_t cpu, uint64_t timestamp, std::string_view record);
  void Drain();

  // Whether Perfetto or atrace is recording, which always takes the top level.
  bool IsAnotherTracerAtWork() const;
  // How often one has taken rings from this recording.
  int takeovers() const { return takeovers_; }
  // Whether one has had the rings with the kernel's events, and not only those with the markers.
  bool has_missed_events() const { return has_missed_events_; }

  const std::map<EventName, const EventPlan*>& recorded() const { return recorded_; }
  bool records_rss() const {
    return recorded_.contains(kRssEvent) || recorded_.contains(kThrottledRssEvent);
  }
  // The format files of those that go to the ring that outlives a crash.
  const std::map<EventName, std::string>& persistent_formats() const { return persistent_formats_; }
  EventSelection& selection() { return selection_; }
  const Tracefs& tracefs() const { return hub_->tracefs(); }
  // It numbers tasks as the events do.
  const Procfs& proc() const { return proc_; }
  // Empty unless the events are those of one cgroup.
  const std::string& traced_cgroup() const { return traced_cgroup_; }
  uint32_t long_size() const { return long_size_; }
  uint64_t ToBootTime(uint64_t record_time) const {
    return record_time + subscriptions_.front().clock_offset();
  }

 private:
  // Far above the kernel's own, since a recording that shares the rings may have any event on.
  static constexpr uint16_t kFirstMadeId = 64000;

  void OnOpen(RingHub::Opening opening);
  void WriteSubject(const RingHub::Opening& opening);
  Subscription* Subscribe(std::shared_ptr<Tap> tap);
  Status Record(const EventName& event);
  Status RecordThrottledRss(uint64_t step, const EventName& event);
  Status RecordRssWithoutProgram();
  void TellOfRssSteps(std::string_view source, uint64_t step, std::string_view why);
  Status RecordFromOtherTap(RingHub::Opening* opening, const EventName& event);
  void FilterMarkers();
  void KeepOnlyLmkdMarkers();
  void OnTakenOver(const Subscription& subscription);
  void WarnIfSymbolsAreHidden();
  Status RecordFrom(Subscription* from, const EventName& kernel_event, const EventName& event);
  void AddPlan(EventPlan plan, std::string_view format_text, uint32_t long_size);
  void AddPersistentPlan(EventPlan plan, std::string format_text);
  void KeepPlan(EventPlan plan);
  Status Begin();
  void ReportSelection();
  void OnDrained(uint64_t time);
  void UpdateSymbols();
  void WhenSymbolsAreWritten(const Callback& then);
  void WriteStats(uint32_t phase);

  const SourceContext context_;
  RingHub* const hub_;
  const Status rss_program_;
  PacketSink* const sink_;
  const FtraceSettings& settings_;
  const std::shared_ptr<KernelSymbols> symbols_;
  SymbolInterner interner_;
  Transcoder transcoder_;
  EventSelection selection_;
  Procfs proc_;
  std::string traced_cgroup_;
  uint32_t long_size_ = 8;
  // Whether some recorded event holds such an address, which may be a module's.
  bool names_code_ = false;
  bool names_strings_ = false;
  bool has_stopped_collecting_ = false;
  int takeovers_ = 0;
  bool has_missed_events_ = false;
  std::map<EventName, const EventPlan*> recorded_;
  // With their IDs.
  std::map<EventName, uint16_t> copies_;
  std::vector<OnDrain> after_drain_;
  std::map<uint32_t, CpuStream> injected_;
  // The first has the kernel events. A second brings those that the first cannot get.
  std::list<Subscription> subscriptions_;
  // Where the recorded events go: the first, or that of the ring that outlives a crash.
  Subscription* main_ = nullptr;
  std::map<EventName, std::string> persistent_formats_;
  UniqueFd set_up_lock_;
  std::shared_ptr<RingHub::Lease> proc_lease_;
  Lifetime lifetime_;
};

std::unique_ptr<FtraceSource> MakeFtraceSource(const SourceContext& context, RingHub* hub,
                                               const Status& rss_program);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_FTRACE_SOURCE_H_
