#include "daemon/cli/background.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "base/files.h"
#include "base/process.h"
#include "daemon/cli/options.h"
#include "daemon/cli/summary.h"

namespace tracerd {
namespace {

constexpr char kDetached = '\0';

void Silence(int fd) {
  Result<UniqueFd> nowhere = OpenFile("/dev/null", O_RDWR);
  // A root may have no /dev, and whoever reads our output still waits for its end.
  if (!nowhere.ok()) nowhere = OpenFile("/", O_RDONLY);
  if (nowhere.ok()) dup2(nowhere->get(), fd);
}

[[noreturn]] void Relay(pid_t child, int messages) {
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(messages, buffer.data(), buffer.size())) > 0;) {
    const std::string_view text(buffer.data(), size);
    const size_t end = text.find(kDetached);
    (void)WriteAll(STDERR_FILENO, text.substr(0, end), "");
    if (end != std::string_view::npos)
      _exit(WriteAll(STDOUT_FILENO, fmt::format("{}\n", child), "").ok() ? kExitDone : kExitFailed);
  }
  const int status = WaitFor(child);
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : kExitFailed);
}

}  // namespace

Status ForkIntoBackground() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return ErrnoError("cannot go into the background");
  const UniqueFd reading(ends[0]);
  UniqueFd writing(ends[1]);
  const pid_t child = fork();
  if (child < 0) return ErrnoError("cannot go into the background");
  if (child > 0) {
    writing.Reset();
    Relay(child, reading.get());
  }
  setsid();
  Silence(STDIN_FILENO);
  Silence(STDOUT_FILENO);
  dup2(writing.get(), STDERR_FILENO);
  return {};
}

void Detach() {
  (void)WriteAll(STDERR_FILENO, std::string_view(&kDetached, 1), "");
  Silence(STDERR_FILENO);
  SayToSystemLog();
}

}  // namespace tracerd
