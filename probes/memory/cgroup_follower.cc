#include "probes/memory/cgroup_follower.h"

#include <fcntl.h>

#include <set>

#include "base/files.h"
#include "base/worker.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/procfs/cgroup_tree.h"
#include "probes/procfs/cpu_budget.h"
#include "probes/procfs/task_names.h"

namespace tracerd {
namespace {

// A task that is cloned straight into a cgroup makes no event.
constexpr uint64_t kPeriodMs = 500;
constexpr uint64_t kPartsOfCore = 1000;

struct Newcomers {
  std::vector<int32_t> tids;
  uint64_t cost = 0;
};

Newcomers TraceNewcomers(const Procfs& proc, const CgroupTree& tree, const std::string& cgroup) {
  const CpuStopwatch stopwatch;
  const std::string list = ReadFile(proc.traced_list_path()).value_or("");
  std::set<int64_t> traced;
  for (const std::string_view tid : Split(list)) traced.insert(LeadingNumber(tid));
  Newcomers newcomers;
  std::string lines;
  for (const int32_t tid : tree.ListThreads(cgroup)) {
    if (traced.contains(tid)) continue;
    newcomers.tids.push_back(tid);
    lines += fmt::format("{}\n", tid);
  }
  if (!lines.empty()) {
    const Result<UniqueFd> file = OpenFile(proc.traced_list_path(), O_WRONLY | O_APPEND);
    if (file.ok()) (void)WriteAll(file->get(), lines, proc.traced_list_path());
  }
  newcomers.cost = stopwatch.Elapsed();
  return newcomers;
}

class CgroupFollower : public DataSource {
 public:
  CgroupFollower(const SourceContext& context, FtraceSource* kernel, TaskNames* names,
                 CgroupTree tree)
      : kernel_(kernel),
        names_(names),
        tree_(std::move(tree)),
        worker_(context.loop),
        timer_(Watch::Timer(context.loop, [this] { is_due_ = true; })) {
    kernel->OnEach(kCgroupMoveEvent, [this](uint64_t, const RecordFields&) { is_due_ = true; });
    kernel->AfterEachDrain([this](uint64_t time) {
      if (time != FtraceSource::kEndOfTime) LookIfDue();
    });
  }

  void Start(const Done& done) override {
    timer_.StartInStep(kPeriodMs);
    done({});
  }

  // An instance cannot be removed while one of its files is open.
  void Stop(const Callback& done) override {
    timer_.Stop();
    worker_.WhenDone(done);
  }

  bool has_data() const override { return false; }

 private:
  void LookIfDue() {
    if (!is_due_ || !timer_.started() || worker_.is_busy() || !budget_.allows_work()) return;
    is_due_ = false;
    worker_.Run([proc = kernel_->proc(), tree = tree_,
                 cgroup = kernel_->traced_cgroup()] { return TraceNewcomers(proc, tree, cgroup); },
                [this, asked_at = BootNanos()](const Newcomers& newcomers) {
                  budget_.Spend(newcomers.cost);
                  if (names_ == nullptr) return;
                  for (const int32_t tid : newcomers.tids) names_->OnMove(asked_at, tid, "");
                });
  }

  FtraceSource* const kernel_;
  // Null if the recording has none.
  TaskNames* const names_;
  const CgroupTree tree_;
  bool is_due_ = true;
  CpuBudget budget_{kPartsOfCore, 60 * kNanosPerSecond};
  Worker worker_;
  Watch timer_;
};

}  // namespace

std::unique_ptr<DataSource> MakeCgroupFollower(const SourceContext& context, FtraceSource* kernel,
                                               TaskNames* names) {
  if (kernel == nullptr || kernel->traced_cgroup().empty()) return nullptr;
  Result<CgroupTree> tree = CgroupTree::Find(kernel->proc());
  if (!tree.ok()) return nullptr;
  return std::make_unique<CgroupFollower>(context, kernel, names, *std::move(tree));
}

}  // namespace tracerd
