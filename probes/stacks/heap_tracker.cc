#include "probes/stacks/heap_tracker.h"

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/procfs/task_names.h"
#include "probes/stacks/block_reader.h"
#include "probes/stacks/heap_probes.h"
#include "probes/stacks/probe_budget.h"
#include "protos/runtimes.h"

namespace tracerd {

extern const std::string_view kHeapElf;

namespace {

// By the inode of the file that they are in.
using ProbesByFile = std::map<uint64_t, std::vector<HeapProbe>>;

constexpr uint64_t kPeriodMs = 100;
// A wrapper such as `env` starts a program whose allocator is not known until it is mapped, so at
// first that is looked for more often.
constexpr uint64_t kFirstPeriodMs = 5;
constexpr uint64_t kFirstMoments = 300 * kNanosPerMilli;
// Probes take far longer to remove than a short child lives.
constexpr uint64_t kLeastAgeOfChild = 200 * kNanosPerMilli;
// By then a new program has mapped its libraries.
constexpr uint64_t kLoadingTime = kNanosPerSecond;
constexpr size_t kMostProcesses = 32;
constexpr size_t kMostCostNotes = 20;

struct Attached {
  bool has_allocator = false;
  const Runtime* runtime = nullptr;
  ProbesByFile probes;
  Status status;
};

// A process that only waits for its parent to notice is not.
bool IsAlive(int32_t pid) {
  const std::string status = Procfs().ReadTaskFile(pid, "status");
  if (status.empty()) return kill(pid, 0) == 0 || errno != ESRCH;
  return !ValueOf(status, "State").starts_with('Z') || ValueOf(status, "Threads") != "1";
}

class HeapTracker : public DataSource {
 public:
  HeapTracker(const SourceContext& context, const control::Origin& origin, FtraceSource* kernel,
              TaskNames* names, StackSource* stacks)
      : context_(context),
        origin_(origin),
        kernel_(kernel),
        names_(names),
        stacks_(stacks),
        code_(stacks_->code()),
        settings_(*context.settings.ftrace),
        worker_(context.loop),
        timer_(Watch::Timer(context.loop, [this] { Tick(); })) {}

  void Prepare(const Done& done) override {
    roots_.assign(settings_.kernel.pids.begin(), settings_.kernel.pids.end());
    follows_children_ = roots_.empty() || settings_.kernel.follow_forks;
    if (roots_.empty() && settings_.command_pid != 0) roots_.push_back(settings_.command_pid);
    if (roots_.empty()) return Refuse(Error("it takes pids_to_trace, or a command"), done);
    LoadBlockProgram(context_, kHeapElf, &worker_,
                     [this, done](const Result<std::shared_ptr<BpfObject>>& program) {
                       program.ok() ? MeasureProbe(*program, done) : Refuse(program.status(), done);
                     });
  }

  void Start(const Done& done) override {
    if (!reader_) return done({});
    started_at_ = BootNanos();
    for (auto& [pid, process] : processes_) process.budget = NewBudget(pid);
    reader_->Start();
    for (const int32_t pid : roots_) {
      if (processes_.contains(pid) && !IsAlive(pid))
        stacks_->Warn(fmt::format("Process {} ended before its heap could be recorded.", pid));
    }
    timer_.StartOnce(kFirstPeriodMs);
    done({});
  }

  void Flush(const Callback& done) override {
    if (!reader_) return done();
    CatchUp();
    reader_->held().Flush(done);
  }

  void StopCollecting() override {
    if (!reader_ || std::exchange(has_stopped_, true)) return;
    timer_.Stop();
    CatchUp();
    reader_->Stop();
    for (auto& [pid, process] : processes_) LetGo(pid, &process);
  }

  void Stop(const Callback& done) override {
    StopCollecting();
    Flush(done);
  }

  bool has_data() const override { return reader_.has_value(); }

 private:
  struct Process {
    ProbeBudget budget;
    uint64_t born_at = 0;
    // Of the program that it runs, as last seen.
    uint64_t program_since = 0;
    uint64_t probed_version = 0;
    std::string name;
    ProbesByFile probes;
    bool has_had_probes = false;
    // It runs another program, and may still have probes in the files of the last.
    bool has_changed_program = false;
    // When its code was last looked at.
    bool lacks_allocator = false;
    const Runtime* runtime = nullptr;
    bool is_attaching = false;
    bool is_let_go = false;
  };

  void Refuse(const Status& why, const Done& done) {
    stacks_->Warn(fmt::format("No heap is recorded: {}.", why.message()));
    done({});
  }

  void MeasureProbe(const std::shared_ptr<BpfObject>& program, const Done& done) {
    const auto probes = std::make_shared<std::vector<HeapProbe>>();
    worker_.Run([program, probes] { return MeasureHeapProbe(*program, probes.get()); },
                [this, program, probes, done](const Result<uint64_t>& nanos) {
                  worker_.Run([probes] { DetachHeapProbes(std::move(*probes), {}); });
                  if (!nanos.ok()) return Refuse(nanos.status(), done);
                  nanos_per_probe_ = *nanos;
                  reader_.emplace(context_, stacks_, program);
                  ProbeFirstProcesses(done);
                });
  }

  void ProbeFirstProcesses(const Done& done) {
    if (follows_children_) code_->maps().Follow(roots_);
    FollowNewProcesses();
    for (const int32_t pid : roots_) {
      if (!processes_.contains(pid))
        stacks_->Warn(
            fmt::format("Task {} has no heap: it is the kernel's, a thread or gone.", pid));
    }
    for (auto& [pid, process] : processes_) ProbeNewCode(pid, &process);
    stacks_->UseUnwinder([](UnwinderLink*) { return true; }, [done](bool) { done({}); });
  }

  ProbeBudget::Totals TotalsOf(int32_t pid, const HeapProbeUse& use) const {
    return {use, Procfs().CpuTimeOf(pid).value_or(0), BootNanos()};
  }

  ProbeBudget NewBudget(int32_t pid) const {
    return {context_.settings.memory->heap_budget_percent, nanos_per_probe_, TotalsOf(pid, {})};
  }

  void Tick() {
    CatchUp();
    FollowNewProcesses();
    for (auto& [pid, process] : processes_) ProbeNewCode(pid, &process);
    reader_->held().Tick();
    timer_.StartOnce(BootNanos() - started_at_ < kFirstMoments ? kFirstPeriodMs : kPeriodMs);
  }

  void CatchUp() {
    // Those that have ended by now have nothing more to say after this drain.
    std::set<int32_t> ended;
    for (const auto& [pid, process] : processes_) {
      if (!IsAlive(pid)) ended.insert(pid);
    }
    reader_->Drain();
    code_->CatchUp();
    for (auto entry = processes_.begin(); entry != processes_.end();) {
      auto& [pid, process] = *entry;
      const CodeMaps::Program* const program = code_->maps().ProgramAt(pid, UINT64_MAX);
      const bool has_ended =
          ended.contains(pid) || program == nullptr || program->born_at != process.born_at;
      if (has_ended) {
        End(pid, &process);
        entry = processes_.erase(entry);
      } else {
        Update(pid, *program, &process);
        ++entry;
      }
    }
  }

  void Update(int32_t pid, const CodeMaps::Program& program, Process* process) {
    if (std::exchange(process->program_since, program.since) != program.since) {
      reader_->EraseBlocks(pid, reader_->held().ReleaseOlder(pid, program.since));
      process->has_changed_program = true;
    }
    if (process->is_let_go) return;
    if (process->has_changed_program && BootNanos() - program.since > kLoadingTime)
      LeaveUnmappedFiles(program, process);
    UpdateCost(pid, process);
    if (!process->budget.is_spent()) return;
    stacks_->Warn(
        fmt::format("The probes took over {}% of the CPU time of {}, so its heap is known only "
                    "until {} into the recording. "
                    "`--heap-budget 100` allows any cost.",
                    context_.settings.memory->heap_budget_percent, process->name,
                    FormatDuration(BootNanos() - started_at_)));
    WireWriter packet;
    packet.Message(fields::TracePacket::kTracerd,
                   [&] { packet.Integer(fields::TracerdPacket::kHeapLetGoPid, pid); });
    context_.sink->WritePermanentState(packet);
    LetGo(pid, process);
  }

  // A probe holds its file open.
  void LeaveUnmappedFiles(const CodeMaps::Program& program, Process* process) {
    if (process->is_attaching) return;
    process->has_changed_program = false;
    ProbesByFile unmapped = std::exchange(process->probes, {});
    for (const CodeMaps::Region& region : *program.regions)
      process->probes.insert(unmapped.extract(region.inode));
    Detach(std::move(unmapped));
  }

  void End(int32_t pid, Process* process) {
    LetGo(pid, process);
    std::erase(roots_, pid);
    reader_->held().ForgetProcess(pid);
  }

  void UpdateCost(int32_t pid, Process* process) {
    const std::optional<TaskIdentity> task = names_->Identify(pid);
    if (task || process->name.empty())
      process->name = fmt::format("{} (pid {})", task ? task->name : "a process", pid);
    const std::string bytes = reader_->program()->Find("followed", BytesOf(pid));
    if (bytes.empty()) return;
    process->budget.Update(TotalsOf(pid, MessageFrom<HeapProbeUse>(bytes)));
  }

  void LetGo(int32_t pid, Process* process) {
    if (std::exchange(process->is_let_go, true)) return;
    kernel_->Drain();
    UpdateCost(pid, process);
    reader_->program()->Erase("followed", BytesOf(pid));
    reader_->Drain();
    reader_->EraseBlocks(pid, reader_->held().Abandon(pid));
    TellCost(*process);
    // A program that has only begun may not have mapped its libraries.
    const bool has_run = BootNanos() - process->program_since > 2 * kPeriodMs * kNanosPerMilli;
    if (process->runtime != nullptr && has_run)
      stacks_->Warn(
          fmt::format("--heap sees only malloc, and {} keeps its objects in {}'s own heap. {}",
                      process->name, process->runtime->name, AdviseOn(*process->runtime, pid)));
    else if (process->lacks_allocator && has_run)
      stacks_->Warn(fmt::format("The heap of {} is not recorded: its symbols have no malloc.",
                                process->name));
    const HeapProbeUse& use = process->budget.use();
    if (use.unseen_returns > 0)
      stacks_->Warn(fmt::format(
          "The heap of {} is incomplete: its allocator passed {} on to code without probes.",
          process->name, FormatCount(use.unseen_returns, "call")));
    Detach(std::exchange(process->probes, {}), use);
  }

  void Detach(ProbesByFile&& files, const HeapProbeUse& use = {}) {
    const auto probes = std::make_shared<std::vector<HeapProbe>>();
    for (auto& [inode, in_file] : files) std::ranges::move(in_file, std::back_inserter(*probes));
    worker_.Run([probes, use] { DetachHeapProbes(std::move(*probes), use); });
  }

  void TellCost(const Process& process) {
    const ProbeBudget& budget = process.budget;
    if (budget.calls() == 0 || ++cost_notes_ > kMostCostNotes) return;
    const std::string note =
        fmt::format("following its heap cost {} about {} in {}, over {}", process.name,
                    FormatDuration(budget.cost()), FormatDuration(budget.elapsed()),
                    FormatCount(budget.calls(), "call"));
    context_.service->Note(note);
    WireWriter packet;
    packet.Message(fields::TracePacket::kTracerd,
                   [&] { packet.Bytes(fields::TracerdPacket::kHeapCost, note); });
    context_.sink->WritePermanentState(packet);
  }

  void FollowNewProcesses() {
    std::vector<int32_t> pids = roots_;
    pids.insert(pids.end(), code_->maps().followed().begin(), code_->maps().followed().end());
    for (const int32_t pid : pids) {
      const CodeMaps::Program* const program = code_->maps().ProgramAt(pid, UINT64_MAX);
      if (processes_.contains(pid) || program == nullptr || pid == getpid() || pid == getppid())
        continue;
      if (BootNanos() - program->born_at < kLeastAgeOfChild || !IsAlive(pid)) continue;
      if (processes_.size() == kMostProcesses)
        return stacks_->Warn(
            fmt::format("The heaps of only {} processes are recorded at a time.", kMostProcesses));
      processes_.emplace(pid, Process{NewBudget(pid), program->born_at, program->since});
    }
  }

  // Until the command runs, its process is a copy of its client, and is probed for what it will be.
  unwinder::Request RequestFor(int32_t pid, const CodeMaps::Program& program) const {
    unwinder::Request request = code_->maps().RequestFor(pid, program);
    const auto& files = origin_.command_file();
    if (pid != settings_.command_pid || started_at_ != 0) return request;
    for (const control::Origin::File& file : files) {
      unwinder::Region* const region = request.add_region();
      region->set_path(file.path());
      region->set_device(file.device());
      region->set_inode(file.inode());
    }
    return request;
  }

  void ProbeNewCode(int32_t pid, Process* process) {
    const CodeMaps::Program* const program = code_->maps().ProgramAt(pid, UINT64_MAX);
    if (process->is_attaching || process->is_let_go || program == nullptr) return;
    if (process->probed_version == program->version) return;
    process->probed_version = program->version;
    process->is_attaching = true;
    std::set<uint64_t> probed;
    for (const auto& [inode, probes] : process->probes) probed.insert(inode);
    const auto attach = [pid, request = RequestFor(pid, *program), probed,
                         bpf = reader_->program()](UnwinderLink* unwinder) {
      Attached attached;
      const unwinder::Reply reply = unwinder->FindAllocators(request);
      attached.runtime = FindRuntimeOfHeap(reply.runtime_heap());
      for (const unwinder::Reply::Allocator& allocator : reply.allocator()) {
        attached.has_allocator = true;
        if (probed.contains(allocator.inode()) || !attached.status.ok()) continue;
        attached.status =
            AttachHeapProbes(allocator, *bpf, pid, &attached.probes[allocator.inode()]);
      }
      return attached;
    };
    stacks_->UseUnwinder(attach,
                         [this, pid](Attached attached) { OnAttached(pid, std::move(attached)); });
  }

  void OnAttached(int32_t pid, Attached attached) {
    const auto found = processes_.find(pid);
    if (found == processes_.end() || found->second.is_let_go)
      return Detach(std::move(attached.probes));
    Process& process = found->second;
    process.is_attaching = false;
    process.lacks_allocator = !attached.has_allocator;
    process.runtime = attached.runtime;
    const bool is_first = !process.has_had_probes && !attached.probes.empty();
    process.has_had_probes |= is_first;
    process.probes.merge(attached.probes);
    Status status = attached.status;
    if (status.ok() && is_first)
      status = reader_->program()->Put("followed", BytesOf(pid), BytesOf(HeapProbeUse{}));
    if (status.ok()) return;
    if (status.error_number() != ESRCH && IsAlive(pid))
      stacks_->Warn(
          fmt::format("The heap of process {} is not recorded: {}.", pid, status.message()));
    LetGo(pid, &process);
  }

  const SourceContext context_;
  const control::Origin origin_;
  FtraceSource* const kernel_;
  const TaskNames* const names_;
  StackSource* const stacks_;
  CodeWatcher* const code_;
  const FtraceSettings& settings_;
  // Those that were asked for, and have not ended.
  std::vector<int32_t> roots_;
  bool follows_children_ = false;
  std::optional<BlockReader> reader_;
  std::map<int32_t, Process> processes_;
  uint64_t nanos_per_probe_ = 0;
  uint64_t started_at_ = 0;
  bool has_stopped_ = false;
  size_t cost_notes_ = 0;
  Worker worker_;
  Watch timer_;
};

}  // namespace

Status TryHeap() {
  ASSIGN_OR_RETURN(const std::shared_ptr<BpfObject> program, LoadBlockProgram(kHeapElf));
  std::vector<HeapProbe> probes;
  return MeasureHeapProbe(*program, &probes).status();
}

std::unique_ptr<DataSource> MakeHeapTracker(const SourceContext& context,
                                            const control::Origin& origin, FtraceSource* kernel,
                                            TaskNames* names, StackSource* stacks) {
  const std::optional<MemorySettings>& settings = context.settings.memory;
  if (!settings || !settings->heap || stacks == nullptr || stacks->code() == nullptr)
    return nullptr;
  return std::make_unique<HeapTracker>(context, origin, kernel, names, stacks);
}

}  // namespace tracerd
