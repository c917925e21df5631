#include "analysis/cli/terminal.h"

#include <unistd.h>

#include <cstdlib>

#include "analysis/cli/options.h"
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

}  // namespace tracerd
