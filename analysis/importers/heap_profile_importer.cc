// Memory that is held, by stack: tracerd's heap profiles, and those of Perfetto's heapprofd.

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/importers/importers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace dump_field = fields::ProfilePacket::ProcessHeapSamples;
namespace sample_field = fields::ProfilePacket::HeapSample;

std::string_view KindOf(std::string_view heap) {
  if (heap == kKernelHeap) return kKernelKind;
  return heap.starts_with(kHeapPages) || heap == kMappedPages || heap == kSharedPages ? kPagesKind
                                                                                      : kHeapKind;
}

Held HeldIn(MessageView sample) {
  // So that millions of them can be added up.
  constexpr uint64_t kLargest = uint64_t{1} << 42;
  const auto difference = [&](uint32_t taken, uint32_t freed) {
    const uint64_t total = sample.Find(taken).value;
    return static_cast<int64_t>(
        std::min(total - std::min(total, sample.Find(freed).value), kLargest));
  };
  const bool is_of_peak = sample.Has(sample_field::kSelfMax);
  return {is_of_peak ? difference(sample_field::kSelfMax, 0)
                     : difference(sample_field::kSelfAllocated, sample_field::kSelfFreed),
          is_of_peak ? difference(sample_field::kSelfMaxCount, 0)
                     : difference(sample_field::kAllocCount, sample_field::kFreeCount),
          difference(sample_field::kError, 0)};
}

class HeapProfileImporter : public Importer {
 public:
  explicit HeapProfileImporter(ImportContext* context) : context_(context), trace_(context->trace) {
    context->Preview(
        fields::TracePacket::kProfilePacket,
        [this](int64_t ts, std::string_view bytes) { AddProfile(ts, MessageView(bytes)); });
    context->Preview(fields::TracePacket::kModuleSymbols,
                     [this](int64_t, std::string_view bytes) { symbols_.emplace_back(bytes); });
    context->OnOwnMessage(fields::TracerdPacket::kStackCounts,
                          [this](int64_t, MessageView counts) { SetCounts(counts); });
  }

  // A process's last profile comes after its end, so it is looked up among all of them.
  void Finish() override {
    for (const MessageView module : symbols_) context_->stacks.AddSymbols(module);
    for (uint32_t upid = 0; upid < trace_.processes.size() && !samples_.empty(); ++upid)
      upids_.emplace(trace_.processes[upid].pid, upid);
    for (const Sample& sample : samples_) AddChange(sample);
    std::ranges::stable_sort(trace_.stacks.changes, {}, &HeldChange::ts);
  }

 private:
  struct Sample {
    int64_t ts = 0;
    int64_t pid = 0;
    std::string_view heap;
    uint64_t callstack = 0;
    uint32_t callsite = kNone;
    Held held;
  };

  void AddProfile(int64_t ts, MessageView profile) {
    context_->stacks.AddProfilesData(profile);
    profile.ForEachMessage(fields::ProfilePacket::kProcessDumps,
                           [&](MessageView dump) { dumps_.emplace_back(ts, dump); });
    // Their stacks may be in a later part.
    if (profile.Integer(fields::ProfilePacket::kContinued) != 0) return;
    for (const auto& [dump_ts, dump] : std::exchange(dumps_, {})) AddDump(dump_ts, dump);
  }

  void AddDump(int64_t ts, MessageView dump) {
    const std::string_view heap =
        dump.Has(dump_field::kHeapName) ? dump.Text(dump_field::kHeapName) : kMallocHeap;
    const int64_t pid = static_cast<int32_t>(dump.Integer(dump_field::kPid));
    dump.ForEachMessage(dump_field::kSamples, [&](MessageView sample) {
      const uint32_t callsite =
          context_->stacks.CallsiteOf(sample.Integer(sample_field::kCallstackId));
      if (callsite != kNone)
        samples_.push_back({ts, pid, heap, sample.Find(sample_field::kCallstackId).value, callsite,
                            HeldIn(sample)});
    });
  }

  void SetCounts(MessageView counts) {
    const auto set = [&](std::string_view name, uint32_t field, std::string_view description) {
      int64_t& count = trace_.stats.Counter(name, Stats::Severity::kInfo, description);
      count = std::max<int64_t>(count, static_cast<uint32_t>(counts.Integer(field)));
    };
    set("stacks_complete", fields::StackCounts::kComplete,
        "stacks of programs that were unwound to their root");
    set("stacks_incomplete", fields::StackCounts::kIncomplete,
        "stacks of programs that lack their outer frames");
    set("stacks_missing", fields::StackCounts::kMissing,
        "stacks of programs that could not be unwound at all");
  }

  // Of the processes with that ID, the last that had begun by then.
  uint32_t FindOrAddProcess(int64_t pid, int64_t ts) {
    uint32_t found = kNone;
    for (auto [next, end] = upids_.equal_range(pid); next != end; ++next) {
      const ProcessRow& process = trace_.processes[next->second];
      const bool is_ghost = found != kNone && process.name == StringId::kNull;
      if (process.start_ts <= ts && !is_ghost) found = next->second;
    }
    if (found != kNone) return found;
    trace_.processes.Add({.pid = pid});
    return upids_.emplace(pid, trace_.processes.size() - 1)->second;
  }

  uint32_t SiteOf(const Sample& sample) {
    std::vector<HeldSite>& sites = trace_.stacks.sites;
    HeldSite site{.kind = KindOf(sample.heap),
                  .heap = trace_.strings.Intern(sample.heap),
                  .callsite = sample.callsite};
    if (site.kind != kKernelKind) site.upid = FindOrAddProcess(sample.pid, sample.ts);
    // Shared memory can outlast the process that has written it.
    if (site.upid != kNone && sample.heap != kSharedPages) {
      const ProcessRow& process = trace_.processes[site.upid];
      site.until_ts =
          std::min(process.teardown_ts.value_or(INT64_MAX), process.end_ts.value_or(INT64_MAX));
    }
    const auto [entry, is_new] =
        sites_.try_emplace({site.upid, site.heap, site.callsite}, sites.size());
    if (is_new) sites.push_back(site);
    return entry->second;
  }

  void AddChange(const Sample& sample) {
    const auto [part, is_new] =
        parts_.try_emplace({sample.pid, sample.heap, sample.callstack, sample.callsite});
    if (is_new) part->second.site = SiteOf(sample);
    const uint32_t id = part->second.site;
    const HeldSite& site = trace_.stacks.sites[id];
    // What a process has not freed at its end is what is wanted. Its pages all go then.
    if (site.kind == kPagesKind && sample.ts > site.until_ts) return;
    const Held before = std::exchange(part->second.held, sample.held);
    Held& total = totals_[id];
    total.size += sample.held.size - before.size;
    total.count += sample.held.count - before.count;
    total.error += sample.held.error - before.error;
    trace_.stacks.changes.push_back({std::min(sample.ts, site.until_ts), id, total});
  }

  // Several callstacks of a trace can be one callsite.
  struct Part {
    uint32_t site = kNone;
    Held held;
  };

  ImportContext* const context_;
  TraceModel& trace_;
  std::vector<std::pair<int64_t, MessageView>> dumps_;
  std::vector<Sample> samples_;
  std::vector<MessageView> symbols_;
  // By pid.
  std::multimap<int64_t, uint32_t> upids_;
  std::map<std::tuple<uint32_t, StringId, uint32_t>, uint32_t> sites_;
  // By pid, heap, callstack and callsite.
  std::map<std::tuple<int64_t, std::string_view, uint64_t, uint32_t>, Part> parts_;
  // By site.
  std::map<uint32_t, Held> totals_;
};

}  // namespace

std::unique_ptr<Importer> MakeHeapProfileImporter(ImportContext* context) {
  return std::make_unique<HeapProfileImporter>(context);
}

}  // namespace tracerd
