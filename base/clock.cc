#include "base/clock.h"

#include <filesystem>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

struct Offsets {
  int64_t monotonic = 0;
  int64_t boot = 0;
};

// The kernel shows only the offsets that children get. After `unshare -T` without `--fork`, older
// kernels leave the process itself in the namespace that it was in.
bool SharesClocksWithChildren() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/ns/time", ignored) ==
         std::filesystem::read_symlink("/proc/self/ns/time_for_children", ignored);
}

Offsets ReadOffsets() {
  Offsets offsets;
  if (!SharesClocksWithChildren()) return offsets;
  const std::string text = ReadFile("/proc/self/timens_offsets").value_or("");
  for (const std::string_view line : Split(text, "\n")) {
    // The clock, seconds and nanoseconds.
    const std::vector<std::string_view> columns = Split(line);
    if (columns.size() != 3) continue;
    const int64_t offset = ParseNumber<int64_t>(columns[1]).value_or(0) * int64_t{kNanosPerSecond} +
                           ParseNumber<int64_t>(columns[2]).value_or(0);
    if (columns[0] == "monotonic") offsets.monotonic = offset;
    if (columns[0] == "boottime") offsets.boot = offset;
  }
  return offsets;
}

}  // namespace

int64_t NamespaceOffsetOf(clockid_t clock) {
  static const Offsets offsets = ReadOffsets();
  if (clock == CLOCK_BOOTTIME) return offsets.boot;
  return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ? offsets.monotonic : 0;
}

uint64_t ClockNanos(clockid_t clock) {
  const int64_t offset = NamespaceOffsetOf(clock);
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<uint64_t>(now.tv_sec) * kNanosPerSecond + now.tv_nsec - offset;
}

}  // namespace tracerd
