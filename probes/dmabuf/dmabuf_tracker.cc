#include "probes/dmabuf/dmabuf_tracker.h"

#include "base/clock.h"
#include "base/worker.h"
#include "probes/dmabuf/dmabuf_ledger.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/ftrace/made_format.h"
#include "probes/kernel_view/kernel_layout.h"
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

constexpr std::string_view kMadeFields = R"(
 field:u64 inode; offset:8; size:8; signed:0;
 field:s64 len; offset:16; size:8; signed:1;
 field:u64 total_allocated; offset:24; size:8; signed:0;
 field:char exporter[32]; offset:32; size:32; signed:0;)";

constexpr std::string_view kMadePrintFormat =
    R"("inode=%llu len=%lldB total_allocated=%lluB exporter=%s", REC->inode, REC->len, REC->total_allocated, REC->exporter)";

class DmaBufTracker : public DataSource {
 public:
  DmaBufTracker(const SourceContext& context, FtraceSource* kernel)
      : context_(context),
        kernel_(kernel),
        worker_(context.loop),
        release_poll_(Watch::Timer(context.loop, [this] {
          if (!worker_.is_busy() && !ledger_.empty()) TakeInventory([](const DmaBufInventory&) {});
        })) {}

  void Prepare(const Done& done) override;
  void DescribePresent(const Callback& done) override;
  void Stop(const Callback& done) override {
    release_poll_.Stop();
    done();
  }

 private:
  Status StandIn(const Result<KernelLayout>& layout, bool can_list_all);
  Status ListenToKprobes(const KernelLayout& layout, bool needs_exports);
  void WriteOrigin(std::string_view origin) const;
  void Observe(const EventFormat& format, int sign);
  void TakeInventory(const std::function<void(const DmaBufInventory&)>& then);
  void Settle(uint64_t time);

  const SourceContext context_;
  FtraceSource* const kernel_;
  DmaBufLedger ledger_;
  bool has_inventory_ = false;
  // When each inventory that is under way was asked for.
  std::deque<uint64_t> inventories_due_;
  Worker worker_;
  // Runs where nothing tells of releases.
  Watch release_poll_;
};

void DmaBufTracker::Prepare(const Done& done) {
  if (kernel_->recorded().contains(kDmaHeapEvent)) {
    WriteOrigin(kDmaHeapEvent.name);
    return done({});
  }
  using Means = std::pair<Result<KernelLayout>, bool>;
  const auto find_means = [has_kprobes = kernel_->tracefs().Exists("kprobe_events"),
                           proc = kernel_->proc()] {
    return Means(has_kprobes ? FindKernelLayout()
                             : Result<KernelLayout>(Error("this kernel has no kprobe events")),
                 CanListAllDmaBufs(proc));
  };
  worker_.Run(find_means, [this, done](const Means& means) {
    if (const Status stood_in = StandIn(means.first, means.second); !stood_in.ok()) {
      context_.service->Note("DMA-BUF allocations are not recorded: there is no dma_heap_stat, " +
                             stood_in.message());
    }
    done({});
  });
}

Status DmaBufTracker::StandIn(const Result<KernelLayout>& layout, bool can_list_all) {
  const Result<EventFormat> exports = kernel_->Listen({"dma_buf", "dma_buf_export"});
  // No tracepoint tells when the last reference goes.
  const Status probed = layout.ok() ? ListenToKprobes(*layout, !exports.ok()) : layout.status();
  if (!probed.ok() && !exports.ok())
    return Error("no dma_buf tracepoint, and {}", probed.message());
  if (!probed.ok() && !can_list_all) {
    return Error("and to see releases takes kprobes or the kernel's list in debugfs");
  }
  if (exports.ok()) Observe(*exports, 1);
  RETURN_IF_ERROR(kernel_->Declare(
      kDmaHeapEvent, MadeFormat(kDmaHeapEvent.name, kMadeEventId, kMadeFields, kMadePrintFormat),
      8));
  std::erase_if(kernel_->selection().unavailable,
                [](const UnavailableEvent& event) { return kDmaHeapEvent.Matches(event.name); });
  kernel_->AfterEachDrain([this](uint64_t time) { Settle(time); });

  const std::string origin = exports.ok() ? "dma_buf tracepoints" : "kprobes";
  WriteOrigin(origin);
  context_.service->Note(
      "DMA-BUF events come from " + origin +
      (probed.ok() ? "" : ", and releases are noticed by polling once a second"));
  if (!probed.ok()) release_poll_.StartEvery(kReleasePollMs);
  return {};
}

Status DmaBufTracker::ListenToKprobes(const KernelLayout& layout, bool needs_exports) {
  if (!layout.dma_buf.file.exists() || !layout.dma_buf.exporter.exists())
    return Error("the kernel's BTF has no struct dma_buf");
  const auto fetch = [&](const std::string& inode) {
    return fmt::format("ino=+{0}({1}):u{2} size=+{3}({1}):u64", layout.inode.number.offset(), inode,
                       kernel_->long_size() * 8, layout.inode.size.offset());
  };
  ASSIGN_OR_RETURN(const EventFormat releases,
                   kernel_->ListenToKprobe(false, "dma_buf_file_release " + fetch("$arg1")));
  if (needs_exports) {
    const std::string definition =
        fmt::format("dma_buf_export {} exp_name=+0(+{}($retval)):string",
                    fetch(fmt::format("+{}(+{}($retval))", layout.file.inode.offset(),
                                      layout.dma_buf.file.offset())),
                    layout.dma_buf.exporter.offset());
    ASSIGN_OR_RETURN(const EventFormat exports, kernel_->ListenToKprobe(true, definition));
    Observe(exports, 1);
  }
  Observe(releases, -1);
  return {};
}

void DmaBufTracker::WriteOrigin(std::string_view origin) const {
  WireWriter packet;
  packet.Message(fields::TracePacket::kTracerd,
                 [&] { packet.Bytes(fields::TracerdPacket::kDmabufSource, origin); });
  context_.sink->WritePermanentState(packet);
}

void DmaBufTracker::Observe(const EventFormat& format, int sign) {
  kernel_->Observe(
      format.id, [this, format, sign](uint32_t cpu, uint64_t timestamp, std::string_view record) {
        const RecordFields fields(format, record);
        const auto size = static_cast<int64_t>(fields.Integer("size"));
        // A failed export returns an error for a pointer, and then nothing is fetched.
        if (fields.Integer("ino") != 0 && size != 0) {
          ledger_.Note({timestamp, cpu, static_cast<int32_t>(fields.Integer("common_pid")),
                        fields.Integer("ino"), sign * size, std::string(fields.Text("exp_name"))});
        }
        return true;
      });
}

void DmaBufTracker::DescribePresent(const Callback& done) {
  TakeInventory([this, done](const DmaBufInventory& inventory) {
    context_.sink->WriteLatestState({StateTopic::kDmaBufs}, inventory.timestamp,
                                    inventory.Encode());
    done();
  });
}

void DmaBufTracker::TakeInventory(const std::function<void(const DmaBufInventory&)>& then) {
  const bool finds_releases = has_inventory_ && release_poll_.started();
  // The ledger must know every buffer that is older than the inventory.
  if (finds_releases) kernel_->Drain();
  inventories_due_.push_back(BootNanos());
  worker_.Run([proc = kernel_->proc()] { return TakeDmaBufInventory(proc); },
              [this, then, finds_releases](const DmaBufInventory& inventory) {
                inventories_due_.pop_front();
                if (!std::exchange(has_inventory_, true)) ledger_.Open(inventory);
                if (finds_releases && release_poll_.started()) {
                  ledger_.ReleaseMissing(inventory);
                  kernel_->Drain();
                }
                then(inventory);
              });
}

void DmaBufTracker::Settle(uint64_t time) {
  // An inventory adds changes at the time that it began, and totals must count those in order.
  if (time != FtraceSource::kEndOfTime) {
    if (!has_inventory_) return;
    if (!inventories_due_.empty()) time = std::min(time, inventories_due_.front());
  }
  for (const DmaBufChange& change : ledger_.Settle(time)) {
    MadeRecord record{.pid = change.tid,
                      .inode = change.inode,
                      .len = change.size,
                      .total_allocated = change.total};
    change.exporter.copy(record.exporter, sizeof(record.exporter));
    kernel_->Inject(change.cpu, change.timestamp,
                    {reinterpret_cast<const char*>(&record), sizeof(record)});
  }
}

}  // namespace

std::unique_ptr<DataSource> MakeDmaBufTracker(const SourceContext& context, FtraceSource* kernel) {
  if (kernel == nullptr || !kernel->selection().wants_dmabufs) return nullptr;
  return std::make_unique<DmaBufTracker>(context, kernel);
}

}  // namespace tracerd
