#include "analysis/report/memory/kill_text.h"

#include <fmt/format.h>

#include "analysis/model/android.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "analysis/report/time_axis.h"
#include "base/container_path.h"
#include "base/strings.h"
#include "formats/lmkd_marker.h"

namespace tracerd {
namespace {

using Scope = Kill::Scope;

class KillText {
 public:
  KillText(const MemoryResults& memory, const Kill& kill)
      : memory_(memory),
        trace_(memory.trace),
        kill_(kill),
        mark_(kill.mark),
        time_(TimeAxis(memory.trace, memory.window).TimeOf(kill.ts)) {}

  std::string Describe() const {
    std::vector<const Kill*> rounds;
    for (const Kill& other : memory_.kills) {
      if (other.incident == kill_.incident && !other.is_of_group) rounds.push_back(&other);
    }
    return rounds.size() > 1 ? DescribeLoop(rounds) + " The first time: " + DescribeFirst()
                             : DescribeFirst();
  }

 private:
  std::string DescribeLoop(const std::vector<const Kill*>& rounds) const {
    const int64_t gaps = std::ssize(rounds) - 1;
    int64_t restarts = 0;
    for (size_t i = 1; i < rounds.size(); ++i) {
      if (trace_.processes[rounds[i]->mark.upid].start_ts >= rounds[i - 1]->ts) ++restarts;
    }
    const std::string_view program = trace_.ProgramOf(mark_.upid);
    const std::string period = FormatDuration((rounds.back()->ts - rounds.front()->ts) / gaps);
    const std::string when = (gaps > 1 ? "about every " + period : period + " apart") + ", until " +
                             DescribeMoment(memory_, rounds.back()->ts);
    // The kernel also picks off the small members of a swarm, one after the other.
    const bool is_small = kill_.victim.Size() < kill_.limit_size.value_or(0) / 8;
    if (restarts * 2 < gaps || is_small)
      return fmt::format(
          "{} processes of {} were killed for memory, {}.",
          FormatCount(std::ranges::count(memory_.kills, kill_.incident, &Kill::incident)), program,
          when);
    return fmt::format("{} is in a crash loop: it was killed for memory {} times, {}.", program,
                       FormatCount(rounds.size()), when);
  }

  std::string DescribeFirst() const {
    std::string text = DescribeCause() + DescribeImportance();
    // The low-memory killer picks the least wanted app, so what that held is part of the news.
    if (kill_.scope == Scope::kUnknown || kill_.fillers.empty() ||
        mark_.killer == Killer::kLowMemory)
      return text + DescribeVictim() + DescribeGrowth() + DescribeWorkingSet();

    text += DescribeFillers();
    // Someone who has just taken much is the likelier cause, whoever is the largest.
    const bool has_sudden_grower =
        kill_.grower_upid != mark_.upid && kill_.growth >= kill_.fillers.front().size / 4;
    if (has_sudden_grower && time_ >= kGrowthBeforeKill) text += DescribeGrowth();
    text += DescribeWorkingSet();
    if (kill_.scope != Scope::kMachine && kill_.available_size)
      text += fmt::format(" The machine had {} available.", ShowSize(*kill_.available_size));
    return text;
  }

  ContainerPath FindVictimsContainer() const {
    if (kill_.victim.cgroup == kNone) return {};
    return ContainerPath::Parse(trace_.strings[trace_.cgroups[kill_.victim.cgroup].path]);
  }

  // Empty unless it is another than the one whose limit was reached.
  std::string DescribeVictimsContainer() const {
    if (FindVictimsContainer().container.empty()) return "";
    const std::string name = NameCgroup(trace_, kill_.victim.cgroup);
    const bool is_told = kill_.cgroup != kNone && NameCgroup(trace_, kill_.cgroup) == name;
    return is_told ? "" : " in " + name;
  }

  // Those who run pods have watched this figure, and it is seldom the heap that they take it for.
  std::string DescribeWorkingSet() const {
    const CgroupPoll& poll = kill_.victims_poll;
    if (FindVictimsContainer().pod.empty() || poll.WorkingSet() < kMebibyte) return "";
    const int64_t age = kill_.ts - poll.ts;
    return fmt::format(" When last measured{}, the container's working set was {}.",
                       age >= kSecond ? fmt::format(", {} earlier", FormatDuration(age)) : "",
                       ExplainWorkingSet(poll));
  }

  // "the OOM killer killed app (pid 5) at 3.000 s".
  std::string DescribeAct(std::string_view article) const {
    std::string killer(NameOf(mark_.killer));
    if (mark_.killer == Killer::kOom) killer = fmt::format("{} OOM killer", article);
    if (mark_.killer == Killer::kLowMemory) killer = fmt::format("{} low-memory killer", article);
    const int64_t others = std::ranges::count_if(memory_.kills, [this](const Kill& other) {
      return other.incident == kill_.incident && other.round == kill_.round && other.is_of_group;
    });
    const std::string group =
        others == 0 ? "" : " and " + FormatCount(others, "more process", "more processes");
    return fmt::format("{} killed {}{}{} at {}", killer, NameProcess(trace_, mark_.upid), group,
                       DescribeVictimsContainer(), DescribeMoment(memory_, kill_.ts));
  }

  std::string DescribeLimit() const {
    if (kill_.scope == Scope::kMachine) return "The machine ran out of memory";
    if (kill_.scope == Scope::kNodes)
      return "Some NUMA nodes ran out of memory, probably those of a cpuset or a memory policy";
    if (kill_.cgroup == kNone) return "A cgroup reached its limit";
    const std::string cgroup = NameCgroup(trace_, kill_.cgroup);
    const std::string limit = ShowSize(kill_.limit_size.value_or(0));
    return kill_.earlier_limit_size
               ? fmt::format("The limit of {} was lowered to {}", cgroup, limit)
               : fmt::format("{} reached its {} limit", cgroup, limit);
  }

  std::string DescribeEviction() const {
    return fmt::format(
        "{} was probably evicted: {}{} was stopped at {}, when only about {} was left for pods.",
        kill_.cgroup == kNone ? "A pod" : NameCgroup(trace_, kill_.cgroup),
        NameProcess(trace_, mark_.upid), DescribeVictimsContainer(),
        DescribeMoment(memory_, kill_.ts), ShowSize(mark_.room_for_pods.value_or(0)));
  }

  std::string DescribeCause() const {
    if (mark_.killer == Killer::kKubelet) return DescribeEviction();
    if (mark_.killer == Killer::kLowMemory) {
      const std::string reason = DescribeLmkdReason(mark_.lmkd_reason.value_or(-1));
      return DescribeAct("The") + (reason.empty() ? "" : ", because " + reason) + ".";
    }
    if (mark_.killer != Killer::kOom) {
      const std::string place =
          kill_.cgroup == kNone ? "" : ", in " + NameCgroup(trace_, kill_.cgroup);
      return DescribeAct("The") + place + ", for lack of memory.";
    }
    if (kill_.scope == Scope::kUnknown) return DescribeAct("The") + ".";
    std::string text = fmt::format("{}, and {}", DescribeLimit(), DescribeAct("the"));
    if (kill_.has_asker)
      text += fmt::format(", when {} asked for more", Mention(kill_.trigger_upid));
    return text + ".";
  }

  std::string Mention(uint32_t upid) const {
    return upid == mark_.upid ? "it" : NameProcess(trace_, upid);
  }

  // "the victim's own heap", or "/run/x on tmpfs, written by indexer (pid 8)".
  std::string DescribeFiller(const MemoryOwner& filler) const {
    const bool is_victims = filler.processes <= 1 && filler.upid == mark_.upid;
    const std::string taker = is_victims ? "the victim" : DescribeTaker(trace_, filler);
    if (filler.kind == Thing::kHeap && is_victims) return "the victim's own heap";
    if (filler.kind == Thing::kHeap)
      return fmt::format("the {} of {}", filler.processes > 1 ? "heaps" : "heap", taker);

    std::string thing = DescribeThing(trace_, filler);
    if (filler.kind == Thing::kUnnamed)
      thing = filler.category == Category::kUnaccounted ? "kernel memory"
                                                        : CategoryInWords(filler.category);
    if (filler.kind == Thing::kSlabCache) thing = "kernel memory in " + thing;
    if (filler.category == Category::kPageCache) {
      const std::string state = filler.is_written ? "not yet on the disk" : "dirty or locked";
      thing = filler.name.empty() ? "cached files that were " + state
                                  : fmt::format("the cache of {}, {}", thing, state);
    }
    if (filler.kind == Thing::kFunction) thing = "kernel memory from " + thing;
    if (filler.has_more_names) thing += " and the like";
    if (filler.upid == kNone)
      return filler.is_unexplained() ? thing + " with no known owner" : thing;
    std::string_view verb =
        filler.category == Category::kShmem || filler.category == Category::kPageCache
            ? "written by"
            : "allocated by";
    if (filler.kind == Thing::kSwappedPages) verb = "compressed, of";
    if (filler.is_only_holder) verb = "held by";
    return fmt::format("{}, {} {}", thing, verb, taker);
  }

  // Those of a tenth of the whole or more.
  std::string DescribeFillers() const {
    constexpr size_t kMostTold = 3;
    int64_t known = 0;
    int64_t known_of_kernel = 0;
    for (const MemoryOwner& filler : kill_.fillers) {
      known += filler.size;
      if (filler.category >= Category::kSlabReclaimable) known_of_kernel += filler.size;
    }
    std::string text;
    for (size_t i = 0; i < std::min(kill_.fillers.size(), kMostTold); ++i) {
      const MemoryOwner& filler = kill_.fillers[i];
      if (filler.size < known / 10) break;
      const bool is_rough = filler.variance > static_cast<double>(kMebibyte * kMebibyte) / 4;
      text += fmt::format(" {}{} was {}.", is_rough ? "About " : "", ShowSize(filler.size),
                          DescribeFiller(filler));
    }
    // As when only a part of the cgroup was recorded.
    const int64_t limit = kill_.scope == Scope::kCgroup ? kill_.limit_size.value_or(0) : 0;
    const int64_t missing = limit - known;
    if (missing <= limit / 4) return text;
    if (kill_.kernel_size - known_of_kernel >= missing / 2)
      return text + fmt::format(" At the last poll, {} was kernel memory with no known owner.",
                                ShowSize(kill_.kernel_size - known_of_kernel));
    return text + fmt::format(" What filled the other {} is not known.", ShowSize(missing));
  }

  std::string DescribeGrowth() const {
    if (kill_.grower_upid == kNone) return "";
    const std::string when = time_ < kGrowthBeforeKill
                                 ? "Until then"
                                 : fmt::format("In the {} s before", kGrowthBeforeKill / kSecond);
    return fmt::format(" {}, {} grew most, by {}.", when, Mention(kill_.grower_upid),
                       ShowSize(kill_.growth));
  }

  // To kill a cached app is routine. The user feels the others.
  std::string DescribeImportance() const {
    if (!mark_.oom_score_adj || !IsFromAndroid(trace_)) return "";
    return fmt::format(" Its importance was \"{}\" (oom_score_adj {}).",
                       ImportanceOf(*mark_.oom_score_adj), *mark_.oom_score_adj);
  }

  // The sizes in the kill's own event are exact. The counters stand in where it has none.
  std::string DescribeVictim() const {
    const auto& counted = kill_.victim.kinds;
    const std::pair<int64_t, const char*> kinds[] = {
        {mark_.anon_size.value_or(counted[Holding::kAnon]), "anonymous"},
        {mark_.file_size.value_or(counted[Holding::kFile]), "file"},
        {mark_.shmem_size.value_or(counted[Holding::kShmem]), "shared"},
        {counted[Holding::kSwap], "swapped"}};
    std::vector<std::string> holdings;
    for (const auto& [size, kind] : kinds) {
      if (size >= kMebibyte) holdings.push_back(ShowSize(size) + " " + kind);
    }
    return holdings.empty() ? "" : fmt::format(" It held {}.", Join(holdings, ", "));
  }

  const MemoryResults& memory_;
  const TraceModel& trace_;
  const Kill& kill_;
  const KillMark& mark_;
  const int64_t time_;
};

}  // namespace

std::string DescribeKill(const MemoryResults& memory, const Kill& kill) {
  // All of an evicted pod's containers are stopped, and the largest is the reason.
  const Kill* told = &kill;
  for (const Kill& other : memory.kills) {
    const bool is_evicted_too =
        kill.mark.killer == Killer::kKubelet && other.incident == kill.incident;
    if (is_evicted_too && other.victims_poll.WorkingSet() > told->victims_poll.WorkingSet())
      told = &other;
  }
  return KillText(memory, *told).Describe();
}

}  // namespace tracerd
