#include "analysis/live/recorder_process.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "base/process.h"

namespace tracerd {

// The build makes it from config/history.pbtxt.
extern const char* const kHistoryPreset;

namespace {

constexpr int kPatienceMs = 10'000;

// tracerq keeps one file in memory, and for a while the one before.
constexpr const char* kFileDuration = "5m";
constexpr const char* kFileSize = "2mb";

std::string FindRecorder() {
  std::error_code ignored;
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const std::filesystem::path beside = own.parent_path() / "tracerd";
  return own.is_absolute() && std::filesystem::is_regular_file(beside, ignored) ? beside.string()
                                                                                : "tracerd";
}

Status ExplainMissingRecorder(const Status& error) {
  return Error("this needs tracerd, beside tracerq or on the PATH: {}", error.message());
}

}  // namespace

Result<UniqueFd> RecordPresent() {
  ASSIGN_OR_RETURN(UniqueFd trace, MakeFileInMemory(""));
  const Result<pid_t> recorder = Spawn({FindRecorder(), "memory", "--once", "--quiet", "-o", "-"},
                                       {{trace.get(), STDOUT_FILENO}});
  if (!recorder.ok()) return ExplainMissingRecorder(recorder.status());
  if (const int status = WaitFor(*recorder); status != 0)
    return Error("tracerd {}", DescribeExit(status));
  return trace;
}

Result<std::optional<UniqueFd>> RecoverCrash() {
  constexpr int kTimeToRecoverMs = 120'000;
  ASSIGN_OR_RETURN(UniqueFd trace, MakeFileInMemory(""));
  ASSIGN_OR_RETURN(const UniqueFd nowhere, OpenFile("/dev/null", O_WRONLY));
  ASSIGN_OR_RETURN(const pid_t recorder,
                   Spawn({FindRecorder(), "recover", "--if-crashed", "-o", "-"},
                         {{trace.get(), STDOUT_FILENO}, {nowhere.get(), STDERR_FILENO}}));
  const std::optional<int> status = WaitOrKill(recorder, kTimeToRecoverMs);
  if (!status) return Error("`tracerd recover` hung, so a crash of the last boot may be missing");
  return *status == 0 ? std::optional(std::move(trace)) : std::nullopt;
}

Result<std::unique_ptr<LiveRecorder>> LiveRecorder::Start(int messages) {
  ASSIGN_OR_RETURN(const UniqueFd config, MakeFileInMemory(kHistoryPreset));
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return ErrnoError("cannot make a pipe");
  UniqueFd reading_end(ends[0]);
  const UniqueFd writing_end(ends[1]);
  fcntl(reading_end.get(), F_SETFL, O_NONBLOCK);
  // In a group of its own, Ctrl-C does not end it before we have asked it to.
  const Result<pid_t> recorder =
      SpawnGroup({FindRecorder(), "--config", "-", "--quiet", "--compress", "none", "--rotate-time",
                  kFileDuration, "--rotate-size", kFileSize, "-o", "-"},
                 {{config.get(), STDIN_FILENO},
                  {writing_end.get(), STDOUT_FILENO},
                  {messages, STDERR_FILENO}});
  if (!recorder.ok()) return ExplainMissingRecorder(recorder.status());
  return std::make_unique<LiveRecorder>(*recorder, std::move(reading_end));
}

LiveRecorder::~LiveRecorder() {
  Stop([](std::string_view) {});
}

Status LiveRecorder::Read(const OnBytes& on_bytes) {
  // A storm must leave the caller time for its other work.
  constexpr int kMostReads = 16;
  char buffer[64 << 10];
  for (int reads = 0; pid_ != 0 && reads < kMostReads; ++reads) {
    const ssize_t size = read(pipe_.get(), buffer, sizeof(buffer));
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return {};
    if (size > 0) {
      on_bytes({buffer, static_cast<size_t>(size)});
      continue;
    }
    const std::optional<int> status = WaitOrKill(std::exchange(pid_, 0), kPatienceMs);
    end_ = Error("the recording has ended: tracerd {}", status ? DescribeExit(*status) : "hung");
  }
  return end_;
}

void LiveRecorder::Stop(const OnBytes& on_bytes) {
  if (pid_ == 0) return;
  kill(pid_, SIGTERM);
  for (pollfd readable{pipe_.get(), POLLIN}; Read(on_bytes).ok();) {
    if (poll(&readable, 1, kPatienceMs) == 0) break;
  }
  if (pid_ != 0) WaitOrKill(std::exchange(pid_, 0), 0);
}

}  // namespace tracerd
