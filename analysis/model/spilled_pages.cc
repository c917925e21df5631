#include "analysis/model/spilled_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

std::mutex mutex;
std::map<char*, size_t> mappings;
std::atomic<int> trimmer_count = 0;

size_t MeasureResidentFiles() {
  constexpr size_t kSharedColumn = 2;
  const std::string text = ReadFile("/proc/self/statm").value_or("");
  const std::vector<std::string_view> pages = Split(text);
  if (pages.size() <= kSharedColumn) return 0;
  return ParseNumber<size_t>(pages[kSharedColumn]).value_or(0) * getpagesize();
}

void TrimUntilStopped(const std::stop_token& stop, size_t limit) {
  // A pass over a table maps up to some ten MiB in this time.
  constexpr std::chrono::microseconds kPause(500);
  ++trimmer_count;
  for (; !stop.stop_requested(); std::this_thread::sleep_for(kPause)) {
    if (MeasureResidentFiles() <= limit) continue;
    const std::lock_guard lock(mutex);
    for (const auto& [data, size] : mappings) madvise(data, size, MADV_DONTNEED);
  }
  --trimmer_count;
}

}  // namespace

void PrepareSpilledPages(int fd, size_t start, size_t end) {
  if (trimmer_count == 0) return;
  const std::string zeros(64 << 10, '\0');
  for (; start < end; start += zeros.size()) {
    const size_t size = std::min(zeros.size(), end - start);
    if (pwrite(fd, zeros.data(), size, static_cast<off_t>(start)) < 0) return;
  }
}

void AddSpilledMapping(char* data, size_t size) {
  const std::lock_guard lock(mutex);
  mappings[data] = size;
}

void RemoveSpilledMapping(char* data) {
  const std::lock_guard lock(mutex);
  mappings.erase(data);
}

SpilledPageTrimmer::SpilledPageTrimmer(size_t limit) : thread_(TrimUntilStopped, limit) {}

}  // namespace tracerd
