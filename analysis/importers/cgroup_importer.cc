// Which cgroup each process is in, and each cgroup's usage, limits and events as counters.

#include <map>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

namespace usage = fields::CgroupUsage;

// In the order of CgroupFigure.
constexpr std::array<uint32_t, kCgroupFigureNames.size()> kFields = {usage::kUsage,
                                                                     usage::kLimit,
                                                                     usage::kHighLimit,
                                                                     usage::kSwap,
                                                                     usage::kAnon,
                                                                     usage::kFile,
                                                                     usage::kShmem,
                                                                     usage::kKernel,
                                                                     usage::kSlabReclaimable,
                                                                     usage::kSlabUnreclaimable,
                                                                     usage::kPageTables,
                                                                     usage::kKernelStacks,
                                                                     usage::kPercpu,
                                                                     usage::kVmalloc,
                                                                     usage::kSockets,
                                                                     usage::kFileDirty,
                                                                     usage::kFileWriteback,
                                                                     usage::kFileMapped,
                                                                     usage::kActiveFile,
                                                                     usage::kInactiveFile,
                                                                     usage::kHighEvents,
                                                                     usage::kLimitEvents,
                                                                     usage::kOomEvents,
                                                                     usage::kOomKills,
                                                                     usage::kSomeStallUs,
                                                                     usage::kFullStallUs,
                                                                     usage::kFileRefaulted,
                                                                     usage::kSwappedIn};

class CgroupImporter : public Importer {
 public:
  explicit CgroupImporter(ImportContext* context) : context_(context) {
    context->OnOwnMessage(fields::TracerdPacket::kProcessCgroup,
                          [this](int64_t, MessageView message) { AddMember(message); });
    context->OnOwnMessage(fields::TracerdPacket::kCgroupUsage,
                          [this](int64_t ts, MessageView message) { AddUsage(ts, message); });
  }

  void Finish() override { context_->cgroups.Find(context_->trace.FindMetadata("traced_cgroup")); }

 private:
  void AddMember(MessageView message) {
    const uint32_t upid = context_->tasks.Process(message.Integer(fields::ProcessCgroup::kPid));
    context_->tasks.MoveToCgroup(
        upid, context_->cgroups.Find(message.Text(fields::ProcessCgroup::kPath)));
  }

  void AddUsage(int64_t ts, MessageView message) {
    const uint32_t cgroup = context_->cgroups.Find(message.Text(usage::kPath));
    if (cgroup == kNone) return;
    if (message.Has(usage::kContainerName))
      context_->cgroups.Name(cgroup, message.Text(usage::kContainerName));
    const bool is_removed = message.Integer(usage::kIsRemoved) != 0;
    for (size_t figure = 0; figure < kFields.size(); ++figure) {
      const uint32_t field = kFields[figure];
      const std::pair key(cgroup, field);
      const bool is_size = static_cast<CgroupFigure>(figure) < CgroupFigure::kHighEvents;
      const bool is_limit = field == usage::kLimit || field == usage::kHighLimit;
      // A size falls to zero when the cgroup is removed, or a limit is lifted. But a removed cgroup
      // keeps its limit, which is what a kill just before it is measured by.
      const bool falls_to_zero = is_size && tracks_.contains(key) && !(is_removed && is_limit);
      if (!message.Has(field) && !falls_to_zero) continue;
      const auto [entry, is_new] = tracks_.try_emplace(key);
      if (is_new) {
        entry->second = context_->tracks.CounterTrack("cgroup", kCgroupFigureNames[figure],
                                                      {Owner::Kind::kCgroup, cgroup});
      }
      context_->tracks.Count({ts}, entry->second, message.Integer(field));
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
