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
#include <string>

#include "base/event_loop.h"
#include "base/status.h"
#include "config/settings.h"
#include "probes/lull.h"
#include "probes/procfs/procfs.h"
#include "protos/control.pb.h"
#include "transport/packet_sink.h"

namespace tracerd {

class Atrace;
class BpfObject;
class FtraceSource;
class RingHub;
class StackSource;
class TaskNames;

// What the recordings of one probes process share. It outlives them.
struct ProbesContext {
  EventLoop* loop = nullptr;
  // Once the kernel events are prepared, it numbers tasks as they do.
  Procfs proc;
  // Null until a recording wants kernel events.
  RingHub* hub = nullptr;
  Atrace* atrace = nullptr;
};

// What the sources of one recording share. It outlives them.
struct SourceContext : ProbesContext {
  RecordingSettings settings;
  PacketSink* sink = nullptr;
  control::Origin origin;
  // Null if the recording has none. Later sources can listen in on them.
  FtraceSource* kernel_events = nullptr;
  // Set with them.
  std::string tracefs_root;
  // Another tracer has had their rings for a time.
  bool has_missed_kernel_events = false;
  // Null if the recording has none.
  TaskNames* task_names = nullptr;
  // Null if the recording wants no stacks, or can have none.
  StackSource* stacks = nullptr;
  // The BPF program that gives RSS in steps or, if one was wanted, why there is none.
  std::shared_ptr<BpfObject> rss_program;
  Status rss_program_error;
  // What the user is told when the recording has started.
  control::Setup setup;
  Lull lull;

  std::function<void(const std::string& trigger)> fire;
  // Adds to `setup`, before the start or after it.
  std::function<void(const control::Setup&)> remark;
  // Tells the service what the sink has counted.
  Callback report_losses;
  // Ends the recording, since nothing more will come.
  Callback on_exhausted;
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
