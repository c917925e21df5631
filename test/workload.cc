// Processes that do exactly known things, for live tests, guests and benchmarks.
// Usage: workload NAME NUMBER...

#include <fcntl.h>
#include <grp.h>
#include <linux/dma-heap.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"

namespace tracerd {
namespace {

constexpr size_t kMebibyte = 1 << 20;
using Numbers = std::span<const uint64_t>;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::perror(what);
  std::exit(1);
}

void SleepMs(uint64_t milliseconds) { usleep(milliseconds * 1000); }

char* Map(size_t size) {
  void* const memory =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Require(memory != MAP_FAILED, "mmap");
  madvise(memory, size, MADV_NOHUGEPAGE);
  return static_cast<char*>(memory);
}

char* Touch(char* memory, size_t size) {
  for (size_t at = 0; at < size; at += getpagesize()) static_cast<volatile char*>(memory)[at] = 1;
  return memory;
}

char* Allocate(size_t size) { return Touch(Map(size), size); }

void Pin(uint64_t cpu) {
  cpu_set_t cpus{};
  CPU_SET(cpu, &cpus);
  Require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "sched_setaffinity");
}

// Waits until `done` things are due, at `rate` a second. Zero is as fast as it goes.
void Pace(uint64_t start, uint64_t done, uint64_t rate) {
  const uint64_t due = rate == 0 ? 0 : start + done * kNanosPerSecond / rate;
  if (const uint64_t now = BootNanos(); now < due) usleep((due - now) / 1000);
}

void Hold(Numbers mebibytes_ms) {
  Allocate(mebibytes_ms[0] * kMebibyte);
  SleepMs(mebibytes_ms[1]);
}

// It gives all back at once, and then waits.
void Spike(Numbers mebibytes_ms) {
  munmap(Allocate(mebibytes_ms[0] * kMebibyte), mebibytes_ms[0] * kMebibyte);
  SleepMs(mebibytes_ms[1]);
}

// Three children write to some of what they inherit, and end together.
void ForkAndWrite(Numbers mebibytes_written) {
  char* const memory = Allocate(mebibytes_written[0] * kMebibyte);
  for (int child = 0; child < 3; ++child) {
    if (fork() != 0) continue;
    SleepMs(300);
    std::memset(memory, 2, mebibytes_written[1] * kMebibyte);
    _exit(0);
  }
  while (wait(nullptr) > 0) continue;
}

void Signals(Numbers count_rate) {
  std::signal(SIGUSR1, [](int) {});
  const uint64_t start = BootNanos();
  for (uint64_t sent = 1; sent <= count_rate[0]; ++sent) {
    kill(getpid(), SIGUSR1);
    Pace(start, sent, count_rate[1]);
  }
}

void MemoryLoad(Numbers pages_rate_cpu) {
  constexpr size_t kBatch = 1000;
  Pin(pages_rate_cpu[2]);
  const size_t size = kBatch * getpagesize();
  char* const memory = Map(size);
  const uint64_t start = BootNanos();
  for (uint64_t done = kBatch; done <= pages_rate_cpu[0]; done += kBatch) {
    madvise(Touch(memory, size), size, MADV_DONTNEED);
    Pace(start, done, pages_rate_cpu[1]);
  }
}

void SchedLoad(Numbers trips_rate_cpu) {
  Pin(trips_rate_cpu[2]);
  int there[2];
  int back[2];
  Require(pipe(there) == 0 && pipe(back) == 0, "pipe");
  char byte = 0;
  if (fork() == 0) {
    close(there[1]);
    while (read(there[0], &byte, 1) == 1) Require(write(back[1], &byte, 1) == 1, "write");
    _exit(0);
  }
  const uint64_t start = BootNanos();
  for (uint64_t done = 1; done <= trips_rate_cpu[0]; ++done) {
    Require(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1, "pipe");
    if (done % 1000 == 0) Pace(start, done, trips_rate_cpu[1]);
  }
  close(there[1]);
  wait(nullptr);
}

void Leak(Numbers kibibytes_ms_steps) {
  for (uint64_t step = 0; step < kibibytes_ms_steps[2]; ++step) {
    Allocate(kibibytes_ms_steps[0] << 10);
    SleepMs(kibibytes_ms_steps[1]);
  }
}

// The kernel's rough counts leave out up to 31 pages for each CPU, which may be all of a small
// program's files. This has enough shared memory to show in them.
void LeakBesideShared(Numbers kibibytes_ms_steps) {
  constexpr size_t kSize = 2 * kMebibyte;
  void* const shared =
      mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  Require(shared != MAP_FAILED, "mmap");
  Touch(static_cast<char*>(shared), kSize);
  Leak(kibibytes_ms_steps);
}

void Sawtooth(Numbers mebibytes_ms_teeth) {
  const size_t mebibytes = mebibytes_ms_teeth[0];
  char* const memory = Map(mebibytes * kMebibyte);
  for (uint64_t tooth = 0; tooth < mebibytes_ms_teeth[2]; ++tooth) {
    for (size_t step = 0; step < mebibytes; ++step) {
      Touch(memory + step * kMebibyte, kMebibyte);
      SleepMs(mebibytes_ms_teeth[1] / mebibytes);
    }
    madvise(memory, mebibytes * kMebibyte, MADV_DONTNEED);
  }
}

// One descriptor over a datagram socket.
struct DescriptorMessage {
  DescriptorMessage() { *CMSG_FIRSTHDR(&header) = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}; }
  int* descriptor() { return reinterpret_cast<int*>(CMSG_DATA(CMSG_FIRSTHDR(&header))); }

  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{.msg_control = control, .msg_controllen = sizeof(control)};
};

constexpr sockaddr_un kHolderAddress{AF_UNIX, "holder.socket"};

// Keeps every buffer that it is sent: the first only as a mapping, the rest as descriptors.
void HoldBuffers(Numbers) {
  const int socket = ::socket(AF_UNIX, SOCK_DGRAM, 0);
  Require(
      bind(socket, reinterpret_cast<const sockaddr*>(&kHolderAddress), sizeof(kHolderAddress)) == 0,
      "bind");
  for (bool is_first = true;; is_first = false) {
    DescriptorMessage message;
    Require(recvmsg(socket, &message.header, 0) == 0, "recvmsg");
    if (!is_first) continue;
    Require(mmap(nullptr, kMebibyte, PROT_READ, MAP_SHARED, *message.descriptor(), 0) != MAP_FAILED,
            "mmap");
    close(*message.descriptor());
  }
}

// Buffer N has N MiB. The first few are sent to the holder, and all are closed.
void AllocateBuffers(Numbers count_sent) {
  const int heap = open("/dev/dma_heap/system", O_RDONLY);
  Require(heap >= 0, "/dev/dma_heap/system");
  const int socket = ::socket(AF_UNIX, SOCK_DGRAM, 0);
  Require(connect(socket, reinterpret_cast<const sockaddr*>(&kHolderAddress),
                  sizeof(kHolderAddress)) == 0,
          "connect");
  for (uint64_t number = 1; number <= count_sent[0]; ++number) {
    dma_heap_allocation_data request{.len = number * kMebibyte, .fd_flags = O_RDWR};
    Require(ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &request) == 0, "DMA_HEAP_IOCTL_ALLOC");
    DescriptorMessage message;
    *message.descriptor() = static_cast<int>(request.fd);
    if (number <= count_sent[1]) Require(sendmsg(socket, &message.header, 0) == 0, "sendmsg");
    close(static_cast<int>(request.fd));
  }
}

// Where this very function is in the program's file, for a uprobe.
[[gnu::noinline]] void PrintOffset(Numbers) {
  const auto function = reinterpret_cast<uintptr_t>(&PrintOffset);
  // The headers follow the ELF header, at the start of the file's first page.
  const uintptr_t file_start = getauxval(AT_PHDR) / getpagesize() * getpagesize();
  std::printf("%#zx\n", function - file_start);
}

struct Load {
  const char* usage;
  size_t argument_count;
  void (*run)(Numbers);
};

int RunWorkload(std::span<char*> arguments) {
  const std::map<std::string, Load> loads = {
      {"hold", {"MIB MS", 2, Hold}},
      {"spike", {"MIB MS", 2, Spike}},
      {"fork", {"MIB WRITTEN_MIB", 2, ForkAndWrite}},
      {"signals", {"COUNT PER_SECOND", 2, Signals}},
      {"memory", {"PAGES PER_SECOND CPU", 3, MemoryLoad}},
      {"sched", {"TRIPS PER_SECOND CPU", 3, SchedLoad}},
      {"leak", {"KIB MS STEPS", 3, Leak}},
      {"leak-beside-shared", {"KIB MS STEPS", 3, LeakBesideShared}},
      {"sawtooth", {"MIB MS TEETH", 3, Sawtooth}},
      {"offset", {"", 0, PrintOffset}},
      {"hold-buffers", {"", 0, HoldBuffers}},
      {"allocate-buffers", {"COUNT SENT", 2, AllocateBuffers}},
  };
  const auto load = loads.find(arguments.empty() ? "" : arguments[0]);
  if (load == loads.end() || arguments.size() != load->second.argument_count + 1) {
    for (const auto& [name, each] : loads)
      std::fprintf(stderr, "workload %s %s\n", name.c_str(), each.usage);
    return 2;
  }
  std::vector<uint64_t> numbers;
  for (const char* argument : arguments.subspan(1))
    numbers.push_back(std::strtoull(argument, nullptr, 10));
  load->second.run(numbers);
  return 0;
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) { return tracerd::RunWorkload({argv + 1, argv + argc}); }
