#include "analysis/model/program_memory.h"

#include <algorithm>
#include <map>

#include "analysis/model/focused_replay.h"
#include "analysis/model/focusing.h"
#include "analysis/model/process_memory.h"
#include "analysis/model/unmapped_shmem.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// The changes of one moment are taken together: a page that passes from one process's share to
// another's must not count twice on its way.
class Totals {
 public:
  explicit Totals(const TraceModel& trace) : trace_(trace), parts_(trace.processes.size()) {
    result_.processes = FindCountedProcesses(trace);
    // It cannot be laid on one process of many.
    if (trace.focus.chosen.empty()) polls_ = ListUnmappedShmem(trace, result_.processes);
    unmapped_.program = &programs_[kUnmappedShmem];
  }

  TotalMemory Measure() {
    ReplayMemoryInFocus(trace_, [this](int64_t ts, uint32_t upid, const Holding& holding) {
      if (!result_.processes[upid]) return;
      AdvanceTo(ts);
      Part& part = parts_[upid];
      if (part.program == nullptr || part.is_before_exec != holding.is_before_exec)
        Assign(&part, upid, holding.is_before_exec);
      Resize(&part, holding.Share());
    });
    AdvanceTo(INT64_MAX);
    DescribePeak();
    for (auto& [name, program] : programs_) {
      program.summary.program = name;
      if (program.summary.commands_at_total_peak == name || name == kBeforeExec)
        program.summary.commands_at_total_peak.clear();
      if (program.summary.peak_size > 0) result_.programs.push_back(program.summary);
    }
    return std::move(result_);
  }

 private:
  struct Program {
    ProgramMemory summary;
    int64_t size = 0;
    bool has_changed_in_moment = false;
  };

  // What one process adds to its program.
  struct Part {
    Program* program = nullptr;
    int64_t size = 0;
    bool is_before_exec = false;
    // As it was at the total's peak so far.
    Program* program_at_peak = nullptr;
    int64_t size_at_peak = 0;
    bool has_changed_since_peak = false;
  };

  void Assign(Part* part, uint32_t upid, bool is_before_exec) {
    if (part->program != nullptr) Resize(part, 0);
    std::string_view name = trace_.strings[trace_.processes[upid].program];
    if (name.empty()) name = kUnnamedProgram;
    part->program = &programs_[is_before_exec ? kBeforeExec : name];
    part->is_before_exec = is_before_exec;
    ++part->program->summary.processes;
  }

  void Resize(Part* part, int64_t size) {
    if (size == part->size) return;
    Program& program = *part->program;
    if (part != &unmapped_)
      program.summary.largest_size = std::max(program.summary.largest_size, size);
    program.size += size - part->size;
    size_ += size - part->size;
    part->size = size;
    if (!std::exchange(program.has_changed_in_moment, true)) changed_in_moment_.push_back(&program);
    if (!std::exchange(part->has_changed_since_peak, true)) changed_since_peak_.push_back(part);
  }

  void AdvanceTo(int64_t ts) {
    if (ts == now_) return;
    EndMoment();
    for (; next_poll_ < polls_.size() && polls_[next_poll_].ts < ts; ++next_poll_) {
      const UnmappedShmem& poll = polls_[next_poll_];
      now_ = poll.ts;
      const bool has_processes = size_ > unmapped_.size;
      Resize(&unmapped_, has_processes ? poll.size : 0);
      EndMoment();
      // Between two polls, only the lesser is sure to have been held.
      const bool is_last = next_poll_ + 1 == polls_.size();
      Resize(&unmapped_, is_last ? 0 : std::min(unmapped_.size, polls_[next_poll_ + 1].size));
    }
    now_ = ts;
  }

  void EndMoment() {
    if (!trace_.focus.HasTime(now_) || now_ == INT64_MIN) return;
    for (Program* const program : changed_in_moment_) {
      program->has_changed_in_moment = false;
      if (program->size <= program->summary.peak_size) continue;
      program->summary.peak_size = program->size;
      program->summary.peak_ts = now_;
    }
    changed_in_moment_.clear();
    result_.peak_of_processes = std::max(result_.peak_of_processes, size_ - unmapped_.size);
    if (size_ <= result_.peak_size) return;
    result_.peak_size = size_;
    result_.peak_ts = now_;
    for (Part* const part : changed_since_peak_) {
      part->has_changed_since_peak = false;
      part->program_at_peak = part->program;
      part->size_at_peak = part->size;
    }
    changed_since_peak_.clear();
  }

  void DescribePeak() {
    constexpr size_t kCommandsNamed = 3;
    unmapped_.program->summary.size_at_total_peak = unmapped_.size_at_peak;
    std::vector<uint32_t> holders;
    for (uint32_t upid = 0; upid < parts_.size(); ++upid) {
      if (parts_[upid].size_at_peak > 0) holders.push_back(upid);
    }
    std::ranges::stable_sort(holders, std::greater(),
                             [&](uint32_t upid) { return parts_[upid].size_at_peak; });
    std::map<ProgramMemory*, std::vector<std::string>> commands;
    for (const uint32_t upid : holders) {
      ProgramMemory& program = parts_[upid].program_at_peak->summary;
      program.size_at_total_peak += parts_[upid].size_at_peak;
      ++program.processes_at_total_peak;
      std::vector<std::string>& names = commands[&program];
      const std::string_view name = trace_.strings[trace_.processes[upid].display_name];
      if (names.size() > kCommandsNamed || std::ranges::count(names, name) != 0) continue;
      names.emplace_back(names.size() < kCommandsNamed ? name : "and others");
    }
    for (const auto& [program, names] : commands)
      program->commands_at_total_peak = Join(names, ", ");
  }

  const TraceModel& trace_;
  std::map<std::string_view, Program> programs_;
  // By upid.
  std::vector<Part> parts_;
  std::vector<UnmappedShmem> polls_;
  size_t next_poll_ = 0;
  Part unmapped_;
  int64_t now_ = INT64_MIN;
  int64_t size_ = 0;
  std::vector<Program*> changed_in_moment_;
  std::vector<Part*> changed_since_peak_;
  TotalMemory result_;
};

}  // namespace

std::vector<bool> FindCountedProcesses(const TraceModel& trace) {
  if (!trace.focus.processes.empty()) return trace.focus.processes;
  std::vector<bool> counted = FindRecordedTree(trace);
  if (!counted.empty()) return counted;
  for (const ProcessRow& process : trace.processes)
    counted.push_back(!IsRecorder(trace.strings[process.program]));
  return counted;
}

TotalMemory MeasureTotalMemory(const TraceModel& trace) { return Totals(trace).Measure(); }

}  // namespace tracerd
