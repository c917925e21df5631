// Does work that a scenario stalls, and prints how many nanoseconds it lost by its own measure.
// Usage: stalled spin MILLISECONDS | read FILE BLOCKS | grow PRESSURE_FILE
//        stalled lock|mutex|rwlock|pipe|tcp|unix MILLISECONDS | call MEBIBYTES

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <functional>
#include <list>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <string>
#include <thread>

namespace {

constexpr int64_t kNanosPerMilli = 1'000'000;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::perror(what);
  std::exit(1);
}

int64_t Now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1000 * kNanosPerMilli + time.tv_nsec;
}

void UseCpu(int64_t milliseconds) {
  const int64_t end = Now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * kNanosPerMilli;
  while (Now(CLOCK_THREAD_CPUTIME_ID) < end) {
  }
}

// The scheduler's own count of the time that this thread has waited for a CPU, or for its quota.
int64_t RunQueueTime() {
  int64_t running = 0;
  int64_t waiting = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> waiting;
  return waiting;
}

// The first number in a pressure file's "total", in nanoseconds.
int64_t PressureTotal(const std::string& path) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (word.starts_with("total=")) return std::stoll(word.substr(6)) * 1000;
  }
  Require(false, path.c_str());
  return 0;
}

// It stands still while this thread runs, or waits for a CPU.
int64_t SleepClock() { return Now() - Now(CLOCK_THREAD_CPUTIME_ID) - RunQueueTime(); }

int64_t ReadPastTheCache(const char* path, int blocks) {
  constexpr size_t kBlockSize = 16 << 10;
  alignas(kBlockSize) static char block[kBlockSize];
  const int file = open(path, O_RDONLY | O_DIRECT);
  Require(file >= 0, path);
  const int64_t start = SleepClock();
  for (int i = 0; i < blocks; ++i) Require(read(file, block, kBlockSize) > 0, path);
  return SleepClock() - start;
}

// It takes more than its cgroup may have, so reclaim swaps its pages out. They are slow to
// compress, which makes each reclaim long beside the edges at which two measures of it differ.
int64_t OutgrowCgroup(const std::string& pressure_path) {
  constexpr size_t kMostBytes = 160 << 20;
  std::string chunk(256 << 10, 0);
  std::minstd_rand random;
  for (char& byte : chunk) byte = static_cast<char>(random() % 4);
  std::list<std::string> held;
  // Pressure goes on while it is preempted in reclaim, where it spends most of its time.
  const int64_t before = PressureTotal(pressure_path) - RunQueueTime();
  const int64_t end = Now() + 3000 * kNanosPerMilli;
  while (Now() < end && held.size() * chunk.size() < kMostBytes) held.push_back(chunk);
  return PressureTotal(pressure_path) - RunQueueTime() - before;
}

int64_t RunInOneCall(size_t mebibytes) {
  std::string bytes(mebibytes << 20, 'x');
  const int64_t start = Now(CLOCK_THREAD_CPUTIME_ID);
  Require(getrandom(bytes.data(), bytes.size(), GRND_INSECURE) > 0, "getrandom");
  return Now(CLOCK_THREAD_CPUTIME_ID) - start;
}

// The holder has a low priority, so a hog on its CPU starves it.
int64_t WaitForLock(int64_t held_milliseconds) {
  std::mutex mutex;
  std::atomic<bool> is_held = false;
  std::thread holder([&] {
    prctl(PR_SET_NAME, "holder");
    const std::lock_guard lock(mutex);
    is_held = true;
    Require(setpriority(PRIO_PROCESS, gettid(), 10) == 0, "setpriority");
    UseCpu(held_milliseconds);
  });
  while (!is_held) usleep(1000);
  const int64_t start = SleepClock();
  mutex.lock();
  const int64_t waited = SleepClock() - start;
  mutex.unlock();
  holder.join();
  return waited;
}

// Another thread sleeps, and then lets this one go on.
int64_t WaitForSleeper(int64_t milliseconds, const std::function<void()>& before_sleep,
                       const std::function<void()>& wait, const std::function<void()>& release) {
  std::thread sleeper([&] {
    prctl(PR_SET_NAME, "sleeper");
    before_sleep();
    usleep(milliseconds * 1000);
    release();
  });
  const int64_t start = SleepClock();
  wait();
  const int64_t waited = SleepClock() - start;
  sleeper.join();
  return waited;
}

template <typename Lock>
int64_t WaitForSleepingHolder(int64_t milliseconds) {
  typename Lock::mutex_type mutex;
  std::atomic<bool> is_held = false;
  const auto hold = [&] {
    mutex.lock();
    is_held = true;
  };
  const auto take = [&] {
    while (!is_held) std::this_thread::yield();
    const Lock lock(mutex);
  };
  return WaitForSleeper(milliseconds, hold, take, [&] { mutex.unlock(); });
}

int64_t WaitForPipe(int64_t milliseconds) {
  int ends[2];
  Require(pipe(ends) == 0, "pipe");
  std::string block(fcntl(ends[1], F_GETPIPE_SZ), 'x');
  Require(write(ends[1], block.data(), block.size()) > 0, "write");
  return WaitForSleeper(
      milliseconds, [] {}, [&] { Require(write(ends[1], "x", 1) == 1, "write"); },
      [&] { Require(read(ends[0], block.data(), block.size()) > 0, "read"); });
}

template <typename Address>
int64_t WaitForReply(int64_t milliseconds, int family, const Address& address) {
  const auto* const place = reinterpret_cast<const sockaddr*>(&address);
  const int listener = socket(family, SOCK_STREAM, 0);
  const int client = socket(family, SOCK_STREAM, 0);
  const int yes = 1;
  Require(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) == 0, "setsockopt");
  // With no backlog, only the way that it came about tells the server's end from the client's.
  Require(bind(listener, place, sizeof(address)) == 0 && listen(listener, 0) == 0, "listen");
  Require(connect(client, place, sizeof(address)) == 0, "connect");
  const int server = accept(listener, nullptr, nullptr);
  const auto send_byte = [](int end) { Require(write(end, "x", 1) == 1, "write"); };
  const auto receive_byte = [](int end) {
    char byte = 0;
    Require(read(end, &byte, 1) == 1, "read");
  };
  const auto ask = [&] {
    send_byte(client);
    receive_byte(client);
  };
  return WaitForSleeper(
      milliseconds, [&] { receive_byte(server); }, ask, [&] { send_byte(server); });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 2 ? argv[1] : "";
  int64_t lost = 0;
  if (mode == "spin") {
    UseCpu(std::stoi(argv[2]));
    lost = RunQueueTime();
  } else if (mode == "lock") {
    lost = WaitForLock(std::stoi(argv[2]));
  } else if (mode == "rwlock") {
    lost = WaitForSleepingHolder<std::shared_lock<std::shared_mutex>>(std::stoi(argv[2]));
  } else if (mode == "mutex") {
    lost = WaitForSleepingHolder<std::unique_lock<std::mutex>>(std::stoi(argv[2]));
  } else if (mode == "call") {
    lost = RunInOneCall(std::stoi(argv[2]));
  } else if (mode == "pipe") {
    lost = WaitForPipe(std::stoi(argv[2]));
  } else if (mode == "tcp") {
    lost = WaitForReply(std::stoi(argv[2]), AF_INET,
                        sockaddr_in{AF_INET, htons(8000), {htonl(INADDR_LOOPBACK)}});
  } else if (mode == "unix") {
    lost = WaitForReply(std::stoi(argv[2]), AF_UNIX, sockaddr_un{AF_UNIX, "/tmp/stalled.socket"});
  } else if (mode == "read" && argc == 4) {
    lost = ReadPastTheCache(argv[2], std::stoi(argv[3]));
  } else if (mode == "grow") {
    lost = OutgrowCgroup(argv[2]);
  } else {
    std::fputs("stalled: bad usage\n", stderr);
    return 2;
  }
  std::puts(std::to_string(lost).c_str());
  return 0;
}
