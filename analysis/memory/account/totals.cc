#include "analysis/memory/account/totals.h"

#include <algorithm>
#include <utility>

namespace tracerd {

using Kind = ProgramMemory::Kind;

void Totals::Change(uint32_t upid, const Holding& holding) {
  Part& part = parts_[upid];
  const Key key = holding.is_before_exec ? Key(Kind::kBeforeExec, StringId::kNull)
                                         : Key(Kind::kProgram, trace_.processes[upid].program);
  if (part.program == nullptr ||
      Key(part.program->summary.kind, part.program->summary.program) != key) {
    Resize(upid, &part, 0);
    part.program = FindProgram(key);
    ++part.program->summary.processes;
  }
  Resize(upid, &part, holding.Share());
  part.program->summary.largest_size = std::max(part.program->summary.largest_size, part.size);
}

void Totals::Remove(uint32_t upid) {
  if (auto part = parts_.extract(upid)) Resize(upid, &part.mapped(), 0);
  if (!parts_at_peak_.contains(upid)) changed_since_peak_.erase(upid);
}

void Totals::EndMoment(int64_t ts, int64_t unmapped_shmem) {
  const int64_t size_of_processes = size_ - unmapped_size_;
  if (size_of_processes == 0) unmapped_shmem = 0;
  if (std::exchange(unmapped_size_, unmapped_shmem) != unmapped_shmem) {
    parts_[kNone].program = FindProgram({Kind::kUnmappedShmem, StringId::kNull});
    Resize(kNone, &parts_[kNone], unmapped_shmem);
  }
  for (Program* const program : changed_in_moment_) {
    if (program->size <= program->summary.peak_size) continue;
    program->summary.peak_size = program->size;
    program->summary.peak_ts = ts;
  }
  changed_in_moment_.clear();
  total_.peak_of_processes = std::max(total_.peak_of_processes, size_of_processes);
  if (size_ <= total_.peak_size) return;
  total_.peak_size = size_;
  total_.peak_ts = ts;
  for (const uint32_t upid : std::exchange(changed_since_peak_, {})) {
    const auto part = parts_.find(upid);
    if (part == parts_.end() || part->second.size == 0) {
      parts_at_peak_.erase(upid);
    } else {
      parts_at_peak_[upid] = part->second;
    }
  }
}

TotalMemory Totals::Summarize() const {
  std::vector<std::pair<uint32_t, Part>> largest_first(parts_at_peak_.begin(),
                                                       parts_at_peak_.end());
  std::ranges::stable_sort(largest_first, std::greater(),
                           [](const auto& entry) { return entry.second.size; });
  std::map<Key, Program> programs = programs_;
  for (const auto& [upid, part] : largest_first) {
    ProgramMemory& program =
        programs[{part.program->summary.kind, part.program->summary.program}].summary;
    program.size_at_total_peak += part.size;
    if (upid != kNone) program.holders_at_total_peak.push_back(upid);
  }
  TotalMemory total = total_;
  for (const auto& [key, program] : programs) {
    if (program.summary.peak_size > 0) total.programs.push_back(program.summary);
  }
  return total;
}

Totals::Program* Totals::FindProgram(Key key) {
  return &programs_.try_emplace(key, Program{{key.first, key.second}}).first->second;
}

void Totals::Resize(uint32_t upid, Part* part, int64_t size) {
  const int64_t change = size - std::exchange(part->size, size);
  if (change == 0) return;
  part->program->size += change;
  size_ += change;
  changed_in_moment_.push_back(part->program);
  changed_since_peak_.insert(upid);
}

}  // namespace tracerd
