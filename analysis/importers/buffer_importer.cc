// ION and DMA-BUF heaps: their totals, each thread's changes, and each buffer's life and holders.

#include <fmt/core.h>

#include <map>
#include <set>

#include "analysis/importers/importers.h"
#include "analysis/names/process_names.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

namespace inventory = fields::DmaBufInventory;

struct Heap {
  bool is_ion;
  std::string_view total;
  std::string_view change;
  std::string_view buffers;
};

constexpr Heap kIon{true, "mem.ion", "mem.ion_change", "mem.ion_buffer"};
constexpr Heap kDmaHeap{false, "mem.dma_heap", "mem.dma_heap_change", "mem.dma_buffer"};

class BufferImporter : public Importer {
 public:
  explicit BufferImporter(ImportContext* context)
      : trace_(context->trace), tasks_(context->tasks), tracks_(context->tracks) {
    for (const int64_t sign : {1, -1}) {
      context->On(sign > 0 ? "ion_heap_grow" : "ion_heap_shrink",
                  {"heap_name", "len", "total_allocated"},
                  [this, sign](const Event& event, Field heap, Field size, Field total_before) {
                    const std::string name(heap.text().empty() ? "unknown" : heap.text());
                    const uint64_t change = sign * size.value().integer;
                    Count(event, "mem.ion." + name,
                          static_cast<int64_t>(total_before.value().integer + change),
                          "mem.ion_change." + name, static_cast<int64_t>(change));
                  });
    }
    context->On("ion_stat", {"buffer_id", "len", "total_allocated"},
                [this](const Event& event, Field id, Field change, Field total) {
                  Change(event, kIon, id.number(), change.number(), total.number(), {});
                });
    context->On("dma_heap_stat", {"inode", "len", "total_allocated", "exporter"},
                [this](const Event& event, Field inode, Field change, Field total, Field exporter) {
                  Change(event, kDmaHeap, inode.number(), change.number(), total.number(),
                         exporter.text());
                });
    context->On("dmabuf_rss_stat", {"rss"}, [this](const Event& event, Field size) {
      const Owner process = Owner::Process(tasks_.ProcessOf(event.utid));
      tracks_.Count(event, tracks_.CounterTrack("process_memory", "mem.dmabuf_rss", process),
                    size.number());
    });
    context->OnPacket(fields::TracePacket::kGpuMemTotalEvent,
                      [this](int64_t ts, std::string_view message) {
                        ImportGpuMemory(ts, MessageView(message));
                      });
    context->OnOwnMessage(fields::TracerdPacket::kDmabufInventory,
                          [this](int64_t ts, MessageView list) { TakeInventory(ts, list); });
  }

  // Names are final only now.
  void Finish() override {
    std::map<uint32_t, std::string> holders;
    for (const BufferHolderRow& holder : trace_.buffer_holders) {
      if (holder.ts != trace_.buffers[holder.buffer].listed_ts) continue;
      const ProcessRow& process = trace_.processes[holder.upid];
      std::string& text = holders[holder.buffer];
      const std::string_view first = trace_.strings[process.name];
      const std::string_view name =
          WithoutTitle(first) == first ? first : trace_.strings[process.program];
      text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", name.empty() ? "unnamed" : name,
                          process.pid);
    }
    for (const auto& [buffer, text] : holders)
      trace_.buffers[buffer].holders = trace_.strings.Intern(text);
  }

 private:
  using Key = std::pair<bool, uint64_t>;

  struct Alive {
    uint32_t buffer = kNone;
    uint32_t slice = kNone;
    // What the account has been told of it.
    int64_t counted_size = 0;
  };

  // The buffers of other exporters than "system-uncached", "qcom,system" and the like are in shmem,
  // or are not in RAM.
  void Recount(int64_t ts, Alive* alive) {
    const BufferRow& buffer = trace_.buffers[alive->buffer];
    const std::string_view exporter = trace_.strings[buffer.exporter];
    const bool counts = !buffer.free_ts && !buffer.unseen_ts &&
                        (exporter.empty() || exporter.find("system") != std::string_view::npos);
    const int64_t size = counts ? std::clamp<int64_t>(buffer.size, 0, kLargestSize >> 10) : 0;
    const int64_t change = size - std::exchange(alive->counted_size, size);
    if (change != 0) trace_.AddFact(ts, fact::Buffer{change, change > 0 && !buffer.ts});
  }

  void Count(const Event& event, std::string_view total_name, int64_t total,
             std::string_view change_name, int64_t change) {
    tracks_.Count(event, tracks_.CounterTrack("heap", total_name), total);
    tracks_.Count(
        event, tracks_.CounterTrack("heap_change", change_name, Owner::Thread(event.utid)), change);
  }

  void ImportGpuMemory(int64_t ts, MessageView message) {
    const int64_t pid = message.Integer(fields::GpuMemTotalEvent::kPid);
    const Owner owner = pid == 0 ? Owner() : Owner::Process(tasks_.Process(pid));
    tracks_.Count({ts}, tracks_.CounterTrack("gpu_memory", "GPU Memory", owner),
                  message.Integer(fields::GpuMemTotalEvent::kSize));
  }

  Alive& FindOrAdd(Key key, int64_t size) {
    Alive& alive = alive_[key];
    if (alive.buffer == kNone) {
      alive.buffer = trace_.buffers.size();
      trace_.buffers.push_back({.is_ion = key.first, .key = key.second, .size = size});
    }
    return alive;
  }

  void Release(Key key, int64_t ts) {
    Alive alive = alive_.extract(key).mapped();
    trace_.buffers[alive.buffer].free_ts = ts;
    Recount(ts, &alive);
    tracks_.EndSlice(ts, alive.slice);
    if (!key.first) freed_.insert(key.second);
  }

  void Change(const Event& event, const Heap& heap, uint64_t id, int64_t change, int64_t total,
              std::string_view exporter) {
    Count(event, heap.total, total, heap.change, change);
    const Key key{heap.is_ion, id};
    if (change < 0) {
      // An inventory can find a buffer gone before its event comes.
      if (!alive_.contains(key) && !heap.is_ion && freed_.contains(id)) return;
      Recount(event.ts, &FindOrAdd(key, static_cast<int64_t>(-static_cast<uint64_t>(change))));
      return Release(key, event.ts);
    }
    if (change == 0) return;
    // The ID is in use again, so the last buffer's release was lost.
    if (alive_.contains(key) && trace_.buffers[alive_[key].buffer].ts) Release(key, event.ts);
    Alive& alive = FindOrAdd(key, change);
    alive.slice = tracks_.BeginInLane(event, "buffers", heap.buffers, {},
                                      fmt::format("{} kB", change / 1024));
    tasks_.ProcessOf(event.utid);
    BufferRow& buffer = trace_.buffers[alive.buffer];
    buffer.ts = event.ts;
    buffer.utid = event.utid;
    if (!exporter.empty()) buffer.exporter = trace_.strings.Intern(exporter);
    Recount(event.ts, &alive);
  }

  void TakeInventory(int64_t ts, MessageView list) {
    list.ForEachMessage(inventory::kBuffer, [&](MessageView listed) {
      const Key key{false, listed.Integer(inventory::Buffer::kInode)};
      const uint32_t id = FindOrAdd(key, listed.Integer(inventory::Buffer::kSize)).buffer;
      trace_.buffers[id].listed_ts = ts;
      trace_.buffers[id].unseen_ts.reset();
      if (const std::string_view exporter = listed.Text(inventory::Buffer::kExporter);
          !exporter.empty())
        trace_.buffers[id].exporter = trace_.strings.Intern(exporter);
      Recount(ts, &alive_[key]);
      listed.ForEachMessage(inventory::Buffer::kHolder, [&](MessageView holder) {
        trace_.buffer_holders.push_back(
            {ts, id, tasks_.Process(holder.Integer(inventory::Holder::kPid)),
             static_cast<uint32_t>(holder.Integer(inventory::Holder::kDescriptors)),
             static_cast<uint32_t>(holder.Integer(inventory::Holder::kMappings))});
      });
    });
    const bool is_complete = list.Integer(inventory::kComplete) != 0;
    const bool has_events = !trace_.FindMetadata("dmabuf_source").empty();
    for (const auto& [key, alive] : std::map(alive_)) {
      if (key.first || trace_.buffers[alive.buffer].listed_ts == ts) continue;
      BufferRow& buffer = trace_.buffers[alive.buffer];
      buffer.listed_ts = ts;
      if (!is_complete && !has_events && !buffer.unseen_ts) buffer.unseen_ts = ts;
      Recount(ts, &alive_[key]);
      // Events tell of every release after an allocation, unless some are lost.
      if (is_complete && (has_losses_ || !buffer.ts)) Release(key, ts);
    }
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  TrackTracker& tracks_;
  const bool has_losses_ = !trace_.stats.Describe(Stats::Severity::kDataLoss).empty();
  std::map<Key, Alive> alive_;
  std::set<uint64_t> freed_;
};

}  // namespace

std::unique_ptr<Importer> MakeBufferImporter(ImportContext* context) {
  return std::make_unique<BufferImporter>(context);
}

}  // namespace tracerd
