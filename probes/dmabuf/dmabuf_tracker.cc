#include "probes/dmabuf/dmabuf_tracker.h"

#include "probes/dmabuf/kernel_layout.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

constexpr uint64_t kReleasePollMs = 1000;

// The kernel's IDs count up from one, and do not get this far.
constexpr uint16_t kMadeEventId = 65535;

struct MadeRecord {
  uint16_t type = kMadeEventId;
  uint16_t common_bits = 0;
  int32_t pid = 0;
  uint64_t inode = 0;
  int64_t len = 0;
  uint64_t total_allocated = 0;
  char exporter[32] = {};
};

constexpr const char* kMadeFormat = R"(name: dma_heap_stat
ID: 65535
format:
 field:unsigned short common_type; offset:0; size:2; signed:0;
 field:unsigned char common_flags; offset:2; size:1; signed:0;
 field:unsigned char common_preempt_count; offset:3; size:1; signed:0;
 field:int common_pid; offset:4; size:4; signed:1;

 field:u64 inode; offset:8; size:8; signed:0;
 field:s64 len; offset:16; size:8; signed:1;
 field:u64 total_allocated; offset:24; size:8; signed:0;
 field:char exporter[32]; offset:32; size:32; signed:0;

print fmt: "inode=%llu len=%lldB total_allocated=%lluB exporter=%s", REC->inode, REC->len, REC->total_allocated, REC->exporter
)";

}  // namespace

DmaBufTracker::DmaBufTracker(EventLoop* loop, FtraceSource* source, PacketSink* sink)
    : source_(source), sink_(sink), release_poll_(Watch::Timer(loop, [this] {
        source_->Drain();
        if (!ledger_.empty()) ledger_.ReleaseMissing(TakeDmaBufInventory());
        source_->Drain();
      })) {
  if (source->recorded().contains(kDmaHeapEvent)) {
    origin_ = kDmaHeapEvent.name;
  } else if (const Status stood_in = StandIn(); !stood_in.ok()) {
    note_ = fmt::format(
        "DMA-BUF allocations are not recorded: there is no dma_heap_stat, no dma_buf tracepoint, "
        "and {}",
        stood_in.message());
    return;
  }
  WireWriter packet;
  packet.Message(fields::TracePacket::kTracerd,
                 [&] { packet.Bytes(fields::TracerdPacket::kDmabufSource, origin_); });
  sink->WriteState(packet);
}

Status DmaBufTracker::StandIn() {
  const Result<EventFormat> exports = source_->Listen({"dma_buf", "dma_buf_export"});
  if (exports.ok()) Observe(*exports, 1);
  // No tracepoint tells when the last reference goes.
  const Status probed = ListenToKprobes(!exports.ok());
  if (!exports.ok()) RETURN_IF_ERROR(probed);
  origin_ = exports.ok() ? "dma_buf tracepoints" : "kprobes";
  note_ = "DMA-BUF events come from " + origin_;
  if (!probed.ok()) {
    note_ += ", and releases are noticed by polling once a second";
    release_poll_.StartEvery(kReleasePollMs);
  }
  std::erase_if(source_->selection().unavailable,
                [](const UnavailableEvent& event) { return kDmaHeapEvent.Matches(event.name); });
  source_->AfterEachDrain([this](uint64_t time) { Settle(time); });
  return source_->Declare(kDmaHeapEvent, kMadeFormat, 8);
}

Status DmaBufTracker::ListenToKprobes(bool needs_exports) {
  if (!source_->tracefs().Exists("kprobe_events")) return Error("this kernel has no kprobe events");
  ASSIGN_OR_RETURN(const DmaBufLayout layout, ReadDmaBufLayout());
  const auto fetch = [&](const std::string& inode) {
    return fmt::format("ino=+{0}({1}):u{2} size=+{3}({1}):u64", layout.inode_number, inode,
                       source_->long_size() * 8, layout.inode_size);
  };
  ASSIGN_OR_RETURN(const EventFormat releases,
                   source_->ListenToKprobe(false, "dma_buf_file_release " + fetch("$arg1")));
  if (needs_exports) {
    const std::string definition =
        fmt::format("dma_buf_export {} exp_name=+0(+{}($retval)):string",
                    fetch(fmt::format("+{}(+{}($retval))", layout.file_inode, layout.buffer_file)),
                    layout.buffer_exporter);
    ASSIGN_OR_RETURN(const EventFormat exports, source_->ListenToKprobe(true, definition));
    Observe(exports, 1);
  }
  Observe(releases, -1);
  return {};
}

void DmaBufTracker::Observe(const EventFormat& format, int sign) {
  source_->Observe(
      format.id, [this, format, sign](uint32_t cpu, uint64_t timestamp, std::string_view record) {
        const auto integer = [&](std::string_view name) {
          const FieldFormat* field = format.FindField(name);
          return field == nullptr ? 0 : FieldInteger(*field, record).value_or(0);
        };
        const FieldFormat* exporter = format.FindField("exp_name");
        // A failed export returns an error for a pointer, and then nothing is fetched.
        if (integer("ino") != 0 && integer("size") != 0) {
          ledger_.Note({timestamp, cpu, static_cast<int32_t>(integer("common_pid")), integer("ino"),
                        sign * static_cast<int64_t>(integer("size")),
                        std::string(exporter == nullptr ? "" : FieldBytes(*exporter, record))});
        }
        return true;
      });
}

void DmaBufTracker::Settle(uint64_t time) {
  for (const DmaBufChange& change : ledger_.Settle(time)) {
    MadeRecord record{.pid = change.tid,
                      .inode = change.inode,
                      .len = change.size,
                      .total_allocated = change.total};
    change.exporter.copy(record.exporter, sizeof(record.exporter));
    source_->Inject(change.cpu, change.timestamp,
                    {reinterpret_cast<const char*>(&record), sizeof(record)});
  }
}

void DmaBufTracker::TakeInventory() {
  const DmaBufInventory inventory = TakeDmaBufInventory();
  if (!std::exchange(has_inventory_, true)) {
    ledger_.Open(inventory);
  } else if (release_poll_.started()) {
    source_->Drain();
    ledger_.ReleaseMissing(inventory);
    source_->Drain();
  }
  sink_->WriteState(inventory.Encode(), kDmaBufState);
}

}  // namespace tracerd
