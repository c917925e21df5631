#include "analysis/memory/trends/programs.h"

#include <algorithm>
#include <utility>

#include "analysis/memory/thresholds.h"
#include "analysis/memory/trends/leaks.h"

namespace tracerd {
namespace {

using Mechanism = ProgramRise::Mechanism;

int64_t HeapOf(const Holding& holding) {
  return holding.kinds[Holding::kAnon] - holding.lazy_free + holding.kinds[Holding::kSwap];
}

int64_t FoundHeapOf(const Holding& holding) {
  return holding.found[Holding::kAnon] + holding.found[Holding::kSwap];
}

Mechanism FindMechanism(const ProgramRise& rise) {
  if (rise.copies >= std::max(kLeastProgramRise, rise.peak / 4)) return Mechanism::kCopies;
  const bool is_swarm = rise.new_processes >= kLeastSwarm &&
                        rise.new_processes > rise.processes / 2 &&
                        rise.largest_rise < rise.peak / 4;
  return is_swarm ? Mechanism::kSwarm : Mechanism::kOwnGrowth;
}

}  // namespace

std::string_view NameOf(Mechanism mechanism) {
  constexpr std::string_view kNames[] = {"growth", "copies", "swarm"};
  return kNames[static_cast<size_t>(mechanism)];
}

void ProgramTrends::Change(int64_t ts, uint32_t upid, const Holding& holding) {
  if (holding.has_ended || holding.is_before_exec) return Remove(upid);
  // What is older than the trace may be found late, and is no growth.
  const int64_t found = holding.is_older ? FoundHeapOf(holding) : 0;
  const int64_t share = HeapOf(holding) - holding.heap_elsewhere - found;
  const int64_t copies = MeasureCopies(ts, upid, holding);
  const auto [entry, is_first] = processes_.try_emplace(upid);
  Process& process = entry->second;
  if (is_first) {
    const ProcessRow& row = trace_.processes[upid];
    process.program = &programs_.try_emplace(row.program, Program{{row.program}}).first->second;
    process.is_new = !holding.is_older && !(window_.has_start() && ts <= window_.start_ts);
    ++process.program->processes;
    if (process.is_new) CountStarter(row.parent_upid, process.program);
    process.base_share = process.is_new ? 0 : share;
    process.base_copies = process.is_new ? 0 : copies;
  }
  Program& program = *process.program;
  process.found = found;
  program.rise.at_end += share - process.base_share - process.share;
  process.share = share - process.base_share;
  program.copies += copies - process.base_copies - process.copies;
  process.copies = copies - process.base_copies;

  // A child's copies are not its own growth.
  if (const int64_t own = process.share - process.copies;
      own > program.rise.largest_rise || program.rise.largest_upid == kNone) {
    program.rise.largest_rise = own;
    program.rise.largest_upid = upid;
  }
  if (process.copies > program.most_copies_of_one) {
    program.most_copies_of_one = process.copies;
    program.rise.copier_upid = upid;
  }
  changed_in_moment_.push_back(&program);
}

// What a child has inherited and shares no more. Once its parent has gone, those are the originals.
int64_t ProgramTrends::MeasureCopies(int64_t ts, uint32_t upid, const Holding& holding) const {
  const uint32_t parent = trace_.processes[upid].parent_upid;
  if (holding.is_older || parent == kNone ||
      trace_.processes[parent].end_ts.value_or(INT64_MAX) <= ts)
    return 0;
  return std::max<int64_t>(std::min(FoundHeapOf(holding), HeapOf(holding)) - holding.heap_elsewhere,
                           0);
}

// If most have one parent, it is the one that is left.
void ProgramTrends::CountStarter(uint32_t parent, Program* program) const {
  ++program->rise.new_processes_at_end;
  ++program->ever_new;
  if (program->starters_lead == 0) program->rise.starter_upid = parent;
  program->starters_lead += parent == program->rise.starter_upid ? 1 : -1;
}

void ProgramTrends::Remove(uint32_t upid) {
  const auto node = processes_.extract(upid);
  if (!node) return;
  const Process& process = node.mapped();
  Program& program = *process.program;
  // Its older pages may pass to its kin, which is not their growth.
  program.rise.at_end -= process.share + process.base_share + process.found;
  program.copies -= process.copies;
  --program.processes;
  if (process.is_new) --program.rise.new_processes_at_end;
}

void ProgramTrends::EndMoment(int64_t ts) {
  for (Program* const program : std::exchange(changed_in_moment_, {})) {
    ProgramRise& rise = program->rise;
    if (rise.at_end <= rise.peak) continue;
    rise.peak = rise.at_end;
    rise.copies = std::min(program->copies, rise.peak);
    rise.processes = program->processes;
    rise.new_processes = rise.new_processes_at_end;
    if (rise.peak - program->level < rise.peak / 32) continue;
    program->level = rise.peak;
    rise.level_ts = ts;
  }
}

std::vector<ProgramRise> ProgramTrends::Summarize() const {
  std::vector<ProgramRise> rises;
  for (const auto& [name, program] : programs_) {
    if (program.rise.peak < kLeastProgramRise || IsRecorder(trace_.strings[name])) continue;
    ProgramRise& rise = rises.emplace_back(program.rise);
    rise.mechanism = FindMechanism(rise);
    if (program.starters_lead < program.ever_new / 2) rise.starter_upid = kNone;
  }
  std::ranges::stable_sort(rises, std::greater(), &ProgramRise::peak);
  return rises;
}

}  // namespace tracerd
