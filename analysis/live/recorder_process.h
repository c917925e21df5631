// The tracerd that is beside this program, or else on the PATH. It uses the service if it can.

#ifndef TRACERD_ANALYSIS_LIVE_RECORDER_PROCESS_H_
#define TRACERD_ANALYSIS_LIVE_RECORDER_PROCESS_H_

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

// A trace of this moment, as a file in memory.
Result<UniqueFd> RecordPresent();

// A trace of the crash that ended the last boot, as a file in memory. Empty if tracerd has none, as
// on most machines.
Result<std::optional<UniqueFd>> RecoverCrash();

// Records with config/history.pbtxt into a pipe, one short file after another. It ends when this
// process does.
class LiveRecorder {
 public:
  using OnBytes = std::function<void(std::string_view)>;

  // Its warnings and errors go to the descriptor `messages`.
  static Result<std::unique_ptr<LiveRecorder>> Start(int messages);

  LiveRecorder(pid_t pid, UniqueFd pipe) : pid_(pid), pipe_(std::move(pipe)) {}
  LiveRecorder(const LiveRecorder&) = delete;
  LiveRecorder& operator=(const LiveRecorder&) = delete;
  ~LiveRecorder();

  // It is readable when there is something for Read.
  int descriptor() const { return pipe_.get(); }
  // Hands over what has come, without waiting. It fails once the recorder has ended.
  Status Read(const OnBytes& on_bytes);
  // Asks it to end, and hands over the rest.
  void Stop(const OnBytes& on_bytes);

 private:
  // Zero once it has ended.
  pid_t pid_;
  UniqueFd pipe_;
  Status end_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_RECORDER_PROCESS_H_
