#include "daemon/cli/workload.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "base/process.h"
#include "transport/channel.h"

namespace tracerd {
namespace {

[[noreturn]] void RunWhenReleased(int gate, std::vector<std::string> arguments) {
  for (const int ignored : {SIGPIPE, SIGXFSZ}) std::signal(ignored, SIG_DFL);
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  if (char go = 0; read(gate, &go, 1) != 1) _exit(1);
  execvp(pointers[0], pointers.data());
  const int error = errno;
  _exit(write(gate, &error, sizeof error) > 0 ? 127 : 1);
}

}  // namespace

Result<std::unique_ptr<Workload>> Workload::Hold(std::vector<std::string> arguments,
                                                 bool output_to_stderr) {
  ASSIGN_OR_RETURN(SocketPair gate, MakeSocketPair());
  for (const int end : {gate.near.get(), gate.far.get()}) fcntl(end, F_SETFL, 0);
  const pid_t pid = fork();
  if (pid < 0) return ErrnoError("cannot start {}", arguments[0]);
  if (pid == 0) {
    gate.near.Reset();
    if (output_to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    RunWhenReleased(gate.far.get(), std::move(arguments));
  }
  return std::unique_ptr<Workload>(new Workload(arguments[0], pid, std::move(gate.near)));
}

Workload::~Workload() {
  if (pid_ != 0) kill(pid_, SIGTERM);
}

Status Workload::Release() {
  const UniqueFd gate = std::move(gate_);
  if (write(gate.get(), "", 1) != 1) return ErrnoError("cannot start {}", name_);
  // A successful exec closes the other end.
  int error = 0;
  if (read(gate.get(), &error, sizeof error) <= 0) return {};
  Reap(true);
  errno = error;
  return ErrnoError("cannot run {}", name_);
}

int Workload::Terminate() {
  constexpr uint64_t kTimeToEndMs = 10'000;
  if (pid_ == 0) return SIGTERM;
  kill(pid_, SIGTERM);
  return WaitOrKill(std::exchange(pid_, 0), kTimeToEndMs).value_or(SIGKILL);
}

std::optional<int> Workload::Reap(bool wait) {
  int status = 0;
  if (pid_ == 0 || waitpid(pid_, &status, wait ? 0 : WNOHANG) != pid_) return std::nullopt;
  pid_ = 0;
  return status;
}

}  // namespace tracerd
