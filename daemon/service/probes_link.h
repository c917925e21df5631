#ifndef TRACERD_DAEMON_SERVICE_PROBES_LINK_H_
#define TRACERD_DAEMON_SERVICE_PROBES_LINK_H_

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>

#include "protos/control.pb.h"
#include "transport/channel.h"

namespace tracerd {

struct ProbesProcess {
  UniqueFd socket;
  // Zero if there is no child to wait for.
  pid_t pid = 0;
};
using ProbesLauncher = std::function<Result<ProbesProcess>()>;

// Runs this program again, as the probes of that tracefs.
ProbesLauncher LaunchOwnProbes(const std::string& tracefs_directory);

// The service's probes process: it starts one, and another when that dies or hangs.
class ProbesLink {
 public:
  struct Callbacks {
    std::function<void(const control::ProbesReply&)> on_reply;
    // Comes when the next one is ready for requests.
    std::function<void(const std::string& how)> on_death;
  };

  ProbesLink(EventLoop* loop, ProbesLauncher launch, Callbacks callbacks);
  // Waits until the process has restored tracefs. If it does not, another is started for that.
  ~ProbesLink();

  Status Start();
  // Lost while there is no process.
  void Send(const control::ProbesRequest& request, const std::vector<int>& descriptors = {});
  // While it is watched, it is asked for a sign of life each second.
  void SetWatched(bool is_watched);
  // Kills it. `how` is for on_death.
  void Replace(const std::string& how);
  pid_t pid() const { return pid_; }

 private:
  void CheckHealth();
  void Restart();
  bool EndsCleanly();

  EventLoop* const loop_;
  const ProbesLauncher launch_;
  const Callbacks callbacks_;
  std::unique_ptr<Channel> channel_;
  pid_t pid_ = 0;
  uint64_t started_at_ = 0;
  // Since its last message, and since then or the last time that it used any CPU time.
  uint32_t silent_seconds_ = 0;
  uint32_t motionless_seconds_ = 0;
  uint64_t cpu_time_ = 0;
  // Set if this has killed it.
  std::string cause_of_death_;
  Watch restart_timer_;
  Watch health_timer_;
};

// Where the probes process finds its end of the control connection.
inline constexpr int kProbesSocket = 3;

}  // namespace tracerd

#endif  // TRACERD_DAEMON_SERVICE_PROBES_LINK_H_
