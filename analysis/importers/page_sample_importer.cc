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
      : trace_(context->trace), memory_(trace_.memory), cgroups_(context->cgroups) {
    namespace own = fields::TracerdPacket;
    context->OnOwnMessage(own::kPageSampling,
                          [this](int64_t ts, MessageView message) { Begin(ts, message); });
    context->OnOwnMessage(own::kPageStack,
                          [this](int64_t, MessageView message) { AddStack(message); });
    context->OnOwnMessage(own::kPageOwner,
                          [this](int64_t ts, MessageView message) { AddChange(ts, message); });
    context->OnOwnMessage(own::kOomStack, [this](int64_t ts, MessageView message) {
      const std::vector<std::string_view> frames = FramesIn(message, fields::OomStack::kFrame);
      memory_.oom_contexts.push_back(
          {ts, IsAtCgroupLimit(frames), std::ranges::count(frames, "moom_callback") != 0});
    });
  }

  // An owner can be written after its process has gone, so it is looked up among all of them.
  void Finish() override {
    if (memory_.sample_interval != 0)
      trace_.SetMetadata({"page_sample_interval", "", memory_.sample_interval});
    if (memory_.has_lost_samples) trace_.SetMetadata({"page_samples_were_lost", "", 1});
    if (memory_.owners.empty()) return;
    for (uint32_t upid = 0; upid < trace_.processes.size(); ++upid) {
      const ProcessRow& process = trace_.processes[upid];
      std::vector<Bearer>& bearers = bearers_[process.pid];
      const int64_t after_ts = bearers.empty() ? INT64_MIN : bearers.back().earliest_ts;
      bearers.push_back({upid, std::max(process.start_ts.value_or(INT64_MIN), after_ts)});
    }
    for (uint32_t owner = 0; owner < tasks_.size(); ++owner) {
      if (tasks_[owner].pid != 0) memory_.owners[owner].upid = FindOrAddProcess(owner);
    }
  }

 private:
  // What the trace says of an owner's process.
  struct Task {
    int64_t pid = 0;
    StringId name = StringId::kNull;
    int64_t since_ts = 0;
    bool was_seen_alive = false;
    // When it was first said to have exited.
    std::optional<int64_t> gone_ts;
  };

  // One of the processes that have had an ID. In a long trace there can be many.
  struct Bearer {
    uint32_t upid = kNone;
    // It did not begin before this.
    int64_t earliest_ts = 0;
  };

  struct Held {
    uint32_t owner = kNone;
    int64_t size = 0;
  };

  void Begin(int64_t ts, MessageView message) {
    constexpr int64_t kLargestInterval = 1 << 30;
    // Probes that replace dead ones know nothing of what those had sampled.
    if (std::exchange(began_ts_, ts) != ts) {
      for (const auto& [id, held] : std::exchange(held_, {}))
        memory_.changes.push_back({ts, held.owner, 0, -held.size});
    }
    memory_.sample_interval =
        std::clamp<int64_t>(message.Integer(fields::PageSampling::kInterval), 0, kLargestInterval);
    if (message.Has(fields::PageSampling::kSource))
      trace_.SetMetadata(
          {"page_sample_source", std::string(message.Text(fields::PageSampling::kSource))});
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
      if (const auto ended = held_.extract(id))
        memory_.changes.push_back({ts, ended.mapped().owner, 0, -ended.mapped().size});
      return;
    }
    Held& held = held_[id];
    if (held.owner == kNone) {
      held.owner = memory_.owners.size();
      memory_.owners.push_back(DescribeStack(message));
      tasks_.emplace_back();
    }
    UpdateTask(ts, message, held.owner);

    const auto interval = static_cast<double>(memory_.sample_interval);
    const int64_t exact = static_cast<uint32_t>(message.Integer(owner_field::kExactSamples));
    const int64_t size = std::min(samples * memory_.sample_interval, kLargestSize);
    const double variance =
        static_cast<double>(std::max<int64_t>(samples - exact, 0)) * interval * interval;
    if (size != held.size)
      memory_.changes.push_back({ts, held.owner, size, size - held.size, variance});
    held.size = size;
  }

  void UpdateTask(int64_t ts, MessageView message, uint32_t owner) {
    memory_.owners[owner].cgroup = cgroups_.Find(message.Text(owner_field::kCgroup));
    Task& task = tasks_[owner];
    task.pid = message.Integer(owner_field::kPid);
    task.name = Intern(MaskThreadName(message.Text(owner_field::kName)));
    task.since_ts = message.Integer(owner_field::kSinceTs);
    if (message.Integer(owner_field::kHasExited) == 0) {
      task.was_seen_alive = true;
    } else if (!task.gone_ts) {
      task.gone_ts = ts;
    }
  }

  // The last that can be the task's, of those that had begun when it took its first page.
  uint32_t FindProcess(const Task& task, std::span<const Bearer> begun) const {
    uint32_t found = kNone;
    for (auto next = begun.rbegin(); next != begun.rend(); ++next) {
      const ProcessRow& process = trace_.processes[next->upid];
      // It had gone before the file began, so one that lives in the file only has the same ID.
      if (!task.was_seen_alive && process.end_ts.value_or(INT64_MAX) > task.gone_ts) continue;
      found = next->upid;
      // A late event or an inventory can bring an ID back as a process without a name.
      if (process.name != StringId::kNull) break;
    }
    return found;
  }

  uint32_t FindOrAddProcess(uint32_t owner) {
    const Task& task = tasks_[owner];
    std::vector<Bearer>& bearers = bearers_[task.pid];
    const auto too_late =
        std::ranges::upper_bound(bearers, task.since_ts, {}, &Bearer::earliest_ts);
    uint32_t upid = FindProcess(task, {bearers.begin(), too_late});
    if (upid == kNone) {
      upid = trace_.processes.size();
      trace_.processes.push_back({.pid = task.pid});
      const int64_t after_ts = too_late == bearers.begin() ? INT64_MIN : too_late[-1].earliest_ts;
      bearers.insert(too_late, {upid, after_ts});
    }
    ProcessRow& process = trace_.processes[upid];
    if (process.name == StringId::kNull)
      process.name = process.program = process.display_name = task.name;
    if (process.cgroup == kNone) process.cgroup = memory_.owners[owner].cgroup;
    if (!process.end_ts) process.end_ts = task.gone_ts;
    return upid;
  }

  TraceModel& trace_;
  MemoryRecords& memory_;
  CgroupTracker& cgroups_;
  int64_t began_ts_ = 0;
  // These two are by their IDs in the trace.
  std::map<int64_t, std::vector<StringId>> stacks_;
  std::map<int64_t, Held> held_;
  // By stack and mobility.
  std::map<std::pair<StringId, int64_t>, SampledOwner> described_;
  // By owner.
  std::vector<Task> tasks_;
  // By pid, in the order of time.
  std::map<int64_t, std::vector<Bearer>> bearers_;
};

}  // namespace

std::unique_ptr<Importer> MakePageSampleImporter(ImportContext* context) {
  return std::make_unique<PageSampleImporter>(context);
}

}  // namespace tracerd
