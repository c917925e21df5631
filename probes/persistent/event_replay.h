#ifndef TRACERD_PROBES_PERSISTENT_EVENT_REPLAY_H_
#define TRACERD_PROBES_PERSISTENT_EVENT_REPLAY_H_

#include <deque>
#include <map>
#include <span>

#include "probes/data_source.h"
#include "probes/ftrace/encode/transcoder.h"
#include "probes/persistent/rescued_ring.h"

namespace tracerd {

// Turns a rescued ring's records into events, with the symbols that were saved for it.
class EventReplay {
 public:
  // The ring and its directory's `files` must outlive it.
  EventReplay(const SourceContext& context, const RescuedRing& ring, const Tracefs* files);

  void WhenReady(const Callback& then) { symbols_.WhenRead(then); }
  size_t CountKinds() const { return kinds_.size(); }
  // Returns false when all are written.
  bool ReplaySome();

 private:
  // Some of one CPU's records.
  struct Turn {
    uint32_t cpu;
    std::span<const RescuedRecord> records;
    bool knows_modules;
  };

  void PlanTurns();
  void Begin();

  const RescuedRing& ring_;
  PacketSink* const sink_;
  KernelSymbols symbols_;
  SymbolInterner interner_;
  Transcoder transcoder_;
  std::vector<const RescuedEvent*> kinds_;
  std::map<uint32_t, CpuStream> streams_;
  std::deque<Turn> turns_;
  bool has_begun_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_PERSISTENT_EVENT_REPLAY_H_
