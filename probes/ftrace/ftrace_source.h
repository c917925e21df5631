#ifndef TRACERD_PROBES_FTRACE_FTRACE_SOURCE_H_
#define TRACERD_PROBES_FTRACE_FTRACE_SOURCE_H_

#include <functional>
#include <list>
#include <map>
#include <memory>

#include "probes/ftrace/subscription.h"
#include "probes/ftrace/tracefs/event_selection.h"

namespace tracerd {

// The kernel events of one recording. Between Open and Start, others can listen in on events.
class FtraceSource {
 public:
  // Enables what the settings ask for, as far as it can.
  static Result<std::unique_ptr<FtraceSource>> Open(RingHub* hub, PacketSink* sink,
                                                    const RecordingSettings& settings,
                                                    bool has_atrace);

  FtraceSource(RingHub* hub, PacketSink* sink, const RecordingSettings& settings);

  // Enables an event without recording it.
  Result<EventFormat> Listen(const EventName& event);
  Result<EventFormat> ListenToKprobe(bool on_return, const std::string& definition);
  // Records an event that the caller makes itself, with Inject.
  Status Declare(const EventName& event, const std::string& format_text, uint32_t long_size);

  void Observe(uint32_t event_id, Transcoder::Observer observer) {
    transcoder_.Observe(event_id, std::move(observer));
  }
  // Runs when no bundle is open. All that happened before the given time has been observed.
  void AfterEachDrain(Subscription::OnDrain callback) {
    after_drain_.push_back(std::move(callback));
  }
  // Only from such a callback.
  void Inject(uint32_t cpu, uint64_t timestamp, std::string_view record);

  Status Start();
  // Returns how many pages it read.
  size_t Drain();
  void Flush();
  void Stop();

  const std::map<EventName, const EventPlan*>& recorded() const { return recorded_; }
  EventSelection& selection() { return selection_; }
  const Tracefs& tracefs() const { return hub_->tracefs(); }
  uint32_t long_size() const { return long_size_; }
  uint64_t ToBootTime(uint64_t record_time) const {
    return record_time + subscriptions_.front().clock_offset();
  }

 private:
  Subscription& Subscribe(std::shared_ptr<Tap> tap);
  Status Record(const EventName& event);
  Status RecordFrom(Subscription* from, const EventName& kernel_event, const EventName& event);
  void AddPlan(EventPlan plan, std::string_view format_text, uint32_t long_size);
  void OnDrained(uint64_t start_time);
  void WriteStats(uint32_t phase);

  RingHub* const hub_;
  PacketSink* const sink_;
  const FtraceSettings settings_;
  const std::shared_ptr<KernelSymbols> symbols_;
  SymbolInterner interner_;
  Transcoder transcoder_;
  EventSelection selection_;
  uint32_t long_size_ = 8;
  std::map<EventName, const EventPlan*> recorded_;
  std::vector<Subscription::OnDrain> after_drain_;
  std::map<uint32_t, CpuStream> injected_;
  // The first has the kernel events. A second brings markers from the top level.
  std::list<Subscription> subscriptions_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_FTRACE_SOURCE_H_
