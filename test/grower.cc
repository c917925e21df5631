// Grows in the ways that are behind common reports of memory trouble. It then makes the file
// `taken`, and waits to be ended. Usage: grower WAY NUMBER, where the number is of MiB unless the
// way says otherwise.

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace tracerd {
namespace {

constexpr size_t kMebibyte = 1 << 20;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::perror(what);
  std::exit(1);
}

char* Touch(size_t size) {
  void* const memory =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Require(memory != MAP_FAILED, "mmap");
  madvise(memory, size, MADV_NOHUGEPAGE);
  return static_cast<char*>(std::memset(memory, 1, size));
}

// Returns true in the child, which ends with its parent.
bool Fork() {
  const pid_t pid = fork();
  Require(pid >= 0, "fork");
  if (pid == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  return pid == 0;
}

// Each runs this program as `watcher`, and takes half a MiB.
void Swarm(size_t count) {
  for (size_t made = 0; made < count; ++made) {
    if (Fork()) Require(execl("/proc/self/exe", "watcher", nullptr) == 0, "exec");
    usleep(3000);
  }
}

// As a database that goes on writing while a child saves it.
void Copies(size_t mebibytes) {
  char* const data = Touch(mebibytes * kMebibyte);
  if (Fork()) pause();
  std::memset(data, 2, mebibytes * kMebibyte);
}

// It frees nearly all, but a small block lies after each large one.
void Fragments(size_t mebibytes) {
  constexpr size_t kPacketSize = 32000;
  std::vector<std::vector<char>> packets(mebibytes * kMebibyte / kPacketSize);
  static std::vector<std::vector<char>> summaries(packets.size());
  for (size_t i = 0; i < packets.size(); ++i) {
    packets[i].assign(kPacketSize, 1);
    summaries[i].assign(256, 1);
    usleep(200);
  }
  sleep(1);
}

void Spike(size_t mebibytes) {
  char* const data = Touch(mebibytes * kMebibyte);
  usleep(300'000);
  munmap(data, mebibytes * kMebibyte);
}

void Once(size_t mebibytes) { Touch(mebibytes * kMebibyte); }

void LazyFree(size_t mebibytes) {
  Require(madvise(Touch(mebibytes * kMebibyte), mebibytes * kMebibyte, MADV_FREE) == 0, "madvise");
}

// The file `index`, which it does not keep open.
void LockedFile(size_t mebibytes) {
  const int fd = open("index", O_CREAT | O_RDWR, 0600);
  const auto size = static_cast<off_t>(mebibytes * kMebibyte);
  Require(fd >= 0 && ftruncate(fd, size) == 0, "index");
  Require(mlock(mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0), size) == 0, "mlock");
  close(fd);
}

void IdleSockets(size_t count) {
  for (size_t made = 0; made < count; ++made)
    Require(socket(AF_INET, SOCK_STREAM, 0) >= 0, "socket");
}

void UnjoinedThreads(size_t count) {
  for (size_t made = 0; made < count; ++made) {
    pthread_t thread{};
    Require(pthread_create(
                &thread, nullptr, [](void*) -> void* { return nullptr; }, nullptr) == 0,
            "pthread_create");
    usleep(50);
  }
}

// A socket keeps each one alive.
void Networks(size_t count) {
  for (size_t made = 0; made < count; ++made)
    Require(unshare(CLONE_NEWNET) == 0 && socket(AF_INET, SOCK_DGRAM, 0) >= 0, "unshare");
}

// Unix sockets with unread data, whose other ends are closed.
void Abandoned(size_t mebibytes) {
  const std::vector<char> message(128 << 10);
  for (size_t sent = 0; sent < mebibytes * kMebibyte; sent += message.size()) {
    int ends[2];
    Require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    Require(write(ends[0], message.data(), message.size()) == std::ssize(message), "write");
    close(ends[0]);
  }
}

// Pipes that all refer to one MiB of its heap.
void Spliced(size_t mebibytes) {
  const iovec data = {Touch(kMebibyte), kMebibyte};
  for (size_t made = 0; made < mebibytes; ++made) {
    int ends[2];
    Require(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, kMebibyte) > 0, "pipe");
    Require(vmsplice(ends[1], &data, 1, 0) == kMebibyte, "vmsplice");
  }
}

int RunGrower(int argc, char** argv) {
  if (std::string(argv[0]) == "watcher") {
    Touch(kMebibyte / 2);
    return pause();
  }
  const std::map<std::string, void (*)(size_t)> ways = {{"count-of-watchers", Swarm},
                                                        {"copies", Copies},
                                                        {"fragments", Fragments},
                                                        {"spike", Spike},
                                                        {"once", Once},
                                                        {"lazy-free", LazyFree},
                                                        {"locked", LockedFile},
                                                        {"count-of-sockets", IdleSockets},
                                                        {"count-of-unjoined", UnjoinedThreads},
                                                        {"count-of-networks", Networks},
                                                        {"abandoned", Abandoned},
                                                        {"spliced", Spliced}};
  const auto way = ways.find(argc == 3 ? argv[1] : "");
  if (way == ways.end()) {
    for (const auto& [name, grow] : ways) std::fprintf(stderr, "grower %s NUMBER\n", name.c_str());
    return 2;
  }
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  way->second(std::strtoull(argv[2], nullptr, 10));
  close(creat("taken", 0600));
  return pause();
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) { return tracerd::RunGrower(argc, argv); }
