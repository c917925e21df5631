#include "analysis/cli/terminal.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "analysis/cli/options.h"
#include "analysis/text/display_text.h"
#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::string& Buffer() {
  static std::string buffer;
  return buffer;
}

// It guards standard error, these two, and each ProgressLine.
std::mutex progress_mutex;
bool is_progress_shown = false;
bool has_output_begun = false;

void EraseProgress() {
  if (std::exchange(is_progress_shown, false)) std::fputs("\x1b[K", stderr);
}

// A pipe may lead to a pager.
void EndProgressUnlessOutputIsFile() {
  const std::lock_guard lock(progress_mutex);
  struct stat output {};
  if (has_output_begun || (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode))) return;
  has_output_begun = true;
  EraseProgress();
}

bool CanShowProgress() {
  const char* const type = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (type == nullptr || std::string_view(type) != "dumb");
}

// It would write over the shell's prompt.
bool IsInBackground() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

void WriteOrExit(std::string_view text) {
  if (text.empty()) return;
  EndProgressUnlessOutputIsFile();
  const Status written = WriteAll(STDOUT_FILENO, text, "standard output");
  if (written.ok()) return;
  Warn(written.message());
  std::_Exit(kExitFailed);
}

}  // namespace

void WriteOut(std::string_view text) {
  constexpr size_t kBufferSize = 64 << 10;
  if (Buffer().size() + text.size() > kBufferSize) FlushOut();
  if (text.size() > kBufferSize) return WriteOrExit(text);
  Buffer() += text;
}

void FlushOut() {
  WriteOrExit(Buffer());
  Buffer().clear();
}

int OutputWidth() {
  // Below that, a name and a figure have no room beside each other.
  constexpr int kLeastWidth = 40;
  const char* const variable = std::getenv("COLUMNS");
  int width = ParseNumber<int>(variable == nullptr ? "" : variable).value_or(0);
  if (winsize size{}; width <= 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
    width = size.ws_col;
  constexpr int kMostWidth = UINT16_MAX;
  return width <= 0 ? kWidthWithoutTerminal : std::clamp(width, kLeastWidth, kMostWidth);
}

void Warn(std::string_view message) {
  const std::lock_guard lock(progress_mutex);
  EraseProgress();
  fmt::print(stderr, "tracerq: {}\n", Printable(message, "\n"));
}

ProgressLine::ProgressLine(std::string_view activity) {
  if (CanShowProgress()) thread_ = std::thread([this, activity] { ShowUntilOver(activity); });
}

ProgressLine::~ProgressLine() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(progress_mutex);
  is_over_ = true;
  EraseProgress();
  lock.unlock();
  ended_.notify_one();
  thread_.join();
}

void ProgressLine::ShowUntilOver(std::string_view activity) {
  constexpr std::chrono::milliseconds kPeriod(500);
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(progress_mutex);
  while (!ended_.wait_for(lock, kPeriod, [this] { return is_over_; })) {
    if (has_output_begun || IsInBackground()) continue;
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    const int percent = percent_;
    // The cursor goes back, so that whatever comes next takes the line's place.
    fmt::print(stderr, "{}: {}{:.0f} s\x1b[K\r", activity,
               percent == 0 ? "" : fmt::format("{}%, ", percent), taken.count());
    is_progress_shown = true;
  }
}

}  // namespace tracerd
