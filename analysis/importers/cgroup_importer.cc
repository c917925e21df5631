// Which cgroup each process is in, and each cgroup's usage, limits and events as counters.

#include <map>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

namespace usage = fields::CgroupUsage;

struct CgroupCounter {
  uint32_t field;
  std::string_view name;
  // It falls to zero when the cgroup is removed, or when a limit is lifted.
  bool is_size = true;
};

constexpr CgroupCounter kCounters[] = {
    {usage::kUsage, "memory.usage"},
    {usage::kLimit, "memory.limit"},
    {usage::kHighLimit, "memory.high_limit"},
    {usage::kSwap, "memory.swap"},
    {usage::kAnon, "memory.anon"},
    {usage::kFile, "memory.file"},
    {usage::kShmem, "memory.shmem"},
    {usage::kKernel, "memory.kernel"},
    {usage::kSlabReclaimable, "memory.slab_reclaimable"},
    {usage::kSlabUnreclaimable, "memory.slab_unreclaimable"},
    {usage::kPageTables, "memory.page_tables"},
    {usage::kKernelStacks, "memory.kernel_stacks"},
    {usage::kPercpu, "memory.percpu"},
    {usage::kVmalloc, "memory.vmalloc"},
    {usage::kSockets, "memory.sockets"},
    {usage::kHighEvents, "events.high", false},
    {usage::kLimitEvents, "events.limit", false},
    {usage::kOomEvents, "events.oom", false},
    {usage::kOomKills, "events.oom_kill", false},
    {usage::kSomeStallUs, "pressure.some_us", false},
    {usage::kFullStallUs, "pressure.full_us", false},
};

class CgroupImporter : public Importer {
 public:
  explicit CgroupImporter(ImportContext* context) : context_(context) {
    context->OnOwnMessage(fields::TracerdPacket::kProcessCgroup,
                          [this](int64_t ts, MessageView message) { AddMember(ts, message); });
    context->OnOwnMessage(fields::TracerdPacket::kCgroupUsage,
                          [this](int64_t ts, MessageView message) { AddUsage(ts, message); });
  }

  void Finish() override { context_->cgroups.Find(context_->trace.FindMetadata("traced_cgroup")); }

 private:
  void AddMember(int64_t ts, MessageView message) {
    const uint32_t upid = context_->tasks.Process(message.Integer(fields::ProcessCgroup::kPid));
    const uint32_t cgroup = context_->cgroups.Find(message.Text(fields::ProcessCgroup::kPath));
    ProcessRow& process = context_->trace.processes[upid];
    if (cgroup == process.cgroup) return;
    process.earlier_cgroup = std::exchange(process.cgroup, cgroup);
    process.moved_ts = ts;
  }

  void AddUsage(int64_t ts, MessageView message) {
    const uint32_t cgroup = context_->cgroups.Find(message.Text(usage::kPath));
    if (cgroup == kNone) return;
    const bool is_removed = message.Integer(usage::kIsRemoved) != 0;
    for (const CgroupCounter& counter : kCounters) {
      const std::pair key(cgroup, counter.field);
      const bool is_limit = counter.field == usage::kLimit || counter.field == usage::kHighLimit;
      // A removed cgroup keeps its limit, which is what a kill just before it is measured by.
      const bool falls_to_zero =
          counter.is_size && tracks_.contains(key) && !(is_removed && is_limit);
      if (!message.Has(counter.field) && !falls_to_zero) continue;
      const auto [entry, is_new] = tracks_.try_emplace(key);
      if (is_new) {
        entry->second =
            context_->tracks.CounterTrack("cgroup", counter.name, {Owner::Kind::kCgroup, cgroup});
      }
      context_->tracks.Count({ts}, entry->second, message.Integer(counter.field));
    }
  }

  ImportContext* const context_;
  // By cgroup and field.
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> tracks_;
};

}  // namespace

std::unique_ptr<Importer> MakeCgroupImporter(ImportContext* context) {
  return std::make_unique<CgroupImporter>(context);
}

}  // namespace tracerd
