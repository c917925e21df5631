#include "test/made_machine.h"

#include <algorithm>
#include <map>
#include <random>

#include "test/proto_view.h"
#include "test/queryable_trace.h"
#include "test/series_packets.h"

namespace tracerd {
namespace {

constexpr double kPollPeriod = 0.25;
constexpr int kInit = 1;

class Simulation {
 public:
  Simulation(uint32_t seed, MadeMachine* machine) : random_(seed), machine_(*machine) {}

  void Run() {
    Add(TextSampling(now_) + TextInventory(now_, ""));
    Poll();
    for (int poll = 1; now_ < MadeMachine::kEnd; ++poll) {
      if (programs_.size() < 6 && Happens(6)) Start();
      for (auto& [pid, program] : programs_) Work(pid, &program);
      if (!programs_.empty() && Happens(20)) End(/*is_killed=*/Happens(3));
      if (Happens(30)) TakeInventory();
      now_ = MadeMachine::kStart + poll * kPollPeriod;
      Poll();
    }
    TakeInventory();
  }

 private:
  struct Program {
    int64_t anon = 0;
    bool is_writer = false;
  };

  bool Happens(uint32_t one_in) { return random_() % one_in == 0; }
  void Add(const std::string& text, int state_of_pid = 0) {
    machine_.packets.push_back({now_, EncodeTrace(text), state_of_pid});
  }
  void AddEvent(int tid, const std::string& payload) {
    now_ += 0.001;
    Add(TextEvent(TextTime(now_), tid, payload));
  }

  void Start() {
    const int pid = ++last_pid_;
    const std::string name = fmt::format("job{}", pid % 3);
    programs_[pid] = {.is_writer = Happens(2)};
    AddEvent(kInit, fmt::format("task_newtask {{ pid: {} comm: 'init' }}", pid));
    AddEvent(pid, fmt::format("sched_process_exec {{ pid: {0} old_pid: {0} filename: '/bin/{1}' }}",
                              pid, name));
    Add(fmt::format("packet {{ timestamp: {} process_tree {{ processes {{ pid: {} cmdline: "
                    "'/bin/{}' }} }} }}",
                    TextTime(now_), pid, name),
        pid);
  }

  void Work(int pid, Program* program) {
    if (Happens(2)) {
      program->anon = std::max<int64_t>(program->anon + static_cast<int64_t>(random_() % 4) - 1, 1);
      AddEvent(pid, fmt::format("rss_stat {{ member: 1 size: {} mm_id: {} curr: 1 }}",
                                program->anon << 20, pid));
    }
    if (!program->is_writer || !Happens(2)) return;
    int64_t& written = files_[pid];
    if (++written % 3 != 0) return;
    const auto estimate = written + static_cast<int64_t>(random_() % 5) - 2;
    Add(TextPageOwner(now_, pid, estimate, "shmem_alloc_folio;shmem_write_begin",
                      fmt::format("pid: {} since_ts: {}", pid, TextTime(now_))));
  }

  void End(bool is_killed) {
    const int pid =
        std::next(programs_.begin(), static_cast<int>(random_() % programs_.size()))->first;
    if (is_killed) {
      AddEvent(kInit, fmt::format("signal_generate {{ sig: 9 pid: {} code: 128 }}", pid));
      victims_.push_back(pid);
    } else {
      AddEvent(kInit, "signal_generate { sig: 10 pid: 1 }");
    }
    // One that is exiting anyway is marked too.
    AddEvent(is_killed ? kInit : pid, fmt::format("mark_victim {{ pid: {} }}", pid));
    AddEvent(pid, fmt::format("rss_stat {{ member: 1 size: 0 mm_id: {} curr: 0 }}", pid));
    AddEvent(pid, fmt::format("sched_process_exit {{ pid: {} }}", pid));
    AddEvent(kInit, fmt::format("sched_process_free {{ pid: {} }}", pid));
    programs_.erase(pid);
  }

  void TakeInventory() {
    std::string items;
    for (const auto& [pid, size] : files_)
      items += TextItem("TMPFS_FILE", fmt::format("/run/{}", pid), size);
    Add(TextInventory(now_, items));
  }

  void Poll() {
    MadeMachine::Truth truth{.time = now_, .victims = victims_};
    for (const auto& [pid, size] : files_) truth.shmem += size;
    for (const auto& [pid, program] : programs_) {
      truth.anon += program.anon;
      truth.living.push_back(pid);
    }
    Add(TextMeminfo(now_, {{"MEM_TOTAL", 4000},
                           {"MEM_FREE", 3900 - truth.anon - truth.shmem},
                           {"ANON_PAGES", truth.anon},
                           {"SHMEM", truth.shmem}}));
    machine_.truths.push_back(truth);
  }

  std::mt19937 random_;
  MadeMachine& machine_;
  double now_ = MadeMachine::kStart;
  int last_pid_ = 100;
  // These two are by pid.
  std::map<int, Program> programs_;
  std::map<int, int64_t> files_;
  std::vector<int> victims_;
};

}  // namespace

MadeMachine::MadeMachine(uint32_t seed) { Simulation(seed, this).Run(); }

const MadeMachine::Truth& MadeMachine::TruthAt(double time) const {
  return std::ranges::upper_bound(truths, time, {}, &Truth::time)[-1];
}

std::string MadeMachine::File(double from, double until) const {
  const bool is_first = from == kStart;
  std::string bytes =
      EncodeTrace(MadeRecording{.host = "made", .start = kStart}.Head(is_first ? 0 : from));
  for (const Packets& each : packets) {
    const bool is_state = std::ranges::count(TruthAt(from).living, each.state_of_pid) != 0;
    if ((is_first || each.time > from || is_state) && each.time <= until) bytes += each.bytes;
  }
  return bytes + EncodeTrace(MadeRecording::Tail(until));
}

}  // namespace tracerd
