// The owners of sampled pages, and what the kernel was doing when it chose a victim.

#include <algorithm>
#include <map>

#include "analysis/importers/importers.h"
#include "analysis/importers/page_kinds.h"
#include "base/credentials/credentials.h"
#include "base/strings.h"

namespace tracerd {
namespace {

namespace owner_field = fields::PageOwner;

std::vector<std::string_view> FramesIn(MessageView message, uint32_t field) {
  std::vector<std::string_view> frames;
  message.ForEachMessage(field, [&](MessageView frame) { frames.push_back(frame.bytes()); });
  return frames;
}

class PageSampleImporter : public Importer {
 public:
  explicit PageSampleImporter(ImportContext* context)
      : trace_(context->trace),
        memory_(trace_.memory),
        tasks_(context->tasks),
        cgroups_(context->cgroups) {
    namespace own = fields::TracerdPacket;
    context->OnOwnMessage(own::kPageSampling,
                          [this](int64_t ts, MessageView message) { Begin(ts, message); });
    context->OnOwnMessage(own::kPageStack,
                          [this](int64_t, MessageView message) { AddStack(message); });
    context->OnOwnMessage(own::kPageOwner,
                          [this](int64_t ts, MessageView message) { AddChange(ts, message); });
    context->OnOwnMessage(own::kOomStack, [this](int64_t ts, MessageView message) {
      trace_.AddFact(ts, fact::OomStack{FindOomCause(FramesIn(message, fields::OomStack::kFrame))});
    });
  }

  void Finish() override {
    // An owner has the time of its samples, which can be well before the exit that it tells of. So
    // it counts only where nothing else has told.
    for (const auto [ts, upid] : said_to_have_exited_) {
      if (!trace_.processes[upid].end_ts) trace_.processes[upid].end_ts = ts;
    }
    if (memory_.sample_interval != 0)
      trace_.SetMetadata({"page_sample_interval", "", memory_.sample_interval});
    if (memory_.has_lost_samples) trace_.SetMetadata({"page_samples_were_lost", "", 1});
  }

 private:
  // Of an owner that holds something: its latest change.
  using Held = SampleChange;

  struct Exit {
    int64_t ts;
    uint32_t upid;
  };

  void Resize(int64_t ts, int64_t size, double variance, Held* held) {
    *held = {ts, held->owner, held->cgroup, size, size - held->size, variance};
    trace_.AddFact(ts, fact::Sample{memory_.changes.Add(*held)});
  }

  void Begin(int64_t ts, MessageView message) {
    constexpr int64_t kLargestInterval = 1 << 30;
    // Probes that replace dead ones know nothing of what those had sampled.
    if (std::exchange(began_ts_, ts) != ts) {
      for (auto& [id, held] : std::exchange(held_, {})) Resize(ts, 0, 0, &held);
    }
    memory_.sample_interval =
        std::clamp<int64_t>(message.Integer(fields::PageSampling::kInterval), 0, kLargestInterval);
    if (message.Has(fields::PageSampling::kSource))
      trace_.SetMetadata(
          {"page_sample_source", std::string(message.Text(fields::PageSampling::kSource))});
    memory_.samples_only_rises |= message.Integer(fields::PageSampling::kIsOnlyWhileRising) != 0;
    memory_.has_lost_samples |= message.Integer(fields::PageSampling::kHasLostEvents) != 0;
  }

  void AddStack(MessageView message) {
    std::vector<StringId>& frames = stacks_[message.Integer(fields::PageStack::kId)];
    frames.clear();
    for (const std::string_view frame : FramesIn(message, fields::PageStack::kFrame))
      frames.push_back(Intern(frame));
  }

  StringId Intern(std::string_view text) {
    return text.empty() ? StringId::kNull : trace_.strings.Intern(text);
  }

  SampledOwner Describe(MessageView message) {
    if (message.Has(owner_field::kStackId)) return DescribeStack(message);
    const PageKind kind = ClassifyByUse(message.Integer(owner_field::kUse));
    return {kind.category, Intern(kind.purpose)};
  }

  SampledOwner DescribeStack(MessageView message) {
    std::vector<std::string_view> frames;
    std::vector<std::string> from_root;
    for (const StringId frame : stacks_[message.Integer(owner_field::kStackId)]) {
      frames.push_back(trace_.strings[frame]);
      from_root.emplace(from_root.begin(), frame == StringId::kNull ? "?" : frames.back());
    }
    const StringId stack = Intern(Join(from_root, ";"));
    const int64_t mobility = message.Integer(owner_field::kMobility);
    const auto [described, is_new] = described_.try_emplace({stack, mobility});
    if (is_new) {
      const PageKind kind = ClassifyPage(frames, mobility);
      described->second = {kind.category, Intern(kind.purpose), Intern(kind.allocator), stack};
    }
    return described->second;
  }

  void AddChange(int64_t ts, MessageView message) {
    const int64_t id = message.Integer(owner_field::kId);
    const int64_t samples = static_cast<uint32_t>(message.Integer(owner_field::kSamples));
    if (samples == 0) {
      if (const auto ended = held_.extract(id)) Resize(ts, 0, 0, &ended.mapped());
      return;
    }
    Held& held = held_[id];
    if (held.owner == kNone) held.owner = memory_.owners.Add(Describe(message));
    const uint32_t cgroup = cgroups_.Find(message.Text(owner_field::kCgroup));
    const bool has_moved = std::exchange(held.cgroup, cgroup) != cgroup;
    if (message.Integer(owner_field::kPid) != 0)
      UpdateProcess(ts, message, cgroup, &memory_.owners[held.owner]);

    const auto interval = static_cast<double>(memory_.sample_interval);
    const int64_t exact = static_cast<uint32_t>(message.Integer(owner_field::kExactSamples));
    const int64_t size = std::min(samples * memory_.sample_interval, kLargestSize);
    const double variance =
        static_cast<double>(std::max<int64_t>(samples - exact, 0)) * interval * interval;
    if (size != held.size || has_moved) Resize(ts, size, variance, &held);
  }

  // An owner can be written after its process has gone, and then another may have its ID.
  uint32_t FindProcess(MessageView message) {
    const int64_t pid = message.Integer(owner_field::kPid);
    const bool has_exited = message.Integer(owner_field::kHasExited) != 0;
    const uint32_t latest = tasks_.FindLatestProcess(pid);
    if (latest == kNone) return has_exited ? tasks_.AddEndedProcess(pid) : tasks_.Process(pid);
    const ProcessRow& process = trace_.processes[latest];
    const int64_t since_ts = message.Integer(owner_field::kSinceTs);
    const bool is_namesake = process.start_ts
                                 ? *process.start_ts > since_ts
                                 : has_exited && !process.end_ts && since_ts < trace_.start_ts;
    return is_namesake ? tasks_.AddEndedProcess(pid) : latest;
  }

  // The owner tells what the rest of the trace does not.
  void UpdateProcess(int64_t ts, MessageView message, uint32_t cgroup, SampledOwner* owner) {
    if (owner->upid == kNone) owner->upid = FindProcess(message);
    ProcessRow& process = trace_.processes[owner->upid];
    if (process.name == StringId::kNull && process.program == StringId::kNull) {
      process.name = process.program = process.display_name =
          Intern(MaskThreadName(message.Text(owner_field::kName)));
    }
    if (process.cgroup == kNone) tasks_.MoveToCgroup(owner->upid, cgroup);
    if (message.Integer(owner_field::kHasExited) != 0 && !process.end_ts)
      said_to_have_exited_.Add({ts, owner->upid});
  }

  TraceModel& trace_;
  MemoryRecords& memory_;
  TaskTracker& tasks_;
  CgroupTracker& cgroups_;
  Rows<Exit> said_to_have_exited_;
  int64_t began_ts_ = 0;
  // These two are by their IDs in the trace.
  std::map<int64_t, std::vector<StringId>> stacks_;
  std::map<int64_t, Held> held_;
  // By stack and mobility.
  std::map<std::pair<StringId, int64_t>, SampledOwner> described_;
};

}  // namespace

std::unique_ptr<Importer> MakePageSampleImporter(ImportContext* context) {
  return std::make_unique<PageSampleImporter>(context);
}

}  // namespace tracerd
