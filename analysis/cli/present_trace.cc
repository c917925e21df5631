#include "analysis/cli/present_trace.h"

#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

#include "base/process.h"

namespace tracerd {
namespace {

std::string FindRecorder() {
  std::error_code ignored;
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const std::filesystem::path beside = own.parent_path() / "tracerd";
  return own.is_absolute() && std::filesystem::is_regular_file(beside, ignored) ? beside.string()
                                                                                : "tracerd";
}

}  // namespace

Result<UniqueFd> RecordPresent() {
  UniqueFd trace(memfd_create("trace", MFD_CLOEXEC));
  if (!trace.valid()) return ErrnoError("cannot make a file in memory");
  const Result<pid_t> recorder = Spawn({FindRecorder(), "memory", "--once", "--quiet", "-o", "-"},
                                       {{trace.get(), STDOUT_FILENO}});
  if (!recorder.ok())
    return Error("`now` needs tracerd, beside tracerq or on the PATH: {}",
                 recorder.status().message());
  if (const int status = WaitFor(*recorder); status != 0)
    return Error("tracerd {}", DescribeExit(status));
  return trace;
}

}  // namespace tracerd
