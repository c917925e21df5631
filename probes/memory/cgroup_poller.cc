#include "probes/memory/cgroup_poller.h"

#include <set>

#include "base/cgroup_path.h"
#include "base/container_path.h"
#include "base/worker.h"
#include "probes/change_writer.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/memory/cgroup_usage.h"
#include "probes/memory_notes.h"
#include "probes/procfs/container_lookup.h"
#include "probes/procfs/cpu_budget.h"
#include "probes/procfs/poll_pace.h"

namespace tracerd {
namespace {

namespace field = fields::CgroupUsage;

constexpr uint64_t kPartsOfCore = 1000;
// Its polls are rare already, and a history needs each of them.
constexpr uint64_t kPartsOfCoreLeftOn = 500;
// For the polls that kills and new processes call for.
constexpr uint64_t kPartsOfCoreOutOfTurn = 200;

// One that is held at a limit keeps its usage, while its events and its pressure go on.
bool IsNearLimit(const CgroupValues& values) {
  return std::ranges::any_of(std::array{field::kLimit, field::kHighLimit}, [&](uint32_t limit) {
    return values.contains(limit) && values.at(field::kUsage) > values.at(limit) / 10 * 9;
  });
}

bool HasSuffered(const CgroupValues& earlier, const CgroupValues& now) {
  constexpr std::array kSigns = {field::kSomeStallUs, field::kFileRefaulted, field::kSwappedIn};
  return std::ranges::any_of(kSigns, [&](uint32_t sign) {
    return earlier.contains(sign) && now.contains(sign) && earlier.at(sign) != now.at(sign);
  });
}

WireWriter Encode(const std::string& path, const std::string& name, const CgroupValues& values) {
  WireWriter out;
  out.Message(fields::TracerdPacket::kCgroupUsage, [&] {
    out.Bytes(field::kPath, path);
    if (!name.empty()) out.Bytes(field::kContainerName, name);
    for (const auto& [number, value] : values) out.Integer(number, value);
  });
  return out;
}

class CgroupPoller : public DataSource {
 public:
  CgroupPoller(const SourceContext& context, const Procfs& proc, CgroupTree tree,
               FtraceSource* kernel)
      : sink_(context.sink),
        settings_(*context.settings.memory),
        is_left_on_(IsLeftOn(context.settings)),
        proc_(proc),
        tree_(std::move(tree)),
        top_(tree_.top()),
        notes_(sink_),
        changes_(sink_, settings_.buffer, StateTopic::kCgroup,
                 ChangeWriter::InField(fields::TracePacket::kTracerd)),
        pace_(context, proc, settings_.cgroup_period_ms),
        lull_(context.lull),
        chore_(lull_, Lull::Chore::kAfterActivity, kPeriodInLullMs),
        worker_(context.loop),
        timer_(Watch::Timer(context.loop, [this] {
          const bool can_pay = budget_.allows_work();
          if (!worker_.is_busy() && pace_.IsDue(can_pay) && chore_.IsDue())
            Poll(is_left_on_ ? Depth::kMoved : Depth::kChanged, can_pay ? &budget_ : nullptr);
        })) {
    if (kernel != nullptr) ListenTo(kernel);
  }

  void Start(const Done& done) override {
    lull_->Pace(&timer_, pace_.tick_ms());
    Poll(Depth::kAll, nullptr);
    worker_.WhenDone([done] { done({}); });
  }

  void DescribePresent(const Callback& done) override {
    Poll(Depth::kChanged, nullptr);
    worker_.WhenDone(done);
  }

  void Stop(const Callback& done) override {
    timer_.Stop();
    worker_.WhenDone(done);
  }

 private:
  static constexpr uint64_t kPeriodInLullMs = 30'000;
  // The kubelet tells a container's name only once that has started.
  static constexpr uint64_t kPatienceForName = 30 * kNanosPerSecond;
  static constexpr size_t kMostEntered = 100;

  // Which cgroups have more than their usage read. kMoved lets small changes wait.
  enum class Depth { kMoved, kChanged, kAll };

  struct Known {
    int32_t id = 0;
    CgroupValues values;
    uint64_t read_at = 0;
    // Between its last two readings.
    bool has_suffered = false;
    std::string name;
    // Zero once its name is no longer sought.
    uint64_t sought_until = 0;
  };

  static uint64_t ChooseTolerance(Depth depth, const Known& known) {
    constexpr uint64_t kSmallChange = 1 << 20;
    constexpr uint64_t kLongestWait = 60 * kNanosPerSecond;
    const bool can_wait = !known.has_suffered && BootNanos() - known.read_at < kLongestWait;
    return depth == Depth::kMoved && can_wait ? kSmallChange : 0;
  }

  struct Polled {
    CgroupReadings readings;
    // By path, those that were found this time.
    std::map<std::string, std::string> names;
    uint64_t time = 0;
    uint64_t cost = 0;
  };

  // A container can come, reach its limit and be removed between two polls.
  void ListenTo(FtraceSource* kernel) {
    if (!kernel->traced_cgroup().empty()) top_ = kernel->traced_cgroup();
    kernel->OnEach(kOomKillEvent, [this](uint64_t, const RecordFields&) { has_kill_ = true; });
    kernel->OnEach(kCgroupMoveEvent, [this](uint64_t, const RecordFields& fields) {
      const std::string path(fields.Text("dst_path"));
      if (known_.contains(path)) return;
      has_new_cgroup_ = true;
      const std::string_view container = ContainerPath::Parse(path).container;
      if (!container.empty() && IsWithinCgroup(container, top_) && entered_.size() < kMostEntered)
        entered_.emplace(container);
    });
    kernel->AfterEachDrain([this](uint64_t) {
      if (!timer_.started() || worker_.is_busy()) return;
      if (has_kill_ && after_kills_.allows_work()) {
        Poll(Depth::kAll, &after_kills_);
        has_kill_ = has_new_cgroup_ = false;
      } else if (has_new_cgroup_ && budget_.allows_work()) {
        Poll(Depth::kChanged, &budget_);
        has_new_cgroup_ = false;
      }
    });
  }

  void Poll(Depth depth, CpuBudget* payer) {
    SettledCgroups settled;
    std::set<std::string> sought = std::exchange(entered_, {});
    std::set<std::string> not_sought;
    for (const auto& [path, known] : known_) {
      if (depth != Depth::kAll && !IsNearLimit(known.values))
        settled[path] = {known.values.at(field::kUsage), ChooseTolerance(depth, known)};
      if (known.sought_until != 0) sought.insert(path);
      if (known.sought_until == 0 && !settled.contains(path)) not_sought.insert(path);
    }
    const auto read = [proc = proc_, tree = tree_, top = top_, settled = std::move(settled),
                       sought = std::move(sought), not_sought = std::move(not_sought)] {
      const CpuStopwatch stopwatch;
      CgroupReadings readings = ReadCgroups(tree, top, settled);
      std::vector<std::string> nameless(sought.begin(), sought.end());
      for (const CgroupReading& each : readings.cgroups) {
        const bool is_new = !settled.contains(each.path) && !not_sought.contains(each.path);
        if (is_new && !sought.contains(each.path)) nameless.push_back(each.path);
      }
      return Polled{std::move(readings), LookUpContainers(proc, nameless), BootNanos(),
                    stopwatch.Elapsed()};
    };
    worker_.Run(read, [this, payer](const Polled& polled) {
      const CpuStopwatch stopwatch;
      Write(polled);
      if (payer != nullptr) payer->Spend(polled.cost + stopwatch.Elapsed());
    });
  }

  // `values` are empty if they have not changed.
  void Update(const Polled& polled, const std::string& path, const CgroupValues& values,
              Known* known) {
    if (known->id == 0) {
      known->id = ++last_id_;
      if (MayHaveContainerName(path)) known->sought_until = polled.time + kPatienceForName;
    }
    const auto name = polled.names.find(path);
    bool has_changed = name != polled.names.end() && name->second != known->name;
    if (has_changed) known->name = name->second;
    if (has_changed || polled.time > known->sought_until) known->sought_until = 0;
    if (!values.empty()) {
      known->read_at = polled.time;
      known->has_suffered = HasSuffered(known->values, values);
      has_changed |= values != std::exchange(known->values, values);
    }
    if (has_changed) changes_.Set(known->id, polled.time, Encode(path, known->name, known->values));
  }

  void Write(const Polled& polled) {
    if (polled.readings.are_too_many) {
      notes_.Add(
          fmt::format("Only {} cgroups were polled, which is the bound: the deepest are "
                      "known only as part of their parents.",
                      FormatCount(kMaxCgroups)));
    }
    std::map<std::string, Known> earlier = std::exchange(known_, {});
    for (const auto& [path, values] : polled.readings.cgroups) {
      auto node = earlier.extract(path);
      if (!node && values.empty()) continue;
      Known& known = node ? known_.insert(std::move(node)).position->second : known_[path];
      Update(polled, path, values, &known);
    }
    for (const auto& [path, name] : polled.names) {
      if (known_.contains(path)) continue;
      Known& gone = earlier[path];
      if (gone.id == 0) gone.id = ++last_id_;
      gone.name = name;
    }
    for (const auto& [path, gone] : earlier) {
      if (polled.readings.are_too_many) {
        changes_.Withdraw(gone.id, polled.time);
      } else {
        changes_.End(gone.id, polled.time, Encode(path, gone.name, {{field::kIsRemoved, 1}}));
      }
    }
    changes_.Write();
    sink_->Publish();
  }

  PacketSink* const sink_;
  const MemorySettings settings_;
  const bool is_left_on_;
  const Procfs proc_;
  const CgroupTree tree_;
  std::string top_;
  MemoryNotes notes_;
  ChangeWriter changes_;
  std::map<std::string, Known> known_;
  // Containers that a task has entered since the last poll, which may be gone by the next.
  std::set<std::string> entered_;
  int32_t last_id_ = 0;
  bool has_kill_ = false;
  bool has_new_cgroup_ = false;
  CpuBudget budget_{is_left_on_ ? kPartsOfCoreLeftOn : kPartsOfCore, 30 * kNanosPerSecond};
  CpuBudget after_kills_{kPartsOfCoreOutOfTurn, 120 * kNanosPerSecond};
  PollPace pace_;
  Lull* const lull_;
  Lull::Chore chore_;
  Worker worker_;
  Watch timer_;
};

}  // namespace

std::unique_ptr<DataSource> MakeCgroupPoller(const SourceContext& context, const Procfs& proc,
                                             FtraceSource* kernel) {
  if (!context.settings.memory || context.settings.memory->cgroup_period_ms == 0) return nullptr;
  Result<CgroupTree> tree = CgroupTree::Find(proc);
  if (!tree.ok()) return nullptr;
  return std::make_unique<CgroupPoller>(context, proc, *std::move(tree), kernel);
}

}  // namespace tracerd
