#include "probes/procfs/hidden_memory.h"

#include <unistd.h>

#include "base/files.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// Each zone has a line "count: PAGES" for each CPU.
int64_t CountPerCpuFreePages(std::string_view zones) {
  constexpr std::string_view kKey = " count:";
  int64_t pages = 0;
  for (size_t at = zones.find(kKey); at != std::string_view::npos; at = zones.find(kKey, at + 1))
    pages += LeadingNumber(Trim(zones.substr(at + kKey.size(), 24)));
  return pages;
}

// "TCP: inuse 1 orphan 0 tw 0 alloc 2 mem PAGES". UDP's data is mostly in the slab, so to count it
// here would count it twice.
int64_t CountTcpPages(std::string_view sockets) {
  const std::vector<std::string_view> words = Split(ValueOf(sockets, "TCP"));
  return words.empty() ? 0 : LeadingNumber(words.back());
}

// Empty if a size may not be read, as by Android's shell.
std::optional<int64_t> MeasureZram(const Procfs& proc) {
  constexpr size_t kMemoryUsedColumn = 2;
  int64_t size = 0;
  Result<std::vector<std::string>> devices = ListDirectory(proc.PathOf("/sys/block"));
  if (devices.status().error_number() == EACCES) return std::nullopt;
  for (const std::string& device : std::move(devices).value_or({})) {
    if (!device.starts_with("zram")) continue;
    const std::string text = proc.Read("/sys/block/" + device + "/mm_stat");
    const std::vector<std::string_view> columns = Split(text);
    if (columns.size() <= kMemoryUsedColumn) return std::nullopt;
    size += LeadingNumber(columns[kMemoryUsedColumn]);
  }
  return size;
}

// The sum of files that each hold a number of KiB. Empty if none can be read.
std::optional<int64_t> SumFiles(const Procfs& proc, std::initializer_list<std::string_view> paths) {
  std::optional<int64_t> size;
  for (const std::string_view path : paths) {
    if (const std::string text = proc.Read(path); !text.empty())
      size = size.value_or(0) + LeadingNumber(text) * 1024;
  }
  return size;
}

}  // namespace

WireWriter ReadHiddenMemory(const Procfs& proc, std::optional<int64_t> ring_size) {
  namespace field = fields::HiddenMemory;
  WireWriter out;
  if (const std::string zones = proc.Read("/proc/zoneinfo"); !zones.empty())
    out.Integer(field::kPerCpuFree, CountPerCpuFreePages(zones) * getpagesize());
  out.Integer(field::kTcp, CountTcpPages(proc.Read("/proc/net/sockstat")) * getpagesize());
  if (const auto size = MeasureZram(proc)) out.Integer(field::kZram, *size);
  if (const auto size = SumFiles(proc, {"/sys/kernel/ion/total_heaps_kb"}))
    out.Integer(field::kIonHeaps, *size);
  if (const auto size =
          SumFiles(proc, {"/sys/kernel/ion/total_pools_kb", "/sys/kernel/dma_heap/total_pools_kb"}))
    out.Integer(field::kBufferPools, *size);
  if (ring_size) out.Integer(field::kTracer, *ring_size);
  return out;
}

}  // namespace tracerd
