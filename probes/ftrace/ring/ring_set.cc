#include "probes/ftrace/ring/ring_set.h"

#include <algorithm>

#include "base/clock.h"

namespace tracerd {

namespace {

// Enough to spread a system call's cost, and little enough to stay in the nearest cache.
constexpr size_t kReadSize = 32 << 10;

}  // namespace

RingSet::RingSet(const PageLayout& layout, const Options& options)
    : layout_(layout), options_(options), buffer_(std::max<size_t>(layout.page_size, kReadSize)) {}

Result<std::unique_ptr<RingSet>> RingSet::Open(const Tracefs& tracefs, const std::string& directory,
                                               const Options& options) {
  ASSIGN_OR_RETURN(const PageLayout layout, ReadPageLayout(tracefs, directory));
  auto set = std::make_unique<RingSet>(layout, options);
  // A dump may hold formats alone.
  if (!options.has_writer && !tracefs.Exists(directory + "per_cpu")) return set;
  ASSIGN_OR_RETURN(const std::vector<uint32_t> cpus, ListCpus(tracefs, directory));
  for (const uint32_t cpu : cpus) {
    const std::string path = fmt::format("{}per_cpu/cpu{}/trace_pipe_raw", directory, cpu);
    if (!tracefs.Exists(path)) continue;
    ASSIGN_OR_RETURN(UniqueFd file, tracefs.Open(path));
    std::unique_ptr<RingReader> reader;
    if (options.is_mapped) {
      ASSIGN_OR_RETURN(reader, MakeMappedReader(std::move(file), layout));
    } else {
      reader = MakeCopyingReader(std::move(file), layout, set->buffer_);
    }
    set->rings_.push_back({cpu, std::move(reader)});
  }
  return set;
}

size_t RingSet::Drain() {
  const uint64_t start_time = BootNanos();
  for (RingSubscriber* subscriber : subscribers_) subscriber->OnDrainStart();
  size_t pages = 0;
  if (!options_.may_read || options_.may_read()) {
    for (const Ring& ring : rings_) pages += DrainRing(ring);
  }
  for (RingSubscriber* subscriber : subscribers_) subscriber->OnDrained(start_time);
  return pages;
}

size_t RingSet::DrainRing(const Ring& ring) {
  // A page is short if it is the rest of one read earlier, or if a long event came next. A third
  // in a row can only be the writer's own, and reading on would just chase the writer.
  int short_pages = 0;
  size_t pages = 0;
  while (pages * layout_.page_size < options_.max_bytes_per_drain && short_pages < 3) {
    const std::span<const RingPage> batch = ring.reader->Next();
    if (batch.empty()) break;
    pages += batch.size();
    for (const RingPage& page : batch) {
      for (RingSubscriber* subscriber : subscribers_) subscriber->OnPage(ring.cpu, page);
      const bool is_short =
          page.records.size() < (layout_.page_size - layout_.data_offset) / 2 - 16;
      short_pages = is_short && options_.has_writer ? short_pages + 1 : 0;
    }
  }
  if (pages != 0) {
    for (RingSubscriber* subscriber : subscribers_) subscriber->OnCpuDrained(ring.cpu);
  }
  return pages;
}

}  // namespace tracerd
