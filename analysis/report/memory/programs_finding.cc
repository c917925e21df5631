// The programs that took most, whether they still grow or not, and by which mechanism. They are
// judged in analysis/memory/trends/programs.cc.

#include <fmt/format.h>

#include "analysis/report/finding.h"
#include "analysis/report/memory/code_text.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Mechanism = ProgramRise::Mechanism;

constexpr std::string_view kSql = R"(
select row_number() over (order by peak_rise desc) as rise_id,
  coalesce(rise.program, 'unknown') as program,
  peak_rise as rise_bytes,
  end_rise as at_end_bytes,
  level_ts - trace_start() as until_time,
  mechanism,
  nullif(copies_size, 0) as copies_bytes,
  processes,
  largest_upid as upid
from program_rise rise
)";

class RiseText {
 public:
  RiseText(const MemoryResults& memory, const ProgramRise& rise)
      : memory_(memory), trace_(memory.trace), rise_(rise) {}

  std::string Describe() const {
    if (rise_.mechanism == Mechanism::kCopies) return DescribeCopies();
    return rise_.mechanism == Mechanism::kSwarm ? DescribeSwarm() : DescribeGrowth();
  }

 private:
  std::string DescribeCopies() const {
    const uint32_t parent = trace_.processes[rise_.copier_upid].parent_upid;
    return fmt::format(
        "{} of the memory of {} was copied after it forked {}, as seen at {}. A page that either "
        "one "
        "writes to is copied, and "
        "no RSS shows that. Leave room for it, or write less while {}.",
        ShowSize(rise_.copies), NameProcess(trace_, parent),
        rise_.processes > 2 ? "its children" : NameProcess(trace_, rise_.copier_upid),
        DescribeMoment(memory_, rise_.level_ts),
        rise_.processes > 2 ? "they live" : "the child lives");
  }

  std::string DescribeSwarm() const {
    std::string text = fmt::format(
        "{} new processes of {} held {} in all, about {} each", FormatCount(rise_.new_processes),
        Program(), ShowSize(rise_.peak), FormatBytes(rise_.peak / rise_.new_processes));
    if (rise_.starter_upid != kNone)
      text += ". They were started by " + NameProcess(trace_, rise_.starter_upid);
    if (rise_.new_processes_at_end < rise_.new_processes / 2)
      return text + ". To need less, run fewer at once.";
    return text +
           fmt::format(". {} were still running at the end: see whether they are ever stopped.",
                       FormatCount(rise_.new_processes_at_end));
  }

  std::string DescribeGrowth() const {
    const std::string size = ShowSize(rise_.peak);
    const std::string moment = DescribeMoment(memory_, rise_.level_ts);
    const bool is_of_one = rise_.processes == 1 || rise_.largest_rise >= rise_.peak / 4 * 3;
    const std::string subject =
        is_of_one ? NameProcess(trace_, rise_.largest_upid)
                  : fmt::format("{} processes of {}", FormatCount(rise_.processes), Program());
    const std::string heap = is_of_one ? "its heap" : "their heaps";
    const bool has_ended =
        trace_.processes[rise_.largest_upid].end_ts.value_or(INT64_MAX) <= memory_.window.end_ts;
    if (!rise_.is_kept()) {
      const ProcessMemory* const one =
          is_of_one ? &memory_.FindProcess(rise_.largest_upid) : nullptr;
      std::string_view sequel = has_ended && is_of_one ? ", and then ended" : ", and gave it back";
      // The program's sum also falls when its older processes end.
      if (one != nullptr && !has_ended && one->peak_size - one->end_size < rise_.peak / 2)
        sequel = "";
      return fmt::format("{} took {} for {} by {}{}.", subject, size, heap, moment, sequel);
    }
    if (rise_.at_end < rise_.peak / 8 * 7)
      return fmt::format("{} took {} for {} by {}, and kept {} of it.", subject, size, heap, moment,
                         ShowSize(rise_.at_end));
    const int64_t length = memory_.window.end_ts - memory_.window.start_ts;
    const bool has_levelled_off =
        memory_.window.end_ts - rise_.level_ts >= std::max(kSecond, length / 10);
    return fmt::format("{} grew by {}, in {}{}.{}{}", subject, size, heap,
                       has_levelled_off ? ", and levelled off at " + moment : "", DescribeSort(),
                       DescribeNextStep(is_of_one));
  }

  std::string DescribeNextStep(bool is_of_one) const {
    // A few may well be servers of their own.
    constexpr int64_t kLeastToPileUp = 8;
    if (!is_of_one && rise_.new_processes_at_end >= std::max(rise_.processes / 2, kLeastToPileUp)) {
      return fmt::format(
          " {} of them are new and still running: see whether they are ever stopped.",
          FormatCount(rise_.new_processes_at_end));
    }
    if (is_of_one && IsScattered())
      return " Its page tables are large too, so it is in many mappings that are barely used, such "
             "as the stacks of threads that were never joined.";
    return AdviseOnHeap(trace_, rise_.largest_upid);
  }

  // The tables of a dense heap are a 512th of it.
  bool IsScattered() const {
    const auto holder =
        std::ranges::find(memory_.summary.holders, rise_.largest_upid, &Holder::upid);
    return holder != memory_.summary.holders.end() &&
           std::ranges::any_of(holder->parts, [&](const MemoryOwner& part) {
             return part.kind == Thing::kPageTables && part.size >= holder->size / 5;
           });
  }

  // The machine's own figures tell, where this program made most of its growth.
  std::string DescribeSort() const {
    const auto is_as_large = [this](std::string_view counter) {
      return std::ranges::any_of(memory_.summary.figures, [&](const MachineLedger::Figure& figure) {
        // A line that has always read zero is left out.
        const int64_t first = figure.extent.first_ts > memory_.window.start_ts + kSecond
                                  ? 0
                                  : figure.extent.first.value_or(0);
        const int64_t rise = figure.extent.last - first;
        return trace_.strings[figure.latest.name] == counter &&
               std::abs(rise - rise_.at_end) < rise_.at_end / 4;
      });
    };
    if (!is_as_large("AnonPages")) return "";
    if (is_as_large("Mlocked")) return " It is locked in RAM.";
    return is_as_large("AnonHugePages") ? " It is in transparent huge pages, which count whole "
                                          "however little of them is used."
                                        : "";
  }

  std::string_view Program() const {
    return rise_.program == StringId::kNull ? kUnnamedProgram : trace_.strings[rise_.program];
  }

  const MemoryResults& memory_;
  const TraceModel& trace_;
  const ProgramRise& rise_;
};

// What has gone to swap takes no RAM, but for zram's, which has a finding of its own.
int64_t WeightOf(const MemoryResults& memory, const ProgramRise& rise) {
  const bool is_in_swap =
      memory.HasProcess(rise.largest_upid) &&
      memory.FindProcess(rise.largest_upid).peaks[Holding::kSwap] > rise.peak / 2;
  return rise.peak * (rise.is_kept() && !is_in_swap ? kWeightOfKept : kWeightOfPassing);
}

bool FilledMemoryAtAKill(const MemoryResults& memory, const ProgramRise& rise) {
  return std::ranges::any_of(memory.kills, [&](const Kill& kill) {
    return kill.mark.upid == rise.largest_upid ||
           std::ranges::any_of(kill.fillers, [&](const MemoryOwner& filler) {
             return filler.kind == Thing::kHeap && filler.size >= rise.peak / 2 &&
                    memory.trace.processes[filler.upid].program == rise.program;
           });
  });
}

bool IsNews(const MemoryResults& memory, const ProgramRise& rise) {
  if (rise.peak < memory.summary.programs.front().peak / kPartsForARise) return false;
  if (rise.mechanism != Mechanism::kOwnGrowth) return true;
  // The finding `swing` tells of one that takes it again and again.
  const bool swings = !rise.is_kept() && rise.processes == 1 &&
                      memory.FindProcess(rise.largest_upid).pattern == MemoryPattern::kSawtooth;
  if (swings) return false;
  // A command's total says as much, unless it is still there.
  const bool is_in_total = !memory.window.recorded_tree.empty() &&
                           IsSubject(memory.window, rise.largest_upid) && !rise.is_kept();
  return !is_in_total && !FilledMemoryAtAKill(memory, rise);
}

}  // namespace

Finding ProgramsFinding(const MemoryResults& memory) {
  const auto rise_of = [&memory](const ResultRow& row) -> auto& {
    return memory.summary.programs[row.Number("rise_id") - 1];
  };
  // The mechanism behind a command's total comes before it.
  const auto gravity_of = [&memory](const ProgramRise& rise) {
    const bool explains_total =
        !memory.window.recorded_tree.empty() && IsSubject(memory.window, rise.largest_upid);
    if (explains_total && rise.mechanism != Mechanism::kOwnGrowth) return Gravity::kAnswer;
    return rise.is_kept() ? Gravity::kWarning : Gravity::kNotice;
  };
  Finding finding = {
      .id = "programs",
      .title = "Programs by growth",
      .explanation =
          "Anonymous and swapped memory of all a program's processes, with each page counted once.",
      .sql = kSql,
      .row_limit = {10, "programs that grew"}};
  for (const Gravity gravity : {Gravity::kAnswer, Gravity::kWarning, Gravity::kNotice}) {
    finding.rules.push_back(
        {.kind = "program_growth",
         .gravity = gravity,
         .limit = 3,
         .applies =
             [=, &memory](const ResultRow& row) {
               return gravity_of(rise_of(row)) == gravity && IsNews(memory, rise_of(row));
             },
         .repeats =
             [=, &memory](const ResultRow& row, const Observation& earlier) {
               const ProgramRise& rise = rise_of(row);
               // A small leak does not stand for a large spike.
               const bool tells_as_much =
                   earlier.gravity == Gravity::kAnswer ||
                   earlier.weight >= rise.peak * WeightOfItsProcess(memory, row);
               return rise.mechanism == Mechanism::kOwnGrowth && tells_as_much &&
                      TellsOfSameProcess(row, earlier);
             },
         .sentence =
             [=, &memory](const ResultRow& row) {
               return RiseText(memory, rise_of(row)).Describe();
             },
         .weight =
             [=, &memory](const ResultRow& row) {
               return WeightOf(memory, rise_of(row)) * WeightOfItsProcess(memory, row);
             },
         .chart = ChartOfItsProcess(memory)});
  }
  return finding;
}

}  // namespace tracerd
