// Starts a recorder of any kind, and waits until it records.

#ifndef TRACERD_TEST_BENCH_RUNNING_RECORDER_H_
#define TRACERD_TEST_BENCH_RUNNING_RECORDER_H_

#include <functional>
#include <optional>
#include <string>

#include "test/bench/child.h"
#include "test/bench/recorders.h"

namespace tracerd {

// Where the peers and the floor record.
inline constexpr const char* kPeerInstance = "/sys/kernel/tracing/instances/benchmark";

class RunningRecorder {
 public:
  // `last_event` is the one that a peer enables last.
  RunningRecorder(Recorder::Kind kind, const std::string& command, const std::string& last_event);

  Child& child() { return *child_; }
  double start_seconds() const { return start_seconds_; }

 private:
  // Perfetto resets the top level of tracefs, so it sees the instance there.
  class PeerInstance {
   public:
    explicit PeerInstance(Recorder::Kind kind);
    ~PeerInstance();
    bool IsRecording(const std::string& event) const;

   private:
    const bool is_mounted_;
  };

  const PeerInstance instance_;
  std::optional<Child> child_;
  double start_seconds_ = 0;
};

// Throws the child's log if that takes too long.
void WaitUntil(const Child& child, const std::function<bool()>& condition);

// In kRecordedTrace, if it is in Perfetto's format.
double CountLostEvents();

}  // namespace tracerd

#endif  // TRACERD_TEST_BENCH_RUNNING_RECORDER_H_
