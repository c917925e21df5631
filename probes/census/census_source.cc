#include "probes/census/census_source.h"

#include <array>
#include <numeric>

#include "base/worker.h"
#include "probes/census/inventory_taker.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/memory_notes.h"
#include "probes/own_packet.h"
#include "probes/procfs/cpu_budget.h"
#include "probes/procfs/poll_pace.h"

namespace tracerd {
namespace {

constexpr uint64_t kTimeLimit = kNanosPerSecond;
// For a recording that has nothing else to do. It is within a source's deadline.
constexpr uint64_t kTimeLimitOfOnlyOne = 4 * kNanosPerSecond;
// An inventory that is younger still describes the present.
constexpr uint64_t kFreshFor = 100 * kNanosPerMilli;
constexpr uint64_t kCheckPeriodMs = 250;
constexpr int64_t kLeastRise = 16 << 20;
// Growth and rotation may take a thousandth of a core for inventories, and kills a fiftieth. Both
// can save up for a few in a row.
constexpr uint64_t kPartsForGrowth = 1000;
constexpr uint64_t kPartsForKills = 50;
// Cached files and the rest of the kernel's memory move all the time, and must not use that up.
constexpr uint64_t kPartsForChurn = 2000;
// A recording that is left on checks, and earns its inventories, so many times more slowly. It can
// save up for as many.
constexpr uint64_t kSlownessLeftOn = 4;

// The lines of meminfo that inventories explain.
constexpr std::array<std::string_view, 4> kWatchedLines = {"Shmem", "Slab", "VmallocUsed",
                                                           "Hugetlb"};
constexpr size_t kSharedMemoryLine = 0;
using WatchedSizes = std::array<int64_t, kWatchedLines.size()>;

WatchedSizes WatchedSizesIn(std::string_view meminfo) {
  WatchedSizes sizes{};
  for (size_t i = 0; i < sizes.size(); ++i) sizes[i] = SizeIn(meminfo, kWatchedLines[i]);
  return sizes;
}

// Cached files, page tables, pipes, sockets and whatever else is none of these.
int64_t MeasureChurning(std::string_view meminfo) {
  int64_t size = SizeIn(meminfo, "MemTotal");
  for (const std::string_view line : {"MemFree", "AnonPages"}) size -= SizeIn(meminfo, line);
  const WatchedSizes watched = WatchedSizesIn(meminfo);
  return size - std::reduce(watched.begin(), watched.end());
}

class CensusSource : public DataSource {
 public:
  CensusSource(const SourceContext& context, const Procfs& proc, FtraceSource* kernel)
      : context_(context),
        proc_(proc),
        is_once_(context.settings.memory->is_once),
        slowness_(IsLeftOn(context.settings) ? kSlownessLeftOn : 1),
        taker_(std::make_shared<InventoryTaker>(proc, context.settings.memory->uses_bpf,
                                                is_once_ ? kTimeLimitOfOnlyOne : kTimeLimit)),
        notes_(context.sink),
        worker_(context.loop),
        timer_(Watch::Timer(context.loop, [this] { TakeIfMoved(); })) {
    if (kernel == nullptr) return;
    kernel->OnEach(kOomKillEvent, [this](uint64_t, const RecordFields&) { has_kill_ = true; });
    kernel->AfterEachDrain([this](uint64_t) {
      if (!has_kill_ || !timer_.started() || worker_.is_busy() || !for_kills_.allows_work()) return;
      has_kill_ = false;
      Take(kFineSample, &for_kills_);
    });
  }

  // Other sources go on meanwhile.
  void Prepare(const Done& done) override {
    worker_.Run([taker = taker_] { taker->Open(); });
    done({});
  }

  // Before the start is announced, so that what a command makes counts as new.
  void Start(const Done& done) override {
    Take(kFineSample, nullptr);
    // Then processes are polled beside it.
    if (is_once_) return done({});
    context_.lull->Pace(&timer_, kCheckPeriodMs * slowness_);
    worker_.WhenDone([done] { done({}); });
  }

  void DescribePresent(const Callback& done) override {
    if (is_once_) return worker_.WhenDone(done);
    // Files can follow each other faster than inventories are taken.
    const bool rotates = context_.settings.output.rotates();
    constexpr uint64_t kOldAge = 240 * kNanosPerSecond;
    const bool is_outdated = BootNanos() - taken_at_ > kOldAge && HasChanged(kLeastRise);
    is_owed_ = rotates && !for_growth_.allows_work() && !is_outdated;
    // One that a change called for lies between two unlike polls, so its sizes count as estimates.
    const bool is_fresh =
        !is_of_change_ && BootNanos() - taken_at_ < kFreshFor && !HasChanged(kSmallestItem);
    if (!is_owed_ && !is_fresh) Take(kFineSample, rotates ? &for_growth_ : nullptr);
    worker_.WhenDone(done);
  }

  void Stop(const Callback& done) override {
    timer_.Stop();
    if (is_owed_) Take(kFineSample, nullptr);
    worker_.WhenDone(done);
  }

 private:
  bool HasChanged(int64_t least) const {
    const WatchedSizes now = WatchedSizesIn(proc_.Read("/proc/meminfo"));
    for (size_t i = 0; i < now.size(); ++i) {
      if (std::abs(now[i] - sizes_[i]) >= least) return true;
    }
    return false;
  }

  // The first rise of 16 MiB calls for one, and then each by a quarter of the rise so far. So does
  // a smaller one that has come to rest, for the final sizes.
  void TakeIfMoved() {
    constexpr int64_t kLeastRestingRise = 4 << 20;
    const std::string meminfo = proc_.Read("/proc/meminfo");
    const WatchedSizes now = WatchedSizesIn(meminfo);
    const WatchedSizes before = std::exchange(last_checked_, now);
    if (worker_.is_busy()) return;
    if (HasFallen(now) && for_falls_.allows_work()) return TakeForChange(&for_falls_);
    for (size_t i = 0; i < now.size(); ++i) {
      sizes_[i] = std::min(sizes_[i], now[i]);
      const int64_t so_far = sizes_[i] - first_sizes_[i];
      const bool rests =
          so_far >= kLeastRise && std::abs(now[i] - before[i]) < kLeastRestingRise / 32;
      const bool has_grown =
          now[i] - sizes_[i] >= (rests ? kLeastRestingRise : std::max(kLeastRise, so_far / 4));
      CpuBudget* const payer = i == kSharedMemoryLine ? &for_shared_memory_ : &for_growth_;
      if (has_grown && payer->allows_work()) return TakeForChange(payer);
    }
    if (!for_growth_.allows_work()) return;
    if (HasChurned(meminfo) && for_churn_.allows_work()) TakeForChange(&for_churn_);
  }

  // A watch can't wait for the next inventory to learn which of the listed things has gone.
  bool HasFallen(const WatchedSizes& now) const {
    constexpr int64_t kPartsForAFall = 16;
    if (!IsLeftOn(context_.settings)) return false;
    for (size_t i = 0; i < now.size(); ++i) {
      if (listed_sizes_[i] - now[i] >= std::max(kLeastRise, now[i] / kPartsForAFall)) return true;
    }
    return false;
  }

  bool HasChurned(std::string_view meminfo) const {
    constexpr int64_t kPartsOfMachine = 32;
    const int64_t total = SizeIn(meminfo, "MemTotal");
    return MeasureChurning(meminfo) - churning_size_ > total / kPartsOfMachine;
  }

  void TakeForChange(CpuBudget* payer) {
    Take(kCoarseSample, payer);
    is_of_change_ = true;
  }

  void Take(const SampleSize& size, CpuBudget* payer) {
    const std::string meminfo = proc_.Read("/proc/meminfo");
    sizes_ = listed_sizes_ = WatchedSizesIn(meminfo);
    churning_size_ = MeasureChurning(meminfo);
    is_of_change_ = false;
    if (taken_at_ == 0) first_sizes_ = sizes_;
    const auto take = [taker = taker_, size] {
      const CpuStopwatch stopwatch;
      Inventory inventory = taker->Take(size);
      return std::pair(std::move(inventory), stopwatch.Elapsed());
    };
    worker_.Run(take, [this, payer](std::pair<Inventory, uint64_t> taken) {
      if (payer != nullptr) payer->Spend(taken.second);
      Write(std::move(taken.first));
    });
  }

  // Notes are kept for as long as the recording runs.
  void AddNoteOnMount(const std::string& note) {
    constexpr size_t kMaxNotes = 20;
    if (notes_on_mounts_.size() < kMaxNotes) notes_on_mounts_.insert(note);
    notes_.Add(notes_on_mounts_.contains(note)
                   ? note
                   : "Inventories lack files of more mounts than are named.");
  }

  void Write(Inventory inventory) {
    taken_at_ = BootNanos();
    if (!first_) first_ = inventory;
    const WireWriter message = EncodeInventory(inventory, *first_, &inventory.notes);
    for (const std::string& note : inventory.notes) notes_.Add(note);
    for (const std::string& note : inventory.notes_on_mounts) AddNoteOnMount(note);
    context_.sink->WriteLatestState(
        {StateTopic::kMemoryInventory}, inventory.time,
        OwnPacket(inventory.time, fields::TracerdPacket::kMemoryInventory, message));
    context_.sink->Publish();
  }

  const SourceContext context_;
  const Procfs proc_;
  const bool is_once_;
  const uint64_t slowness_;
  // Only the worker's thread uses it.
  const std::shared_ptr<InventoryTaker> taker_;
  MemoryNotes notes_;
  std::optional<Inventory> first_;
  std::set<std::string> notes_on_mounts_;
  WatchedSizes first_sizes_{};
  WatchedSizes last_checked_{};
  WatchedSizes listed_sizes_{};
  // The lowest since the last inventory.
  WatchedSizes sizes_{};
  int64_t churning_size_ = 0;
  uint64_t taken_at_ = 0;
  bool is_of_change_ = false;
  bool has_kill_ = false;
  bool is_owed_ = false;
  CpuBudget for_growth_{kPartsForGrowth * slowness_, 300 * kNanosPerSecond* slowness_};
  // A busy machine's slabs and rotations must not leave a growing tmpfs file unmeasured.
  CpuBudget for_shared_memory_ = for_growth_;
  CpuBudget for_falls_ = for_growth_;
  CpuBudget for_kills_{kPartsForKills, 10 * kNanosPerSecond};
  CpuBudget for_churn_{kPartsForChurn * slowness_, 60 * kNanosPerSecond* slowness_};
  Worker worker_;
  Watch timer_;
};

}  // namespace

std::unique_ptr<DataSource> MakeCensusSource(const SourceContext& context, const Procfs& proc,
                                             FtraceSource* kernel) {
  if (!context.settings.memory || !context.settings.memory->takes_inventories) return nullptr;
  return std::make_unique<CensusSource>(context, proc, kernel);
}

}  // namespace tracerd
