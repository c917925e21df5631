#include "analysis/live/finding_hook.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/process.h"
#include "base/strings.h"

namespace tracerd {

FindingHook::FindingHook(EventLoop* loop, std::string command,
                         std::function<void(const Status&)> on_failure, uint64_t time_limit_ms)
    : command_(std::move(command)),
      on_failure_(std::move(on_failure)),
      time_limit_ms_(time_limit_ms),
      child_signal_(Watch::Signal(loop, SIGCHLD, [this] { Reap(); })),
      deadline_(Watch::Timer(loop, [this] { EndLateCommand(); })) {
  child_signal_.Start();
}

FindingHook::~FindingHook() {
  constexpr int kPatienceMs = 3000;
  constexpr int kPauseMs = 10;
  for (int waited = 0; running_ != 0 && waited < kPatienceMs; waited += kPauseMs) {
    usleep(kPauseMs * 1000);
    Reap();
  }
  if (running_ == 0) return;
  kill(-running_, SIGKILL);
  on_failure_(Error("the watch ends, so --on-finding does not finish for {}",
                    FormatCount(waiting_.size() + 1, "finding")));
}

void FindingHook::Add(std::string json) {
  if (waiting_.size() == kMostWaiting) {
    waiting_.pop_front();
    on_failure_(Error("--on-finding is {} findings behind, and misses the oldest", kMostWaiting));
  }
  waiting_.push_back(std::move(json));
  StartNext();
}

void FindingHook::StartNext() {
  // The OOM killer passes the watch over, and the command must not inherit that.
  constexpr const char* kWrapper =
      R"({ echo 0 >/proc/self/oom_score_adj; } 2>/dev/null; exec /bin/sh -c "$0")";
  const auto start = [this]() -> Status {
    // A file, unlike a pipe, takes any length whether or not it is read.
    ASSIGN_OR_RETURN(const UniqueFd input, MakeFileInMemory(waiting_.front()));
    ASSIGN_OR_RETURN(
        running_, SpawnGroup({"/bin/sh", "-c", kWrapper, command_}, {{input.get(), STDIN_FILENO}}));
    deadline_.StartOnce(time_limit_ms_);
    return {};
  };
  for (; running_ == 0 && !waiting_.empty(); waiting_.pop_front()) {
    if (const Status started = start(); !started.ok()) on_failure_(started);
  }
}

void FindingHook::Reap() {
  int status = 0;
  if (running_ == 0 || waitpid(running_, &status, WNOHANG) == 0) return;
  // Otherwise it was late, which has been said.
  if (status != 0 && deadline_.started())
    on_failure_(Error("--on-finding {}", DescribeExit(status)));
  running_ = 0;
  deadline_.Stop();
  StartNext();
}

void FindingHook::EndLateCommand() {
  kill(-running_, SIGKILL);
  on_failure_(Error("--on-finding took more than {}, and is ended",
                    FormatDuration(time_limit_ms_ * 1'000'000)));
}

}  // namespace tracerd
