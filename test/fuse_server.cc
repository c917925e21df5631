// A FUSE file system that can hang. Every name exists in it: one with a colon is an empty file, and
// any other a directory. The kernel may cache its answers for that many seconds.
//
// While there is a file `hang` in the current directory, it takes requests and never answers them,
// which not even SIGKILL gets their senders out of. It prints a line for each. Those from outside
// its PID namespace are still answered, so that it holds up nothing else on the machine.
//
// Usage: fuse_server MOUNT_POINT SECONDS

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fuse.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace tracerd {
namespace {

class Server {
 public:
  Server(int device, uint64_t cache_seconds) : device_(device), cache_seconds_(cache_seconds) {}

  void Serve() {
    std::vector<char> buffer(1 << 20);
    while (read(device_, buffer.data(), buffer.size()) > 0) {
      std::memcpy(&request_, buffer.data(), sizeof(request_));
      if (request_.pid != 0 && access("hang", F_OK) == 0) {
        fmt::print("request {} from {}\n", request_.opcode, request_.pid);
        std::fflush(stdout);
      } else {
        Answer(buffer.data() + sizeof(request_));
      }
    }
  }

 private:
  void Answer(const char* argument) const {
    switch (request_.opcode) {
      case FUSE_INIT:
        return Reply(fuse_init_out{
            .major = FUSE_KERNEL_VERSION, .minor = FUSE_KERNEL_MINOR_VERSION, .max_write = 4096});
      case FUSE_LOOKUP:
        return Reply(fuse_entry_out{.nodeid = NodeOf(argument),
                                    .entry_valid = cache_seconds_,
                                    .attr_valid = cache_seconds_,
                                    .attr = AttributesOf(NodeOf(argument))});
      case FUSE_GETATTR:
        return Reply(
            fuse_attr_out{.attr_valid = cache_seconds_, .attr = AttributesOf(request_.nodeid)});
      case FUSE_STATFS:
        return Reply(fuse_statfs_out{.st = {.namelen = 255}});
      case FUSE_OPEN:
        return Reply(fuse_open_out{});
      case FUSE_FORGET:
      case FUSE_BATCH_FORGET:
        return;
      default:
        return Send(-ENOSYS, {});
    }
  }

  // Files have even numbers, and directories odd ones, like the root.
  uint64_t NodeOf(const std::string& name) const {
    const uint64_t hash = std::hash<std::string>()(fmt::format("{}/{}", request_.nodeid, name));
    return 2 * hash + (name.find(':') == std::string::npos ? 1 : 0);
  }

  static fuse_attr AttributesOf(uint64_t node) {
    const uint32_t type = node % 2 == 0 ? S_IFREG : S_IFDIR;
    return {.ino = node, .mode = type | 0755, .nlink = 1};
  }

  template <typename Body>
  void Reply(Body body) const {
    Send(0, {&body, sizeof(body)});
  }

  void Send(int error, iovec body) const {
    fuse_out_header header{.len = static_cast<uint32_t>(sizeof(header) + body.iov_len),
                           .error = error,
                           .unique = request_.unique};
    const iovec parts[] = {{&header, sizeof(header)}, body};
    if (writev(device_, parts, 2) < 0) std::perror("cannot reply");
  }

  const int device_;
  const uint64_t cache_seconds_;
  fuse_in_header request_{};
};

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int device = open("/dev/fuse", O_RDWR);
  const std::string options = fmt::format("fd={},rootmode=40000,user_id=0,group_id=0", device);
  if (device < 0 || mount("test", argv[1], "fuse", 0, options.c_str()) != 0) {
    std::perror("cannot mount FUSE");
    return 1;
  }
  tracerd::Server(device, std::strtoull(argv[2], nullptr, 10)).Serve();
}
