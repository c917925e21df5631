#include "analysis/cli/terminal.h"

#include <unistd.h>

#include <cstdlib>

#include "analysis/cli/options.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::string& Buffer() {
  static std::string buffer;
  return buffer;
}

void WriteOrExit(std::string_view text) {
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

void Warn(std::string_view message) {
  fmt::print(stderr, "tracerq: {}\n", Printable(message, "\n"));
}

ProgressLine::ProgressLine() : show_time_(ClockNanos(CLOCK_MONOTONIC) + 500 * kNanosPerMilli) {}

ProgressLine::~ProgressLine() {
  if (is_shown_) std::fputs("\x1b[K", stderr);
}

void ProgressLine::Update(double done) {
  const int percent = static_cast<int>(done * 100);
  if (std::exchange(percent_, percent) == percent || ClockNanos(CLOCK_MONOTONIC) < show_time_ ||
      isatty(STDERR_FILENO) == 0)
    return;
  is_shown_ = true;
  // The cursor goes back, so that a warning takes the line's place.
  fmt::print(stderr, "Loading: {}%\r", percent);
}

}  // namespace tracerd
