// Takes memory in ways that its RSS does not show. It then makes the file `taken`, and waits to be
// ended. Usage: hog KIND NUMBER, where the number is of MiB unless the kind says otherwise.

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace tracerd {
namespace {

constexpr size_t kMebibyte = 1 << 20;

template <typename T>
T Require(T result, const char* what) {
  if (result != T(-1)) return result;
  std::perror(what);
  std::exit(1);
}

char* Map(size_t size, int protection, int flags) {
  return static_cast<char*>(
      Require(mmap(nullptr, size, protection, MAP_ANONYMOUS | flags, -1, 0), "mmap"));
}

// Returns how much went in before it was full.
size_t Fill(int fd, size_t size) {
  static const std::vector<char> kChunk(64 << 10, 1);
  size_t written = 0;
  while (written < size) {
    const ssize_t step = write(fd, kChunk.data(), std::min(kChunk.size(), size - written));
    if (step <= 0) break;
    written += step;
  }
  return written;
}

void DeletedFile(size_t mebibytes) {
  const int fd = Require(open("/dev/shm/gone.log", O_CREAT | O_WRONLY, 0600), "open");
  unlink("/dev/shm/gone.log");
  Fill(fd, mebibytes * kMebibyte);
}

void Memfd(size_t mebibytes) {
  Fill(Require(memfd_create("frames", 0), "memfd_create"), mebibytes * kMebibyte);
}

void SharedMapping(size_t mebibytes) {
  Map(mebibytes * kMebibyte, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE);
}

void Segment(size_t mebibytes) {
  const int id = Require(shmget(IPC_PRIVATE, mebibytes * kMebibyte, 0600), "shmget");
  void* const memory = Require(shmat(id, nullptr, 0), "shmat");
  shmctl(id, IPC_RMID, nullptr);
  std::memset(memory, 1, mebibytes * kMebibyte);
}

// In /mnt, whose file system must remember the names that it has not found.
void NegativeDentries(size_t mebibytes) {
  constexpr size_t kDentrySize = sizeof(long) == 8 ? 192 : 128;
  const int directory = Require(open("/mnt", O_RDONLY), "/mnt");
  for (size_t name = 0; name < mebibytes * kMebibyte / kDentrySize; ++name) {
    if (faccessat(directory, std::to_string(name).c_str(), F_OK, 0) == 0) std::exit(1);
  }
}

// Reading a page maps the page of zeros, which costs nothing but its table.
void PageTables(size_t mebibytes) {
  const size_t page_size = getpagesize();
  const size_t reach_of_table = page_size / sizeof(long) * page_size;
  const size_t size = mebibytes * kMebibyte / page_size * reach_of_table;
  char* const memory = Map(size, PROT_READ, MAP_PRIVATE | MAP_NORESERVE);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += reach_of_table)
    (void)static_cast<volatile char*>(memory)[at];
}

void Pipes(size_t mebibytes) {
  for (size_t made = 0; made < mebibytes; ++made) {
    int ends[2];
    Require(pipe2(ends, O_NONBLOCK), "pipe");
    Require(fcntl(ends[1], F_SETPIPE_SZ, kMebibyte), "F_SETPIPE_SZ");
    Fill(ends[1], kMebibyte);
  }
}

void TcpSockets(size_t mebibytes) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof(address);
  const int listener = Require(socket(AF_INET, SOCK_STREAM, 0), "socket");
  Require(bind(listener, generic, length), "bind");
  Require(getsockname(listener, generic, &length), "getsockname");
  Require(listen(listener, 1), "listen");
  for (size_t left = mebibytes * kMebibyte; left != 0;) {
    const int sender = Require(socket(AF_INET, SOCK_STREAM, 0), "socket");
    Require(connect(sender, generic, length), "connect");
    Require(accept(listener, nullptr, nullptr), "accept");
    fcntl(sender, F_SETFL, O_NONBLOCK);
    left -= Fill(sender, left);
  }
}

void UnixSockets(size_t mebibytes) {
  for (size_t left = mebibytes * kMebibyte; left != 0;) {
    int ends[2];
    Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), "socketpair");
    left -= Fill(ends[0], left);
  }
}

// It reads none of them. The sender is a child, which ends.
void UdpQueues(size_t mebibytes) {
  constexpr int kHalfOfEach = 5 * kMebibyte / 2;
  constexpr size_t kDatagramSize = 1200;
  for (size_t made = 0; made < mebibytes / 5; ++made) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t length = sizeof(address);
    const int receiver = Require(socket(AF_INET, SOCK_DGRAM, 0), "socket");
    // The kernel doubles it.
    Require(setsockopt(receiver, SOL_SOCKET, SO_RCVBUFFORCE, &kHalfOfEach, sizeof(int)),
            "setsockopt");
    Require(bind(receiver, generic, length), "bind");
    Require(getsockname(receiver, generic, &length), "getsockname");
    if (Require(fork(), "fork") == 0) {
      prctl(PR_SET_NAME, "announcer");
      const std::vector<char> datagram(kDatagramSize);
      const int sender = Require(socket(AF_INET, SOCK_DGRAM, 0), "socket");
      for (size_t sent = 0; sent < 5 * kMebibyte / 2048; ++sent)
        sendto(sender, datagram.data(), datagram.size(), 0, generic, length);
      _exit(0);
    }
    wait(nullptr);
  }
}

// Ten of them, with elements of 4 KiB.
void BpfMaps(size_t mebibytes) {
  // Before Linux 5.11, maps count as locked memory.
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  setrlimit(RLIMIT_MEMLOCK, &unlimited);
  for (int made = 0; made < 10; ++made) {
    bpf_attr map{};
    map.map_type = BPF_MAP_TYPE_HASH;
    map.key_size = 8;
    map.value_size = 4032;
    map.max_entries = mebibytes * 256 / 10;
    std::strcpy(map.map_name, "flow_table");
    Require(syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)), "bpf");
  }
}

// Each has 2 MiB of requests.
void Rings(size_t count) {
  constexpr size_t kEntries = 32768;
  for (size_t made = 0; made < count; ++made) {
    io_uring_params ring{};
    const auto fd =
        static_cast<int>(Require(syscall(SYS_io_uring_setup, kEntries, &ring), "io_uring_setup"));
    const size_t size_of_queues = ring.sq_off.array + kEntries * sizeof(uint32_t);
    Require(mmap(nullptr, size_of_queues, PROT_READ, MAP_SHARED, fd, IORING_OFF_SQ_RING), "mmap");
    Require(
        mmap(nullptr, kEntries * sizeof(io_uring_sqe), PROT_READ, MAP_SHARED, fd, IORING_OFF_SQES),
        "mmap");
  }
}

void Zombies(size_t count) {
  for (size_t made = 0; made < count; ++made) {
    if (Require(fork(), "fork") == 0) _exit(0);
  }
}

void Threads(size_t count) {
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, PTHREAD_STACK_MIN);
  for (size_t made = 0; made < count; ++made) {
    pthread_t thread{};
    const auto idle = [](void*) -> void* {
      pause();
      return nullptr;
    };
    errno = pthread_create(&thread, &small_stack, idle, nullptr);
    Require(errno == 0 ? 0 : -1, "pthread_create");
  }
}

// On new files in the directory `watched`.
void Watches(size_t count) {
  const int watcher = Require(inotify_init(), "inotify_init");
  for (size_t made = 0; made < count; ++made) {
    const std::string path = "watched/" + std::to_string(made);
    close(Require(creat(path.c_str(), 0600), "creat"));
    Require(inotify_add_watch(watcher, path.c_str(), IN_MODIFY), "inotify_add_watch");
  }
}

// Below /jobs. Each is removed while a file in /dev/shm is charged to it.
void DyingCgroups(size_t count) {
  const auto write_zero = [](const std::string& path) {
    const int fd = Require(open(path.c_str(), O_WRONLY | O_CREAT, 0600), path.c_str());
    Require(write(fd, "0", 1), "write");
    close(fd);
  };
  const std::string top = access("/memory/tasks", F_OK) == 0 ? "/memory" : "/sys/fs/cgroup";
  for (size_t made = 0; made < count; ++made) {
    Require(mkdir((top + "/jobs/job").c_str(), 0700), "mkdir");
    write_zero(top + "/jobs/job/cgroup.procs");
    write_zero("/dev/shm/job-" + std::to_string(made));
    write_zero(top + "/cgroup.procs");
    Require(rmdir((top + "/jobs/job").c_str()), "rmdir");
  }
}

// It writes `log` in the current directory, and keeps it open. The last quarter stays dirty.
void CachedFile(size_t mebibytes) {
  const int fd = Require(creat("log", 0600), "creat");
  Fill(fd, mebibytes * kMebibyte / 4 * 3);
  Require(fsync(fd), "fsync");
  Fill(fd, mebibytes * kMebibyte / 4);
}

void HugePages(size_t mebibytes) {
  char* const memory =
      Map(mebibytes * kMebibyte, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_HUGETLB);
  for (size_t at = 0; at < mebibytes * kMebibyte; at += kMebibyte) memory[at] = 1;
}

// Pages that do not compress, and that go to swap as soon as they are written.
void SwappedPages(size_t mebibytes) {
  std::mt19937 random;
  std::vector<char> noise(kMebibyte);
  std::ranges::generate(noise, std::ref(random));
  char* const memory = Map(mebibytes * kMebibyte, PROT_READ | PROT_WRITE, MAP_PRIVATE);
  madvise(memory, mebibytes * kMebibyte, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < mebibytes * kMebibyte; at += kMebibyte) {
    std::ranges::copy(noise, memory + at);
    Require(madvise(memory + at, kMebibyte, MADV_PAGEOUT), "MADV_PAGEOUT");
  }
}

// Calls `in_child` in that many children, which end with their parent.
template <typename Function>
void Fork(size_t count, const Function& in_child) {
  int lifeline[2];
  Require(pipe(lifeline), "pipe");
  for (size_t child = 0; child < count; ++child) {
    if (Require(fork(), "fork") != 0) continue;
    close(lifeline[1]);
    in_child();
    char nothing = 0;
    _exit(static_cast<int>(read(lifeline[0], &nothing, 1)));
  }
}

// Each takes 2 MiB.
void SmallChildren(size_t mebibytes) {
  for (size_t child = 0; child < mebibytes / 2; ++child) {
    Fork(1, [] { Map(2 * kMebibyte, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_POPULATE); });
    usleep(30'000);
  }
}

void IdleProcesses(size_t count) {
  Fork(count, [] {});
}

// A hundredth of them have a page, in directories of a thousand below the current one.
void Files(size_t count) {
  for (size_t file = 0; file < count; ++file) {
    const std::string directory = std::to_string(file / 1000);
    if (file % 1000 == 0) Require(mkdir(directory.c_str(), 0700), "mkdir");
    const int fd = Require(creat((directory + "/" + std::to_string(file)).c_str(), 0600), "creat");
    if (file % 100 == 0) Fill(fd, 1);
    close(fd);
  }
}

// Has the kernel move another process's heap into huge pages, as khugepaged would in time.
void Collapse(size_t pid) {
  constexpr int kCollapse = 25;
  constexpr uintptr_t kHugePageSize = 2 * kMebibyte;
  const auto process = Require(syscall(SYS_pidfd_open, pid, 0), "pidfd_open");
  std::ifstream maps("/proc/" + std::to_string(pid) + "/maps");
  for (std::string line; std::getline(maps, line);) {
    const uintptr_t end = std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    const uintptr_t start = std::stoull(line, nullptr, 16);
    if (end - start < 8 * kHugePageSize || line.find(" rw-p ") == std::string::npos) continue;
    for (uintptr_t at = (start / kHugePageSize + 1) * kHugePageSize; at + kHugePageSize <= end;
         at += kHugePageSize) {
      const uintptr_t range[] = {at, kHugePageSize};
      syscall(SYS_process_madvise, process, range, 1, kCollapse, 0);
    }
  }
}

// Two files in /dev/shm, `kept` and `spacer`, whose pages take turns. Once the second is deleted,
// compaction has reason to move the first.
void Interleaved(size_t mebibytes) {
  const int kept = Require(creat("/dev/shm/kept", 0600), "creat");
  const int spacer = Require(creat("/dev/shm/spacer", 0600), "creat");
  std::mt19937 random;
  const size_t page_size = getpagesize();
  // In a fixed order, all sampled frames would go to one of them.
  for (size_t left = mebibytes * kMebibyte; left != 0;) {
    if (random() % 2 == 0) {
      Fill(spacer, page_size);
    } else {
      left -= Fill(kept, page_size);
    }
  }
  close(kept);
  close(spacer);
}

// As a daemon does that kills for lack of memory.
void Kill(size_t pid) { Require(kill(static_cast<pid_t>(pid), SIGKILL), "kill"); }

int RunHog(int argc, char** argv) {
  const std::map<std::string, void (*)(size_t)> kinds = {
      {"deleted", DeletedFile},      {"memfd", Memfd},
      {"segment", Segment},          {"dentries", NegativeDentries},
      {"page-tables", PageTables},   {"pipes", Pipes},
      {"tcp", TcpSockets},           {"unix", UnixSockets},
      {"huge", HugePages},           {"swap", SwappedPages},
      {"children", SmallChildren},   {"count-of-processes", IdleProcesses},
      {"count-of-files", Files},     {"kill-pid", Kill},
      {"mapping", SharedMapping},    {"udp", UdpQueues},
      {"bpf-maps", BpfMaps},         {"count-of-rings", Rings},
      {"count-of-zombies", Zombies}, {"count-of-threads", Threads},
      {"count-of-watches", Watches}, {"count-of-dying", DyingCgroups},
      {"cached", CachedFile},        {"collapse-pid", Collapse},
      {"interleaved", Interleaved}};
  const auto kind = kinds.find(argc == 3 ? argv[1] : "");
  if (kind == kinds.end()) {
    for (const auto& [name, take] : kinds) std::fprintf(stderr, "hog %s NUMBER\n", name.c_str());
    return 2;
  }
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  kind->second(std::strtoull(argv[2], nullptr, 10));
  close(Require(creat("taken", 0600), "taken"));
  pause();
  return 0;
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) { return tracerd::RunHog(argc, argv); }
