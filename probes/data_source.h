// What a recording asks of each thing that it records.
//
// All calls come on the probes' one loop, which also drains the kernel's rings for every recording.
// So none may wait for another process. A source hands what can wait or take long to a Worker, and
// calls `done` on the loop when it has finished, at once or later. Sources are asked one after the
// other, in the order of the list in sources.cc.

#ifndef TRACERD_PROBES_DATA_SOURCE_H_
#define TRACERD_PROBES_DATA_SOURCE_H_

#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "base/status.h"
#include "config/settings.h"
#include "probes/lull.h"
#include "probes/procfs/procfs.h"
#include "probes/service_link.h"
#include "transport/packet_sink.h"

namespace tracerd {

// The recording that a source belongs to. What it points to outlives the sources. All else that a
// source needs, other sources included, is a parameter of its factory.
struct SourceContext {
  EventLoop* loop;
  const RecordingSettings& settings;
  PacketSink* sink;
  ServiceLink* service;
  Lull* lull;
};

class DataSource {
 public:
  // An error ends the recording before it has begun.
  using Done = std::function<void(Status)>;

  // It can come at any moment, even while `done` is awaited, and must undo what was set up.
  virtual ~DataSource() = default;

  // Sets up, and records nothing yet. Only this call has no deadline.
  virtual void Prepare(const Done& done) { done({}); }
  // When all are done, the user is told that the recording runs.
  virtual void Start(const Done& done) { done({}); }
  // Writes how things are now, and forgets what has gone. It comes after the start, and before each
  // flush and the stop, so that a file which begins or ends there is up to date.
  virtual void DescribePresent(const Callback& done) { done(); }
  // Writes all that has happened so far.
  virtual void Flush(const Callback& done) { done(); }
  // The same, for the last time.
  virtual void Stop(const Callback& done) { Flush(done); }

  // These two are for a source whose data goes on coming while another is slow to answer. They come
  // out of turn, after the start. The first precedes a flush: it writes what is at hand.
  virtual void HandOver() {}
  // A stop is under way, and later data would only push the wanted data out of a ring.
  virtual void StopCollecting() {}

  // False if the source alone would make a recording of nothing.
  virtual bool has_data() const { return true; }
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_DATA_SOURCE_H_
