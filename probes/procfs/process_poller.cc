#include "probes/procfs/process_poller.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>

#include "base/clock.h"
#include "base/worker.h"
#include "probes/change_writer.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/own_packet.h"
#include "probes/procfs/cpu_budget.h"
#include "probes/procfs/poll_pace.h"
#include "probes/procfs/task_facts.h"
#include "probes/procfs/task_names.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace process = fields::ProcessStats::Process;

struct Line {
  std::string_view key;
  uint32_t field;
};

constexpr Line kStatusLines[] = {
    {"VmSize", process::kVmSizeKb},     {"VmRSS", process::kVmRssKb},
    {"RssAnon", process::kRssAnonKb},   {"RssFile", process::kRssFileKb},
    {"RssShmem", process::kRssShmemKb}, {"VmSwap", process::kVmSwapKb},
    {"VmLck", process::kVmLockedKb},    {"VmHWM", process::kVmHwmKb}};
constexpr Line kRollupLines[] = {{"Rss", process::kSmrRssKb},
                                 {"Pss", process::kSmrPssKb},
                                 {"Pss_Anon", process::kSmrPssAnonKb},
                                 {"Pss_File", process::kSmrPssFileKb},
                                 {"Pss_Shmem", process::kSmrPssShmemKb},
                                 {"SwapPss", process::kSmrSwapPssKb},
                                 {"LazyFree", process::kSmrLazyFreeKb}};
constexpr size_t kMinorFaultsColumn = 10;
constexpr size_t kUserTimeColumn = 14;
constexpr size_t kSystemTimeColumn = 15;
constexpr size_t kMappedSizeColumn = 23;
constexpr size_t kResidentPagesColumn = 24;
// Reading smaps_rollup walks a process's page tables. After a poll has walked them all, the next
// such poll waits for this many times its CPU time, so on a large machine they take 2% of a core.
constexpr uint64_t kPartsForWalks = 50;
// Frugal polls take a fifth of a percent, and their walks a tenth.
constexpr uint64_t kPartsForFrugalPolls = 500;
constexpr uint64_t kPartsForFrugalWalks = 1000;
// A recording that is left on walks them all far less often.
constexpr uint64_t kPartsForWalksLeftOn = 6000;

// Less is not worth a walk.
constexpr int64_t kLeastSharedKb = 1 << 10;
constexpr int64_t kLeastChangeOfOwnHeapKb = 16 << 10;

// By field number.
using Values = std::map<uint32_t, int64_t>;

// What tells that a process's PSS has changed. A page that is copied on a write leaves RSS as it
// was, but is a fault.
struct Activity {
  int64_t rss_kb = 0;
  int64_t anon_kb = 0;
  int64_t faults = 0;
  // It shared next to none of its heap, and has not forked since. Only when left on.
  bool has_own_heap = false;
};

// From `stat`, which costs a fraction of the other files. Sizes seldom change while this does not.
struct Footprint {
  bool operator==(const Footprint&) const = default;

  int64_t faults = 0;
  int64_t mapped_size = 0;
  int64_t resident_pages = 0;
};

struct Reading {
  int32_t pid = 0;
  std::string name;
  // Taken after the files were read, so that the values are never from a later time.
  uint64_t time = 0;
  Values values;
  // Empty if this poll left smaps_rollup out.
  Values rollup;
  bool is_owed_a_walk = false;
  Activity activity;
  Footprint footprint;
  int32_t parent = 0;
};

// What a poll that does not walk every process goes by. All are by pid.
struct Earlier {
  // What a process had done when its smaps_rollup was last read.
  std::unordered_map<int32_t, Activity> at_rollup;
  // One that has not run since is passed over.
  std::unordered_map<int32_t, uint64_t> cpu_times;
  // So is one that still has this.
  std::unordered_map<int32_t, Footprint> footprints;
  // The polls have used up their CPU time, most of which goes to walks.
  bool puts_off_walks = false;
};

// Between the polls that walk every process, one is walked if it is new, if its RSS has changed by
// a tenth, or if it has faulted on a fiftieth of its pages. The change cost more than the walk
// does.
bool IsRollupStale(const Earlier& earlier, int32_t pid, const Activity& now) {
  const auto found = earlier.at_rollup.find(pid);
  if (found == earlier.at_rollup.end()) return true;
  const Activity& then = found->second;
  // Of such a heap, `status` tells all but what it has freed lazily.
  if (then.has_own_heap && std::abs(now.anon_kb - then.anon_kb) < kLeastChangeOfOwnHeapKb) {
    const int64_t rest_kb = then.rss_kb - then.anon_kb;
    return std::abs(now.rss_kb - now.anon_kb - rest_kb) > std::max(rest_kb / 10, kLeastSharedKb);
  }
  const int64_t faulted_kb = (now.faults - then.faults) * (getpagesize() / 1024);
  return std::abs(now.rss_kb - then.rss_kb) > then.rss_kb / 10 || faulted_kb > then.rss_kb / 50;
}

struct Readings {
  std::vector<Reading> processes;
  // Those that were passed over, and when.
  std::vector<int32_t> idle;
  uint64_t time = 0;
  uint64_t ended_at = 0;
  std::unordered_map<int32_t, uint64_t> cpu_times;
  // The CPU time that the poll took.
  uint64_t cost = 0;
};

Footprint ParseFootprint(std::string_view stat) {
  Footprint footprint;
  // The second column is a name in parentheses, which can hold anything.
  size_t space = stat.find(' ', stat.rfind(')'));
  for (size_t column = 3; space != std::string_view::npos && column <= kResidentPagesColumn;
       ++column, space = stat.find(' ', space + 1)) {
    const std::string_view rest = stat.substr(space + 1);
    if (column == kMinorFaultsColumn) footprint.faults = LeadingNumber(rest);
    if (column == kMappedSizeColumn) footprint.mapped_size = LeadingNumber(rest);
    if (column == kResidentPagesColumn) footprint.resident_pages = LeadingNumber(rest);
  }
  return footprint;
}

bool HasSameFootprint(const Earlier& earlier, int32_t pid, const Footprint& now) {
  const auto found = earlier.footprints.find(pid);
  // A main thread that has exited shows no pages, whatever the other threads do.
  return found != earlier.footprints.end() && found->second == now && now.resident_pages != 0;
}

Values ParseLines(std::string_view text, std::span<const Line> lines) {
  Values values;
  for (const Line& line : lines) {
    if (const std::string_view value = ValueOf(text, line.key); !value.empty())
      values[line.field] = LeadingNumber(value);
  }
  return values;
}

// Before Linux 4.5, `status` does not split RSS, and shared memory counts as files.
void AddSplitOfRss(std::string_view statm, Values* values) {
  enum Column { kSize, kResident, kInFiles };
  const std::vector<std::string_view> pages = Split(statm);
  if (pages.size() <= kInFiles) return;
  const int64_t page_kb = getpagesize() / 1024;
  const int64_t file_kb = LeadingNumber(pages[kInFiles]) * page_kb;
  (*values)[process::kRssFileKb] = file_kb;
  (*values)[process::kRssAnonKb] = LeadingNumber(pages[kResident]) * page_kb - file_kb;
}

// The status file escapes a newline and a backslash, and events and `comm` do not.
std::string NameIn(std::string_view status) {
  const std::string_view escaped = ValueOf(status, "Name");
  std::string name;
  for (size_t i = 0; i < escaped.size(); ++i) {
    const bool is_escape = escaped[i] == '\\' && i + 1 < escaped.size();
    if (is_escape) ++i;
    name += is_escape && escaped[i] == 'n' ? '\n' : escaped[i];
  }
  return name;
}

// Has no values for a kernel thread, or a process that has ended.
Reading ReadProcess(const Procfs& proc, const ProcessSettings& settings, const Earlier& earlier,
                    int32_t pid, std::string_view stat) {
  Reading reading{.pid = pid, .footprint = ParseFootprint(stat)};
  Values& values = reading.values;
  std::string status = proc.ReadTaskFile(pid, "status");
  reading.name = NameIn(status);
  values = ParseLines(status, kStatusLines);
  // A main thread that has exited has no sizes, but the threads that live on do.
  int32_t tid = pid;
  if (values.empty() && LeadingNumber(ValueOf(status, "Threads")) > 1) {
    for (const int32_t other : proc.ListThreads(pid)) {
      tid = other;
      status = proc.ReadTaskFile(tid, "status");
      values = ParseLines(status, kStatusLines);
      if (!values.empty()) break;
    }
  }
  if (values.empty()) return reading;
  if (!values.contains(process::kRssAnonKb))
    AddSplitOfRss(proc.ReadTaskFile(tid, "statm"), &values);
  if (settings.dmabuf_rss) {
    if (const std::string bytes = proc.ReadTaskFile(pid, "dmabuf_rss"); !bytes.empty())
      values[process::kDmabufRssKb] = LeadingNumber(bytes) / 1024;
  }

  if (const std::string score = proc.ReadTaskFile(pid, "oom_score_adj"); !score.empty())
    values[process::kOomScoreAdj] = LeadingNumber(score);
  reading.activity = {.rss_kb = LeadingNumber(ValueOf(status, "VmRSS")),
                      .anon_kb = LeadingNumber(ValueOf(status, "RssAnon")),
                      .faults = reading.footprint.faults};
  reading.parent = proc.Translate(LeadingNumber(ValueOf(status, "PPid")));
  if (settings.runtime && !stat.empty()) {
    values[process::kRuntimeUserMode] = static_cast<int64_t>(StatTime(stat, kUserTimeColumn));
    values[process::kRuntimeKernelMode] = static_cast<int64_t>(StatTime(stat, kSystemTimeColumn));
  }
  const bool needs_walk = settings.smaps_rollup && IsRollupStale(earlier, pid, reading.activity);
  reading.is_owed_a_walk = needs_walk && earlier.puts_off_walks;
  if (needs_walk && !earlier.puts_off_walks)
    reading.rollup = ParseLines(proc.ReadTaskFile(tid, "smaps_rollup"), kRollupLines);
  reading.time = BootNanos();
  return reading;
}

Readings ReadProcesses(const Procfs& proc, ProcessSettings settings, const Earlier& earlier) {
  const CpuStopwatch stopwatch;
  settings.smaps_rollup = settings.smaps_rollup && MayHoldAddressSpaces(proc);
  // Only Android's kernels have it.
  settings.dmabuf_rss = settings.dmabuf_rss && !proc.Read("/proc/self/dmabuf_rss").empty();
  Readings readings{.time = BootNanos()};
  for (const int32_t pid : proc.ListTracedProcesses()) {
    if (const auto cpu_time = settings.is_frugal ? proc.CpuTimeOf(pid) : std::nullopt) {
      readings.cpu_times[pid] = *cpu_time;
      const auto before = earlier.cpu_times.find(pid);
      if (before != earlier.cpu_times.end() && before->second == *cpu_time) {
        readings.idle.push_back(pid);
        continue;
      }
    }
    const bool needs_stat = settings.runtime || settings.smaps_rollup;
    const std::string stat = needs_stat ? proc.ReadTaskFile(pid, "stat") : "";
    if (HasSameFootprint(earlier, pid, ParseFootprint(stat))) {
      readings.idle.push_back(pid);
      continue;
    }
    Reading reading = ReadProcess(proc, settings, earlier, pid, stat);
    // The next poll must not pass it over.
    if (reading.is_owed_a_walk) {
      readings.cpu_times.erase(pid);
      reading.footprint = {};
    }
    if (!reading.values.empty()) readings.processes.push_back(std::move(reading));
  }
  readings.ended_at = BootNanos();
  readings.cost = stopwatch.Elapsed();
  return readings;
}

bool HasOwnHeap(const Reading& reading) {
  const auto share = reading.rollup.find(process::kSmrPssAnonKb);
  return share != reading.rollup.end() && reading.activity.anon_kb - share->second < kLeastSharedKb;
}

bool HasNews(const Reading& reading, const Reading& earlier) {
  return reading.values != earlier.values ||
         (!reading.rollup.empty() && reading.rollup != earlier.rollup);
}

// As fields of a ProcessStats.
WireWriter Encode(const Reading& reading) {
  WireWriter out;
  out.Message(fields::ProcessStats::kProcesses, [&] {
    out.Integer(process::kPid, reading.pid);
    for (const auto& [field, value] : reading.values) out.Integer(field, value);
    for (const auto& [field, value] : reading.rollup) {
      if (field != process::kSmrLazyFreeKb) out.Integer(field, value);
    }
  });
  const auto lazy_free = reading.rollup.find(process::kSmrLazyFreeKb);
  if (lazy_free == reading.rollup.end()) return out;
  out.Message(fields::ProcessStats::kMoreOfProcesses, [&] {
    out.Integer(process::kPid, reading.pid);
    out.Integer(lazy_free->first, lazy_free->second);
  });
  return out;
}

CpuBudget MakeBudgetOfPolls(const RecordingSettings& settings) {
  // Enough for the first polls of a short recording, or for a surge.
  constexpr uint64_t kSavings = 5 * kNanosPerSecond;
  constexpr uint64_t kSavingsLeftOn = 60 * kNanosPerSecond;
  return CpuBudget(settings.processes->is_frugal ? kPartsForFrugalPolls : 0,
                   IsLeftOn(settings) ? kSavingsLeftOn : kSavings);
}

CpuBudget MakeBudgetOfWalks(const RecordingSettings& settings) {
  if (IsLeftOn(settings)) return CpuBudget(kPartsForWalksLeftOn);
  return CpuBudget(settings.processes->is_frugal ? kPartsForFrugalWalks : kPartsForWalks);
}

class ProcessPoller : public DataSource {
 public:
  ProcessPoller(const SourceContext& context, const Procfs& proc, FtraceSource* kernel,
                TaskNames* names)
      : proc_(proc),
        sink_(context.sink),
        kernel_(kernel),
        names_(names),
        settings_(*context.settings.processes),
        is_left_on_(IsLeftOn(context.settings)),
        changes_(sink_, settings_.buffer, StateTopic::kProcessSizes,
                 ChangeWriter::InField(fields::TracePacket::kProcessStats)),
        polls_(MakeBudgetOfPolls(context.settings)),
        walks_(MakeBudgetOfWalks(context.settings)),
        pace_(context, proc, settings_.poll_period_ms),
        lull_(context.lull),
        // Without events, only a poll can tell that a process has begun to grow.
        chore_(lull_, Lull::Chore::kAfterActivity,
               kernel != nullptr && kernel->records_rss() ? kPeriodInLullMs : 0),
        worker_(context.loop),
        timer_(Watch::Timer(context.loop, [this] {
          if (!worker_.is_busy() && pace_.IsDue(polls_.allows_work()) && chore_.IsDue())
            Poll(/*skips_idle=*/true);
        })) {}

  void Start(const Done& done) override {
    if (settings_.poll_period_ms != 0) lull_->Pace(&timer_, pace_.tick_ms());
    done({});
  }

  void DescribePresent(const Callback& done) override {
    Poll(/*skips_idle=*/false);
    worker_.WhenDone(done);
  }

  void Stop(const Callback& done) override {
    timer_.Stop();
    done();
  }

 private:
  static constexpr uint64_t kPeriodInLullMs = 30'000;

  struct Known {
    Reading latest;
    Activity at_rollup;
    Footprint footprint;
  };

  // Reclaim takes pages from a process that does not run. The walks see that, unless they are rare.
  bool IsLookAtSleepersDue() {
    constexpr uint64_t kPeriod = 60 * kNanosPerSecond;
    if (!is_left_on_ || !lull_->is_busy() || BootNanos() - saw_sleepers_at_ < kPeriod) return false;
    saw_sleepers_at_ = BootNanos();
    return true;
  }

  void Poll(bool skips_idle) {
    const bool walks_all = walks_.allows_work() && (!skips_idle || lull_->is_busy());
    const bool is_paid_for = walks_all || (skips_idle && polls_.allows_work());
    Earlier earlier{.puts_off_walks = skips_idle && !is_paid_for};
    if (settings_.smaps_rollup && !walks_all) {
      for (const auto& [pid, known] : known_) earlier.at_rollup[pid] = known.at_rollup;
    }
    if (skips_idle && !walks_all) {
      if (!IsLookAtSleepersDue()) earlier.cpu_times = std::move(cpu_times_);
      if (is_left_on_ && !settings_.runtime) {
        for (const auto& [pid, known] : known_) earlier.footprints[pid] = known.footprint;
      }
    }
    names_->OnPollStart();
    worker_.Run([proc = proc_, settings = settings_,
                 earlier = std::move(earlier)] { return ReadProcesses(proc, settings, earlier); },
                [this, walks_all, is_paid_for](Readings readings) {
                  const CpuStopwatch stopwatch;
                  OnReadings(readings);
                  cpu_times_ = std::move(readings.cpu_times);
                  const uint64_t cost = readings.cost + stopwatch.Elapsed();
                  if (is_paid_for) (walks_all ? walks_ : polls_).Spend(cost);
                });
  }

  void OnReadings(const Readings& readings) {
    const bool writes_all = BootNanos() - wrote_all_at_ >= settings_.cache_ttl_ms * kNanosPerMilli;
    if (writes_all) wrote_all_at_ = BootNanos();
    std::map<int32_t, Known> earlier = std::exchange(known_, {});
    for (const int32_t pid : readings.idle) {
      auto node = earlier.extract(pid);
      if (!node) continue;
      node.mapped().latest.time = readings.time;
      known_.insert(std::move(node));
    }
    for (const Reading& reading : readings.processes) {
      Known& known = known_[reading.pid];
      if (auto node = earlier.extract(reading.pid)) known = std::move(node.mapped());
      names_->OnPolled(reading.time, reading.pid, reading.name);
      Update(reading, writes_all, &known);
    }
    NoteForks(readings);
    for (const auto& [pid, ended] : earlier) {
      changes_.Withdraw(pid, ended.latest.time);
      names_->OnExit(readings.time, pid);
      if (kernel_ == nullptr || kernel_->has_missed_events()) WriteEnd(pid, readings.ended_at);
    }
    changes_.Write();
    names_->OnPollEnd();
    sink_->Publish();
  }

  // A child that shares its heap shares it with its parent, who may not have been walked since.
  void NoteForks(const Readings& readings) {
    for (const Reading& reading : readings.processes) {
      const auto parent = known_.find(reading.parent);
      if (parent != known_.end() && !reading.rollup.empty() && !HasOwnHeap(reading))
        parent->second.at_rollup.has_own_heap = false;
    }
  }

  void Update(const Reading& reading, bool writes_all, Known* known) {
    if (!reading.rollup.empty()) {
      known->at_rollup = reading.activity;
      known->at_rollup.has_own_heap = is_left_on_ && HasOwnHeap(reading);
    }
    known->footprint = reading.footprint;
    if (HasNews(reading, known->latest)) {
      changes_.Withdraw(reading.pid, known->latest.time);
      changes_.Set(reading.pid, reading.time, Encode(reading));
      known->latest = reading;
    } else if (writes_all) {
      changes_.Repeat(reading.pid, reading.time, Encode(reading));
    }
    known->latest.time = reading.time;
  }

  // The names tell of its end too, but only once its parent has reaped it.
  void WriteEnd(int32_t pid, uint64_t time) {
    WireWriter ended;
    ended.Integer(fields::EndedProcess::kPid, pid);
    sink_->WriteData(settings_.buffer, time,
                     OwnPacket(time, fields::TracerdPacket::kEndedProcess, ended));
  }

  const Procfs proc_;
  PacketSink* const sink_;
  // Null if the recording has no kernel events.
  const FtraceSource* const kernel_;
  TaskNames* const names_;
  const ProcessSettings settings_;
  const bool is_left_on_;
  ChangeWriter changes_;
  std::map<int32_t, Known> known_;
  uint64_t wrote_all_at_ = 0;
  uint64_t saw_sleepers_at_ = BootNanos();
  std::unordered_map<int32_t, uint64_t> cpu_times_;
  CpuBudget polls_;
  CpuBudget walks_;
  PollPace pace_;
  Lull* const lull_;
  Lull::Chore chore_;
  Worker worker_;
  Watch timer_;
};

// The kernel tells a size only when it changes, so such a file would lack the idle processes.
bool MayLoseEarlierSizes(const RecordingSettings& settings) {
  if (!settings.ftrace || (settings.output.streams && !settings.output.rotates())) return false;
  const auto is_rss = [](const std::string& event) {
    return event.find("rss_stat") != std::string::npos || event == "kmem/*";
  };
  return std::ranges::count(settings.ftrace->categories, "memory") != 0 ||
         std::ranges::any_of(settings.ftrace->events, is_rss) ||
         std::ranges::any_of(settings.ftrace->trigger_events, is_rss);
}

}  // namespace

std::unique_ptr<DataSource> MakeProcessPoller(const SourceContext& context, const Procfs& proc,
                                              FtraceSource* kernel, TaskNames* names) {
  const std::optional<ProcessSettings>& settings = context.settings.processes;
  if (!settings) return nullptr;
  if (settings->poll_period_ms == 0 && !MayLoseEarlierSizes(context.settings)) return nullptr;
  return std::make_unique<ProcessPoller>(context, proc, kernel, names);
}

}  // namespace tracerd
