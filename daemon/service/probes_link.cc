#include "daemon/service/probes_link.h"

#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "base/process.h"

namespace tracerd {
namespace {

constexpr uint64_t kRestartPauseMs = 200;
constexpr uint64_t kTimeToExitMs = 10'000;
constexpr uint32_t kMaxMotionlessSeconds = 10;
// Each wakes two processes, which is much of what an idle recording costs.
constexpr uint32_t kSecondsBetweenPings = 4;
// Switching on thousands of events keeps a slow machine busy for long.
constexpr uint32_t kMaxSilentSeconds = 60;

uint64_t CpuTimeOf(pid_t pid) {
  clockid_t clock{};
  return pid != 0 && clock_getcpuclockid(pid, &clock) == 0 ? ClockNanos(clock) : 0;
}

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
      restart_timer_(Watch::Timer(loop, [this] { Restart(); })),
      health_timer_(Watch::Timer(loop, [this] { CheckHealth(); })) {}

ProbesLink::~ProbesLink() {
  // A new one undoes what a dead one has left.
  if (!EndsCleanly() && Start().ok()) EndsCleanly();
}

bool ProbesLink::EndsCleanly() {
  channel_.reset();
  return pid_ == 0 || WaitOrKill(std::exchange(pid_, 0), kTimeToExitMs) == 0;
}

Status ProbesLink::Start() {
  ASSIGN_OR_RETURN(ProbesProcess process, launch_());
  pid_ = process.pid;
  started_at_ = BootNanos();
  silent_seconds_ = motionless_seconds_ = 0;
  const auto on_message = [this](const std::string& message) {
    silent_seconds_ = motionless_seconds_ = 0;
    control::ProbesReply reply;
    if (!reply.ParseFromString(message)) return false;
    if (!reply.has_pong()) callbacks_.on_reply(reply);
    return true;
  };
  channel_ = std::make_unique<Channel>(
      loop_, std::move(process.socket), on_message, [this](const std::string&) {
        restart_timer_.StartOnce(
            BootNanos() - started_at_ < kRestartPauseMs * kNanosPerMilli ? kRestartPauseMs : 0);
      });
  return {};
}

void ProbesLink::SetWatched(bool is_watched) {
  if (!is_watched) return health_timer_.Stop();
  if (!health_timer_.started()) health_timer_.StartInStep(1000);
}

void ProbesLink::CheckHealth() {
  const uint64_t cpu_time_before = std::exchange(cpu_time_, CpuTimeOf(pid_));
  motionless_seconds_ = cpu_time_ == cpu_time_before ? motionless_seconds_ + 1 : 0;
  ++silent_seconds_;
  if (motionless_seconds_ >= kMaxMotionlessSeconds || silent_seconds_ >= kMaxSilentSeconds)
    return Replace(fmt::format("did not answer for {} s", silent_seconds_));
  if (silent_seconds_ < kSecondsBetweenPings) return;
  control::ProbesRequest ping;
  ping.set_ping(true);
  Send(ping);
}

void ProbesLink::Replace(const std::string& how) {
  if (pid_ != 0) kill(pid_, SIGKILL);
  cause_of_death_ = how;
  restart_timer_.StartOnce(0);
}

void ProbesLink::Restart() {
  // The next one can clean up only when this one has let go of its files.
  constexpr uint64_t kTimeToDieMs = 1000;
  channel_.reset();
  std::string how = std::exchange(cause_of_death_, "");
  const std::optional<int> exit =
      pid_ == 0 ? std::nullopt : WaitOrKill(std::exchange(pid_, 0), kTimeToDieMs);
  if (how.empty()) how = exit ? DescribeExit(*exit) : "could not be started, or broke off";
  if (!Start().ok()) restart_timer_.StartOnce(kRestartPauseMs);
  callbacks_.on_death(how);
}

void ProbesLink::Send(const control::ProbesRequest& request, const std::vector<int>& descriptors) {
  if (channel_) channel_->Send(request.SerializeAsString(), descriptors);
}

}  // namespace tracerd
