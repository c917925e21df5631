#include "daemon/service/probes_link.h"

#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "base/process.h"

namespace tracerd {
namespace {

constexpr uint64_t kRestartPauseMs = 200;

}  // namespace

ProbesLink::ProbesLink(EventLoop* loop, std::string tracefs_directory, Callbacks callbacks)
    : loop_(loop),
      tracefs_directory_(std::move(tracefs_directory)),
      callbacks_(std::move(callbacks)),
      restart_timer_(Watch::Timer(loop, [this] { Restart(); })) {}

ProbesLink::~ProbesLink() {
  channel_.reset();
  if (pid_ != 0) WaitFor(pid_);
}

Status ProbesLink::Start() {
  ASSIGN_OR_RETURN(SocketPair sockets, MakeSocketPair());
  // Standard output can be the trace.
  ASSIGN_OR_RETURN(pid_, Spawn({"tracerd", "probes", tracefs_directory_},
                               {{STDERR_FILENO, STDOUT_FILENO}, {sockets.far.get(), kProbesSocket}},
                               "/proc/self/exe"));
  started_at_ = BootNanos();
  const auto on_message = [this](const std::string& message) {
    control::ProbesReply reply;
    if (!reply.ParseFromString(message)) return false;
    callbacks_.on_reply(reply);
    return true;
  };
  channel_ = std::make_unique<Channel>(
      loop_, std::move(sockets.near), on_message, [this](const std::string&) {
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
