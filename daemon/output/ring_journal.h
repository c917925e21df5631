// Takes a persistent recording's records into the kernel's ring, between the events.
//
// The ring overwrites them like any event. So each time that the busiest CPU has filled a quarter
// of its ring, the state is written again, as a *checkpoint*. The oldest that a crash leaves also
// has the names that went since the checkpoint before it, and so those of every event.

#ifndef TRACERD_DAEMON_OUTPUT_RING_JOURNAL_H_
#define TRACERD_DAEMON_OUTPUT_RING_JOURNAL_H_

#include <string>

#include "base/event_loop.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "daemon/output/record_destination.h"
#include "daemon/output/trace_state.h"
#include "probes/persistent/journal_markers.h"
#include "probes/persistent/ring_wear.h"

namespace tracerd {

class RingJournal final : public RecordDestination {
 public:
  // `instance` is the ring's directory, with its final slash. `config` is a TraceConfig.
  static Result<std::unique_ptr<RingJournal>> Open(EventLoop* loop, const std::string& instance,
                                                   std::string_view config);
  RingJournal(EventLoop* loop, const std::string& instance, UniqueFd markers);

  // Call it whenever the probes have started, since they erase the ring.
  void WriteCheckpoint();

  void Accept(const Record& record) override;
  void EndBatch() override;
  void AcceptOwnState(const WireWriter& fields) override;
  void CountLoss(uint32_t cause, uint32_t cpu, LossCount count) override;
  void OnProbesReplaced() override;
  uint64_t events() const override { return wear_.CountEvents(); }
  uint64_t bytes() const override { return wear_.CountBytes(); }
  LossTally Losses() const override { return losses_; }

 private:
  persistent::JournalEntry MakeCheckpoint(bool is_brief) const;
  void Write(const std::vector<std::string>& markers) const;

  const UniqueFd markers_;
  JournalEncoder encoder_;
  RingWear wear_;
  TraceState state_;
  Position next_position_ = 0;
  Position last_checkpoint_ = 0;
  persistent::JournalEntry batch_;
  LossTally losses_;
  Watch wear_timer_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_RING_JOURNAL_H_
