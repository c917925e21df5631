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

// Most drivers take the balloon's pages out of MemTotal. VMware's does not, nor does virtio's if it
// may give them back for an OOM.
bool HasBalloonInTotal(const Procfs& proc) {
  constexpr size_t kDeflatesOnOom = 2;
  const std::string driver = "/sys/bus/virtio/drivers/virtio_balloon";
  for (const std::string& device : ListDirectory(proc.PathOf(driver)).value_or({})) {
    if (!device.starts_with("virtio")) continue;
    const std::string features = proc.Read(driver + "/" + device + "/features");
    return features.size() > kDeflatesOnOom && features[kDeflatesOnOom] == '1';
  }
  return access(proc.PathOf("/sys/module/vmw_balloon").c_str(), F_OK) == 0;
}

std::optional<int64_t> MeasureBalloon(const Procfs& proc) {
  if (!HasBalloonInTotal(proc)) return std::nullopt;
  const std::string text = proc.Read("/proc/vmstat");
  const int64_t pages = NumberAfter(text, "balloon_inflate").value_or(0) -
                        NumberAfter(text, "balloon_deflate").value_or(0);
  return pages * getpagesize();
}

}  // namespace

std::optional<int64_t> MeasurePerCpuFree(const Procfs& proc) {
  const std::string zones = proc.Read("/proc/zoneinfo");
  if (zones.empty()) return std::nullopt;
  return CountPerCpuFreePages(zones) * getpagesize();
}

WireWriter ReadHiddenMemory(const Procfs& proc, std::optional<int64_t> ring_size) {
  namespace field = fields::HiddenMemory;
  WireWriter out;
  if (const auto size = MeasurePerCpuFree(proc)) out.Integer(field::kPerCpuFree, *size);
  out.Integer(field::kTcp, CountTcpPages(proc.Read("/proc/net/sockstat")) * getpagesize());
  if (const auto size = MeasureZram(proc)) out.Integer(field::kZram, *size);
  if (const auto size = SumFiles(proc, {"/sys/kernel/ion/total_heaps_kb"}))
    out.Integer(field::kIonHeaps, *size);
  if (const auto size =
          SumFiles(proc, {"/sys/kernel/ion/total_pools_kb", "/sys/kernel/dma_heap/total_pools_kb"}))
    out.Integer(field::kBufferPools, *size);
  if (const auto size = NumberAfter(proc.Read("/proc/spl/kstat/zfs/arcstats"), "size"))
    out.Integer(field::kZfsArc, *size);
  if (const auto size = MeasureBalloon(proc)) out.Integer(field::kBalloon, *size);
  if (ring_size) out.Integer(field::kTracer, *ring_size);
  return out;
}

}  // namespace tracerd
