// What processes and programs held, and how they ended.

#include <map>

#include "analysis/memory/memory_results.h"
#include "analysis/model/android.h"
#include "analysis/sql/memory_names.h"
#include "analysis/sql/tables.h"
#include "base/strings.h"
#include "formats/lmkd_marker.h"

namespace tracerd {
namespace {

using Number = std::optional<int64_t>;

// In the order of their upids.
struct ProcessSummaries {
  size_t size() const { return memory.upids.size(); }
  const ProcessMemory& operator[](uint32_t row) const {
    return memory.FindProcess(memory.upids[row]);
  }

  const MemoryResults& memory;
};

Table MakeProcessMemoryTable(const TraceModel& trace, const GetMemory& memory) {
  const auto size = [](int64_t ProcessMemory::*member) {
    return [member](const ProcessMemory& row) { return row.has_size() ? row.*member : Number(); };
  };
  const auto peak = [](size_t kind) {
    return [kind](const ProcessMemory& row) { return row.peaks[kind]; };
  };
  const auto of_rise = [](int64_t Rise::*member) {
    return [member](const ProcessMemory& row) { return row.rise ? (*row.rise).*member : Number(); };
  };
  return LazyTable("process_memory", trace, [=] { return ProcessSummaries{memory()}; })
      .Sorted("upid", &ProcessMemory::upid)
      .Integer("start_ts", &ProcessMemory::start_ts)
      .Integer("end_ts", &ProcessMemory::end_ts)
      .Integer("start_size", size(&ProcessMemory::start_size))
      .Integer("end_size", size(&ProcessMemory::end_size))
      .Integer("peak_size", size(&ProcessMemory::peak_size))
      .Integer("peak_rss", &ProcessMemory::peak_rss)
      .Integer("peak_ts", &ProcessMemory::peak_ts)
      .Integer("peak_anon", peak(Holding::kAnon))
      .Integer("peak_file", peak(Holding::kFile))
      .Integer("peak_shmem", peak(Holding::kShmem))
      .Integer("peak_swap", peak(Holding::kSwap))
      .Text("pattern", [](const ProcessMemory& row) { return NameOf(row.pattern); })
      .Integer("leak_rate",
               [](const ProcessMemory& row) {
                 const bool leaks = row.rise && row.pattern == MemoryPattern::kLeak;
                 return leaks ? row.rise->BytesPerSecond() : Number();
               })
      .Integer("peak_share", size(&ProcessMemory::peak_share))
      .Integer("peak_own_rss", &ProcessMemory::peak_own_rss)
      .Integer("peak_pss", &ProcessMemory::peak_pss)
      .Text("fate", [](const ProcessMemory& row) { return NameOf(row.fate); })
      .Integer("rise_from", of_rise(&Rise::from))
      .Integer("rise_to", of_rise(&Rise::to))
      .Integer("rise_dur", of_rise(&Rise::duration))
      .Integer("settling_dur", &ProcessMemory::settling_duration)
      .Build();
}

struct CgroupMember {
  uint32_t cgroup;
  uint32_t upid;
};

// Of each cgroup, with those below it.
std::vector<CgroupMember> ListLargestMembers(const MemoryResults& memory) {
  constexpr size_t kMostMembers = 10;
  const TraceModel& trace = memory.trace;
  std::vector<std::multimap<int64_t, uint32_t, std::greater<>>> by_size(trace.cgroups.size());
  for (const uint32_t upid : memory.upids) {
    const ProcessMemory& process = memory.FindProcess(upid);
    if (process.peak_rss <= 0) continue;
    for (uint32_t id = trace.processes[upid].cgroup; id != kNone; id = trace.cgroups[id].parent) {
      by_size[id].emplace(process.peak_own_rss, upid);
      if (by_size[id].size() > kMostMembers) by_size[id].erase(std::prev(by_size[id].end()));
    }
  }
  std::vector<CgroupMember> members;
  for (uint32_t id = 0; id < by_size.size(); ++id) {
    for (const auto& [size, upid] : by_size[id]) members.push_back({id, upid});
  }
  return members;
}

Table MakeMemberTable(const TraceModel& trace, const GetMemory& memory) {
  return LazyTable("cgroup_process", trace, [=] { return ListLargestMembers(memory()); })
      .Id("cgroup_id", &CgroupMember::cgroup)
      .Id("upid", &CgroupMember::upid)
      .Build();
}

Table MakeShareTable(const TraceModel& trace, const GetMemory& memory) {
  return LazyTable(
             "memory_share", trace, [=]() -> auto& { return memory().shares; })
      .Add(IdColumn("id"))
      .Sorted("ts", &MemoryShare::ts)
      .Id("upid", &MemoryShare::upid)
      .Integer("size", &MemoryShare::size)
      .Integer("change", &MemoryShare::change)
      .Integer("is_in_total", [=](const MemoryShare& row) { return memory().IsInTotal(row.upid); })
      // `cgroup_id` would make a join with `process` ambiguous.
      .Id("charged_cgroup_id", &MemoryShare::cgroup)
      .Build();
}

// The display names of the largest. Empty if they say no more than the program's.
std::string NameCommands(const TraceModel& trace, const ProgramMemory& program) {
  constexpr size_t kMostNamed = 3;
  std::vector<std::string> names;
  for (const uint32_t upid : program.holders_at_total_peak) {
    const std::string_view name = trace.strings[trace.processes[upid].display_name];
    if (names.size() <= kMostNamed && std::ranges::count(names, name) == 0)
      names.emplace_back(names.size() < kMostNamed ? name : "and others");
  }
  const std::string text = Join(names, ", ");
  return program.kind != ProgramMemory::Kind::kProgram || text == NameOf(trace, program) ? ""
                                                                                         : text;
}

Table MakeRiseTable(const TraceModel& trace, const GetMemory& memory) {
  return LazyTable(
             "program_rise", trace, [=]() -> auto& { return memory().summary.programs; })
      .Name("program", &ProgramRise::program)
      .Text("mechanism", [](const ProgramRise& row) { return NameOf(row.mechanism); })
      .Integer("peak_rise", &ProgramRise::peak)
      .Integer("end_rise", &ProgramRise::at_end)
      .Integer("level_ts", &ProgramRise::level_ts)
      .Integer("copies_size", &ProgramRise::copies)
      .Integer("processes", &ProgramRise::processes)
      .Integer("new_processes", &ProgramRise::new_processes)
      .Id("largest_upid", &ProgramRise::largest_upid)
      .Id("starter_upid", &ProgramRise::starter_upid)
      .Build();
}

Table MakeProgramTable(const TraceModel& trace, const GetMemory& memory) {
  const auto name_of = [&trace](const ProgramMemory& row) { return NameOf(trace, row); };
  const auto list = [=] {
    std::vector<ProgramMemory> programs = memory().summary.total.programs;
    std::ranges::sort(programs, {}, name_of);
    return programs;
  };
  const auto of_total = [=](int64_t TotalMemory::*member) {
    return [=](const ProgramMemory&) { return memory().summary.total.*member; };
  };
  return LazyTable("program_memory", trace, list)
      .Text("program", name_of)
      .Integer("processes", &ProgramMemory::processes)
      .Integer("largest_size", &ProgramMemory::largest_size)
      .Integer("peak_size", &ProgramMemory::peak_size)
      .Integer("peak_ts", &ProgramMemory::peak_ts)
      .Integer("total_peak_ts", of_total(&TotalMemory::peak_ts))
      .Integer("total_peak_of_processes", of_total(&TotalMemory::peak_of_processes))
      .Integer("size_at_total_peak", &ProgramMemory::size_at_total_peak)
      .Integer("processes_at_total_peak",
               [](const ProgramMemory& row) { return std::ssize(row.holders_at_total_peak); })
      .MadeText("commands_at_total_peak",
                [&trace](const ProgramMemory& row) { return NameCommands(trace, row); })
      .Build();
}

Table MakeKillTable(const TraceModel& trace, const GetMemory& memory) {
  const auto marked = [](Number KillMark::*member) {
    return [member](const Kill& kill) { return kill.mark.*member; };
  };
  const auto held = [](size_t kind) {
    return [kind](const Kill& kill) { return kill.victim.Find(kind); };
  };
  return LazyTable(
             "kill", trace, [=]() -> auto& { return memory().kills; })
      .Sorted("ts", &Kill::ts)
      .Id("upid", [](const Kill& kill) { return kill.mark.upid; })
      .Text("killer", [](const Kill& kill) { return NameOf(kill.mark.killer); })
      .Id("cgroup_id", &Kill::cgroup)
      .Integer("limit_size", &Kill::limit_size)
      .Id("trigger_upid", &Kill::trigger_upid)
      .Integer("anon_size", marked(&KillMark::anon_size))
      .Integer("file_size", marked(&KillMark::file_size))
      .Integer("shmem_size", marked(&KillMark::shmem_size))
      .Text("scope", [](const Kill& kill) { return NameOf(kill.scope); })
      .Integer("available_size", &Kill::available_size)
      .Integer("earlier_limit_size", &Kill::earlier_limit_size)
      .MadeText(
          "reason",
          [](const Kill& kill) { return DescribeLmkdReason(kill.mark.lmkd_reason.value_or(-1)); })
      .Integer("oom_score_adj", marked(&KillMark::oom_score_adj))
      .Text("importance",
            [&trace](const Kill& kill) {
              const Number score = kill.mark.oom_score_adj;
              return score && IsFromAndroid(trace) ? ImportanceOf(*score) : "";
            })
      .Integer("number", &Kill::number)
      .Integer("counted_anon", held(Holding::kAnon))
      .Integer("counted_file", held(Holding::kFile))
      .Integer("counted_shmem", held(Holding::kShmem))
      .Integer("counted_swap", held(Holding::kSwap))
      .Id("grower_upid", &Kill::grower_upid)
      .Integer("grower_growth",
               [](const Kill& kill) { return kill.grower_upid == kNone ? Number() : kill.growth; })
      .Integer("has_asker", &Kill::has_asker)
      .Integer("is_repeat", &Kill::is_repeat)
      .Integer("incident", &Kill::incident)
      .Build();
}

Table MakeFatalSignalTable(const TraceModel& trace, const GetMemory& memory) {
  return LazyTable(
             "fatal_signal", trace, [=]() -> auto& { return memory().fatal_signals; })
      .Sorted("ts", &FatalSignal::ts)
      .Id("utid", [](const FatalSignal& row) { return row.sending.utid; })
      .Integer("signal", [](const FatalSignal& row) { return row.sending.number; })
      .Id("sender_utid",
          [](const FatalSignal& row) {
            return row.sending.is_from_kernel ? kNone : row.sending.sender_utid;
          })
      .Build();
}

}  // namespace

std::vector<Table> MakeProcessMemoryTables(const TraceModel& trace, const GetMemory& memory) {
  return {MakeProcessMemoryTable(trace, memory), MakeShareTable(trace, memory),
          MakeProgramTable(trace, memory),       MakeRiseTable(trace, memory),
          MakeKillTable(trace, memory),          MakeFatalSignalTable(trace, memory),
          MakeMemberTable(trace, memory)};
}

}  // namespace tracerd
