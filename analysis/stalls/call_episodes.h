// What the events tracerd/long_call, tracerd/found_asleep and tracerd/exchange say about threads.
//
// An idle thread sleeps in the same calls as one that is held up. So a sleep is taken for a stall
// only where it can be nothing else: in a write, on a lock, or on Python's own. The others only get
// the call's name, unless they lie between a request and its reply.

#ifndef TRACERD_ANALYSIS_STALLS_CALL_EPISODES_H_
#define TRACERD_ANALYSIS_STALLS_CALL_EPISODES_H_

#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/stalls/episodes.h"
#include "analysis/stalls/event_field_reader.h"

namespace tracerd {

// Fills in each thread's `calls`, `sightings`, `kernel_work`, `replies` and `served`, and names the
// files of its `syncs`. It takes the events in their order.
class CallReader {
 public:
  CallReader(const TraceModel& trace, StringPool* details, Episodes* episodes)
      : trace_(trace), details_(*details), threads_(episodes->threads), fields_(trace) {}

  void AddCall(const EventWithId& event);
  void AddSighting(const EventWithId& event);
  void AddExchange(const EventWithId& event);
  void AddFutexResult(const EventWithId& event);
  void Finish();

 private:
  // A thread, and a place in one of its lists.
  struct Place {
    uint32_t utid = kNone;
    size_t index = 0;
  };
  // A process, and the place of a condition variable's two words in it.
  using Condition = std::pair<uint32_t, int64_t>;
  struct ConditionWaits {
    int gil_timeouts = 0;
    std::vector<Place> calls;
  };

  // These are about the event that `fields_` has selected.
  Episode EndingAt(const EventWithId& event, std::string_view field) const;
  std::string NameFile() const;
  std::string NameCall() const;
  std::string_view NameLock() const;
  void ExplainSleep(Episode* sleep);
  void ExplainBlock(Episode* block);
  void NameSync(const Episode& within, std::vector<Episode>* syncs);
  void NoteConditionWait(const EventWithId& event, const Episode& wait);
  void AddKernelWork(Episode stretch, std::vector<KernelWork>* list);

  void MarkGilWaits();

  const TraceModel& trace_;
  StringPool& details_;
  std::vector<ThreadEpisodes>& threads_;
  EventFieldReader fields_;
  std::map<Condition, ConditionWaits> conditions_;
  // By utid: a wait as long as the GIL's timeout, whose call has not returned yet.
  std::unordered_map<uint32_t, ConditionWaits*> possible_timeouts_;
  // By connection: in its client's `replies`, and in its server's `served`.
  std::map<std::string, std::pair<Place, Place>> last_exchanges_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_STALLS_CALL_EPISODES_H_
