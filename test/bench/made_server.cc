// An ordinary server, until it is ended: 100 services of five processes each.
//
// In 40 services, one process changes its size by up to 1 MiB every two seconds or so. In all of
// them, another wakes every five seconds and does nothing. Three times a second, one of the first
// ten runs a job of up to half a second.
//
// Usage: made_server [CGROUP_DIRECTORY]
// With a directory, each service gets a cgroup of version 2 there, and every third a limit.
// It leaves the services' programs in the working directory.

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>

namespace tracerd {
namespace {

namespace fs = std::filesystem;

constexpr int kServices = 100;
constexpr int kMovingServices = 40;
constexpr int kServicesWithJobs = 10;
constexpr int kJobsInSecond = 3;
constexpr int kMebibyte = 1 << 20;

std::minstd_rand random_numbers;

int Between(int least, int most) {
  return std::uniform_int_distribution(least, most)(random_numbers);
}

void SleepAbout(int milliseconds) {
  usleep(Between(milliseconds / 2, milliseconds * 3 / 2) * 1000);
}

class Heap {
 public:
  static constexpr int kMostSize = 12 * kMebibyte;

  void Resize(int size) {
    size = std::clamp(size, 0, kMostSize) / getpagesize() * getpagesize();
    if (size > size_) std::memset(bytes_ + size_, 1, size - size_);
    if (size < size_) madvise(bytes_ + size, size_ - size, MADV_DONTNEED);
    size_ = size;
  }
  int size() const { return size_; }

 private:
  char* const bytes_ = static_cast<char*>(
      mmap(nullptr, kMostSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  int size_ = 0;
};

// The child ends with its parent.
template <typename Body>
void StartChild(Body body) {
  const pid_t parent = getpid();
  const auto seed = random_numbers() ^ 0x5bd1e995;
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  random_numbers.seed(seed);
  if (getppid() == parent) body();
  _exit(0);
}

void Execute(const std::string& program, const char* role, int number) {
  execl(("./" + program).c_str(), program.c_str(), role, std::to_string(number).c_str(), nullptr);
}

void RunJob() {
  Heap().Resize(Between(0, 2 * kMebibyte));
  usleep(Between(0, 500'000));
}

void RunWorker(bool moves, bool wakes) {
  Heap heap;
  heap.Resize(moves ? Heap::kMostSize / 2 : Between(0, 2 * kMebibyte));
  if (!moves && !wakes) pause();
  while (true) {
    SleepAbout(moves ? 2000 : 5000);
    if (moves) heap.Resize(heap.size() + Between(-kMebibyte, kMebibyte));
  }
}

void RunService(int number) {
  for (int worker = 0; worker < 4; ++worker)
    StartChild([=] { RunWorker(worker == 0 && number < kMovingServices, worker == 1); });
  if (number >= kServicesWithJobs) pause();
  while (true) {
    SleepAbout(1000 * kServicesWithJobs / kJobsInSecond);
    StartChild([] { Execute("job", "--job", Between(1, 1'000'000)); });
  }
}

void JoinNewCgroup(const fs::path& cgroup, bool has_limit) {
  fs::create_directory(cgroup);
  if (has_limit) std::ofstream(cgroup / "memory.max") << "64M";
  std::ofstream(cgroup / "cgroup.procs") << 0;
}

void CopySelf(const std::string& program) {
  fs::copy_file("/proc/self/exe", program, fs::copy_options::skip_existing);
}

void RunServer(const fs::path& cgroups) {
  CopySelf("job");
  for (int number = 0; number < kServices; ++number) {
    const std::string program = "service-" + std::to_string(number);
    CopySelf(program);
    StartChild([&] {
      if (!cgroups.empty()) JoinNewCgroup(cgroups / program, number % 3 == 0);
      Execute(program, "--service", number);
    });
  }
  pause();
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  // So that the kernel reaps the jobs.
  std::signal(SIGCHLD, SIG_IGN);
  if (argc != 3) {
    tracerd::RunServer(argc == 2 ? argv[1] : "");
    return 0;
  }
  const int number = std::atoi(argv[2]);
  std::seed_seq seed{number};
  tracerd::random_numbers.seed(seed);
  std::string_view(argv[1]) == "--job" ? tracerd::RunJob() : tracerd::RunService(number);
}
