// The service's Unix socket, from both sides.

#ifndef TRACERD_DAEMON_SERVICE_CONTROL_SOCKET_H_
#define TRACERD_DAEMON_SERVICE_CONTROL_SOCKET_H_

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

inline constexpr const char* kDefaultSocket = "/run/tracerd/control";

Result<UniqueFd> ConnectToService(const std::string& path);

// Admits root, the service's own user and one group. It removes the socket when it is destroyed.
class Listener {
 public:
  using OnClient = std::function<void(UniqueFd socket, uid_t uid)>;

  // `group` is a name, a number or empty.
  static Result<std::unique_ptr<Listener>> Open(EventLoop* loop, const std::string& path,
                                                const std::string& group, OnClient on_client);
  ~Listener();

 private:
  void AcceptOne();
  bool Admits(int socket, uid_t* uid) const;

  EventLoop* loop_ = nullptr;
  std::string path_;
  std::optional<gid_t> group_;
  OnClient on_client_;
  UniqueFd socket_;
  Watch readable_;
  Watch pause_;
};

// Tells systemd, if it is listening, that the service is ready.
void NotifyReady();

}  // namespace tracerd

#endif  // TRACERD_DAEMON_SERVICE_CONTROL_SOCKET_H_
