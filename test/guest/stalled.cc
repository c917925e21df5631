// Does work that a scenario stalls, and prints how many nanoseconds it lost by its own measure.
// Usage: stalled spin MILLISECONDS | read FILE BLOCKS | grow PRESSURE_FILE | lock
// MILLISECONDS

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <list>
#include <mutex>
#include <random>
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

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 2 ? argv[1] : "";
  int64_t lost = 0;
  if (mode == "spin") {
    UseCpu(std::stoi(argv[2]));
    lost = RunQueueTime();
  } else if (mode == "lock") {
    lost = WaitForLock(std::stoi(argv[2]));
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
