// Runs the command of --on-finding, for one finding at a time, and never waits for it.

#ifndef TRACERD_ANALYSIS_LIVE_FINDING_HOOK_H_
#define TRACERD_ANALYSIS_LIVE_FINDING_HOOK_H_

#include <sys/types.h>

#include <deque>
#include <functional>
#include <string>

#include "base/event_loop.h"
#include "base/status.h"

namespace tracerd {

class FindingHook {
 public:
  static constexpr uint64_t kTimeLimitMs = 60'000;
  static constexpr size_t kMostWaiting = 100;

  FindingHook(EventLoop* loop, std::string command, std::function<void(const Status&)> on_failure,
              uint64_t time_limit_ms = kTimeLimitMs);
  FindingHook(const FindingHook&) = delete;
  FindingHook& operator=(const FindingHook&) = delete;
  // Gives those that are left a few seconds, in all.
  ~FindingHook();

  // The command gets it on its standard input.
  void Add(std::string json);

 private:
  void StartNext();
  void Reap();
  void EndLateCommand();

  const std::string command_;
  const std::function<void(const Status&)> on_failure_;
  const uint64_t time_limit_ms_;
  std::deque<std::string> waiting_;
  // Zero while none runs.
  pid_t running_ = 0;
  Watch child_signal_;
  Watch deadline_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_FINDING_HOOK_H_
