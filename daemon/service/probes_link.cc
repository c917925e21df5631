#include "daemon/service/probes_link.h"

#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "base/process.h"

namespace tracerd {
namespace {

constexpr uint64_t kRestartPauseMs = 200;

}  // namespace

ProbesLauncher LaunchOwnProbes(const std::string& tracefs_directory) {
  return [tracefs_directory]() -> Result<ProbesProcess> {
    ASSIGN_OR_RETURN(SocketPair sockets, MakeSocketPair());
    // Standard output can be the trace.
    ASSIGN_OR_RETURN(const pid_t pid,
                     Spawn({"tracerd", "probes", tracefs_directory},
                           {{STDERR_FILENO, STDOUT_FILENO}, {sockets.far.get(), kProbesSocket}},
                           "/proc/self/exe"));
    return ProbesProcess{std::move(sockets.near), pid};
  };
}

ProbesLink::ProbesLink(EventLoop* loop, ProbesLauncher launch, Callbacks callbacks)
    : loop_(loop),
      launch_(std::move(launch)),
      callbacks_(std::move(callbacks)),
      restart_timer_(Watch::Timer(loop, [this] { Restart(); })) {}

ProbesLink::~ProbesLink() {
  channel_.reset();
  if (pid_ != 0) WaitFor(pid_);
}

Status ProbesLink::Start() {
  ASSIGN_OR_RETURN(ProbesProcess process, launch_());
  pid_ = process.pid;
  started_at_ = BootNanos();
  const auto on_message = [this](const std::string& message) {
    control::ProbesReply reply;
    if (!reply.ParseFromString(message)) return false;
    callbacks_.on_reply(reply);
    return true;
  };
  channel_ = std::make_unique<Channel>(
      loop_, std::move(process.socket), on_message, [this](const std::string&) {
        restart_timer_.StartOnce(
            BootNanos() - started_at_ < kRestartPauseMs * kNanosPerMilli ? kRestartPauseMs : 0);
      });
  return {};
}

void ProbesLink::Restart() {
  channel_.reset();
  const std::string how =
      pid_ == 0 ? "could not be started" : DescribeExit(WaitFor(std::exchange(pid_, 0)));
  if (!Start().ok()) restart_timer_.StartOnce(kRestartPauseMs);
  callbacks_.on_death(how);
}

void ProbesLink::Send(const control::ProbesRequest& request, const std::vector<int>& descriptors) {
  if (channel_) channel_->Send(request.SerializeAsString(), descriptors);
}

}  // namespace tracerd
