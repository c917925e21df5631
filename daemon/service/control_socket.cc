#include "daemon/service/control_socket.h"

#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "base/strings.h"
#include "daemon/service/connection.h"

namespace tracerd {
namespace {

struct Address {
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&local); }

  sockaddr_un local{AF_UNIX, {}};
  socklen_t size = 0;
};

Result<Address> AddressOf(const std::string& path) {
  Address address;
  if (path.size() >= sizeof(address.local.sun_path))
    return Error("the socket path {} is over the limit of {} bytes", path,
                 sizeof(address.local.sun_path) - 1);
  address.size = offsetof(sockaddr_un, sun_path) + path.copy(address.local.sun_path, path.size());
  return address;
}

Result<gid_t> FindGroup(const std::string& name) {
  if (const auto number = ParseNumber<gid_t>(name)) return *number;
  // getgrnam would load libraries, which a static binary cannot.
  const std::unique_ptr<FILE, decltype(&fclose)> groups(fopen("/etc/group", "re"), fclose);
  while (const group* entry = groups ? fgetgrent(groups.get()) : nullptr) {
    if (entry->gr_name == name) return entry->gr_gid;
  }
  return Error("/etc/group has no group \"{}\". Add it, or give a number", name);
}

}  // namespace

Result<UniqueFd> ConnectToService(const std::string& path) {
  ASSIGN_OR_RETURN(const Address address, AddressOf(path));
  UniqueFd client(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // It holds for connect, which waits if a hung service has let its queue fill.
  constexpr timeval kPatience{.tv_sec = 15};
  setsockopt(client.get(), SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof(kPatience));
  if (connect(client.get(), address.get(), address.size) == 0) return client;
  if (errno == EACCES) {
    return Status(
        fmt::format(
            "no permission to use {}. The service admits root and the members of its --group",
            path),
        EACCES);
  }
  return ErrnoError("no service answers at {} (start one with `tracerd serve`)", path);
}

Result<std::unique_ptr<Listener>> Listener::Open(EventLoop* loop, const std::string& path,
                                                 const std::string& group, OnClient on_client) {
  auto listener = std::make_unique<Listener>();
  if (!group.empty()) {
    ASSIGN_OR_RETURN(listener->group_, FindGroup(group));
  }
  ASSIGN_OR_RETURN(const Address address, AddressOf(path));
  const Result<UniqueFd> other = ConnectToService(path);
  if (other.ok()) return Error("a service is running at {} already", path);
  std::error_code ignored;
  if (other.status().error_number() == ECONNREFUSED && std::filesystem::is_socket(path, ignored))
    unlink(path.c_str());
  mkdir(std::filesystem::path(path).parent_path().c_str(), 0755);

  listener->socket_.Reset(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (bind(listener->socket_.get(), address.get(), address.size) != 0)
    return ErrnoError("cannot create the socket {}", path);
  listener->path_ = path;
  if ((listener->group_ && chown(path.c_str(), -1, *listener->group_) != 0) ||
      chmod(path.c_str(), listener->group_ ? 0660 : 0600) != 0 ||
      listen(listener->socket_.get(), SOMAXCONN) != 0) {
    return ErrnoError("cannot set up the socket {}", path);
  }
  listener->loop_ = loop;
  listener->on_client_ = std::move(on_client);
  listener->readable_ = Watch::Readable(loop, listener->socket_.get(),
                                        [self = listener.get()] { self->AcceptOne(); });
  listener->pause_ = Watch::Timer(loop, [self = listener.get()] { self->readable_.Start(); });
  listener->readable_.Start();
  return listener;
}

Listener::~Listener() {
  if (!path_.empty()) unlink(path_.c_str());
}

void Listener::AcceptOne() {
  UniqueFd client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!client.valid()) {
    // Out of descriptors, the socket stays readable.
    readable_.Stop();
    return pause_.StartOnce(100);
  }
  uid_t uid = 0;
  if (Admits(client.get(), &uid)) return on_client_(std::move(client), uid);
  Connection(loop_, std::move(client), uid, {})
      .SendError("permission denied: the service admits root and the members of its --group");
}

bool Listener::Admits(int socket, uid_t* uid) const {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  *uid = peer.uid;
  if (peer.uid == 0 || peer.uid == geteuid() || peer.gid == group_) return true;
  std::vector<gid_t> groups(NGROUPS_MAX);
  size = groups.size() * sizeof(gid_t);
  if (!group_ || getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0)
    return false;
  groups.resize(size / sizeof(gid_t));
  return std::ranges::count(groups, *group_) != 0;
}

void NotifyReady() {
  const char* path = std::getenv("NOTIFY_SOCKET");
  Result<Address> address = AddressOf(path == nullptr ? "" : path);
  if (path == nullptr || !address.ok()) return;
  if (*path == '@') address->local.sun_path[0] = '\0';
  const UniqueFd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  constexpr std::string_view kReady = "READY=1";
  sendto(sender.get(), kReady.data(), kReady.size(), MSG_NOSIGNAL, address->get(), address->size);
}

}  // namespace tracerd
