#include "base/process.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "base/files.h"

namespace tracerd {
namespace {

std::optional<int> WaitAtMost(pid_t child, uint64_t timeout_ms) {
  constexpr useconds_t kPollMicros = 1000;
  const uint64_t deadline = ClockNanos(CLOCK_MONOTONIC) + timeout_ms * kNanosPerMilli;
  while (true) {
    if (int status = 0; waitpid(child, &status, WNOHANG) != 0) return status;
    if (ClockNanos(CLOCK_MONOTONIC) >= deadline) return std::nullopt;
    usleep(kPollMicros);
  }
}

Result<pid_t> SpawnWith(int16_t flags, const std::vector<std::string>& arguments,
                        const std::vector<std::pair<int, int>>& descriptors, const char* program) {
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [ours, theirs] : descriptors) {
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, flags);

  pid_t child = 0;
  const int error = posix_spawnp(&child, program == nullptr ? argv[0] : program, &actions,
                                 &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return Status::FromErrno("cannot run " + arguments[0], error);
  return child;
}

}  // namespace

Result<pid_t> Spawn(const std::vector<std::string>& arguments,
                    const std::vector<std::pair<int, int>>& descriptors, const char* program) {
  return SpawnWith(POSIX_SPAWN_SETSIGDEF, arguments, descriptors, program);
}

Result<pid_t> SpawnGroup(const std::vector<std::string>& arguments,
                         const std::vector<std::pair<int, int>>& descriptors) {
  // As a session too, or a terminal might stop it for writing from the background.
  return SpawnWith(POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID, arguments, descriptors, nullptr);
}

Result<UniqueFd> MakeFileInMemory(std::string_view content) {
  UniqueFd file(memfd_create("tracerd", MFD_CLOEXEC));
  if (!file.valid()) return ErrnoError("cannot make a file in memory");
  RETURN_IF_ERROR(WriteAll(file.get(), content, "a file in memory"));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

int WaitFor(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::optional<int> WaitOrKill(pid_t child, uint64_t timeout_ms) {
  constexpr uint64_t kTimeToDieMs = 2000;
  if (const std::optional<int> status = WaitAtMost(child, timeout_ms)) return status;
  kill(child, SIGKILL);
  WaitAtMost(child, kTimeToDieMs);
  return std::nullopt;
}

int ShellStatusOf(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::string DescribeExit(int wait_status) {
  if (WIFSIGNALED(wait_status))
    return fmt::format("was killed by signal {}", WTERMSIG(wait_status));
  return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
}

}  // namespace tracerd
