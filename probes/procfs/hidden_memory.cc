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

int64_t MeasureZram(const Procfs& proc) {
  constexpr size_t kMemoryUsedColumn = 2;
  int64_t size = 0;
  for (const std::string& device : ListDirectory(proc.PathOf("/sys/block")).value_or({})) {
    if (!device.starts_with("zram")) continue;
    const std::string text = proc.Read("/sys/block/" + device + "/mm_stat");
    const std::vector<std::string_view> columns = Split(text);
    if (columns.size() > kMemoryUsedColumn) size += LeadingNumber(columns[kMemoryUsedColumn]);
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
  out.Integer(field::kZram, MeasureZram(proc));
  if (ring_size) out.Integer(field::kTracer, *ring_size);
  return out;
}

}  // namespace tracerd
