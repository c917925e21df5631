// The account: what memory there is, who holds it and what became of them, kept in a single pass.
//
// Facts are pushed to it in the order of time, from a file or live. It waits kLookAhead before it
// applies one, so that it knows the poll after a kill, and a child's size at its fork. That is all
// that it knows of the future. Whatever can grow with the trace goes to a listener as soon as it is
// settled, and is then forgotten, so its memory follows what is alive.
//
// It reads the model only to look up what a fact refers to: a task, a cgroup, a sample or a name.

#ifndef TRACERD_ANALYSIS_MEMORY_MEMORY_ACCOUNT_H_
#define TRACERD_ANALYSIS_MEMORY_MEMORY_ACCOUNT_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <variant>
#include <vector>

#include "analysis/memory/account/cgroups.h"
#include "analysis/memory/account/totals.h"
#include "analysis/memory/account/unmapped_shmem.h"
#include "analysis/memory/account/unseen_copies.h"
#include "analysis/memory/holders/holders.h"
#include "analysis/memory/kills/endings.h"
#include "analysis/memory/kills/incidents.h"
#include "analysis/memory/thresholds.h"
#include "analysis/memory/trends/growth.h"
#include "analysis/memory/trends/leaks.h"
#include "analysis/memory/trends/programs.h"

namespace tracerd {

// A process's share from `ts` on. The total of any set of processes is the running sum of `change`.
struct MemoryShare {
  int64_t ts;
  uint32_t upid;
  uint32_t cgroup;
  int64_t size;
  int64_t change;
};

// It hears only of what is in the window.
class AccountListener {
 public:
  virtual ~AccountListener() = default;
  // Of the window's cgroup, or else of the machine.
  virtual void OnLedger(const LedgerSample& sample) = 0;
  // Small steps are held back. A process that ends is last seen with nothing.
  virtual void OnShare(const MemoryShare& share) = 0;
  virtual void OnProcessEnd(const ProcessMemory& process) = 0;
  virtual void OnKill(const Kill& kill) = 0;
  virtual void OnFatalSignal(const FatalSignal& signal) = 0;
};

// The window so far.
struct AccountSummary {
  std::vector<CategoryChange> changes;
  // In the order of time: at the end, at some inventories, at the first kills, and at the peak of
  // each category that fell back. That is a row for each process each time, so it is made on
  // request.
  std::function<std::vector<MemoryOwner>()> list_owners = [] { return std::vector<MemoryOwner>(); };
  // At the end, the largest first.
  std::vector<Holder> holders;
  std::vector<ProgramRise> programs;
  std::vector<ProcessMemory> living;
  std::vector<CgroupMemory> cgroups;
  // Of the cgroups above the window's, the one with least room, if that is less than its own.
  std::optional<CgroupMemory> limiting_ancestor;
  std::vector<MachineLedger::Figure> figures;
  TotalMemory total;
  // The total may have been higher by this much: see unseen_copies.h.
  CopyBound unseen_copies;
  // The trace has the polls that it takes to tell.
  bool sees_unmapped_shmem = false;
};

struct AccountPresent {
  // The largest first.
  std::vector<Holder> holders;
  std::vector<ProcessShare> processes;
  // The last poll of each, by its ID.
  std::map<uint32_t, CgroupPoll> cgroups;
};

// Whether a process is in the total: those that the user chose, or else the recorded tree, or else
// all but the recorder's.
bool IsInTotal(const TraceModel& trace, const Window& window, uint32_t upid);

// For one thread. The trace and the listener must outlive it.
class MemoryAccount {
 public:
  // A live view looks less far ahead, and so is sooner up to date. It knows less of a kill.
  MemoryAccount(const TraceModel& trace, Window window, AccountListener* listener,
                int64_t look_ahead = kLookAhead);

  // A time that goes back counts as the latest so far.
  void Push(int64_t ts, const MemoryFact& fact);
  // Nothing earlier will be pushed. With INT64_MAX, nothing at all.
  void AdvanceTo(int64_t ts);

  // As of the facts that have been applied. `end_ts` is the trace's end so far.
  AccountSummary Summarize(int64_t end_ts);
  // The part of that which is not about the past, at a fraction of the cost.
  AccountPresent DescribePresent() const;
  // For a live view, whose account may end before a process that was asked to: see Endings.
  std::optional<int64_t> TakePossibleKillTime() { return endings_.TakePossibleKillTime(); }
  // For one that has ended with a rise. Later runs of its program may have shown that to be usual.
  void Reconsider(ProcessMemory* process) const { processes_.Reconsider(process); }

 private:
  struct MachinePolled {};
  struct CgroupPolled {
    uint32_t cgroup;
  };
  struct Step {
    int64_t ts;
    std::variant<fact::Size, fact::Fork, fact::Exec, fact::Teardown, fact::Move, fact::End,
                 fact::Sample, fact::Inventory, MachinePolled, CgroupPolled>
        what;
  };

  template <typename Fact>
  void Foresee(const Fact& fact);
  template <typename What>
  void Apply(const What& what);
  void SetTime(int64_t ts);
  void EndMoment();
  void OpenWindow();
  void ApplyKillsUntil(int64_t ts);

  void OnHolding(uint32_t upid, const Holding& holding);
  void ListShare(uint32_t upid, uint32_t cgroup, int64_t size);
  void OnMachinePoll(const LedgerSample& poll);
  void OnWindowsPoll(const LedgerSample& poll);
  void OnInventory(const fact::Inventory& items);
  void OnKill(Kill kill);
  void FindGrower(Kill* kill) const;
  void FindFillers(Kill* kill);

  bool is_open() const { return (base_ || !window_.has_start()) && !end_; }
  Fate FateOf(uint32_t upid) const;
  bool IsWithinCgroup(uint32_t cgroup) const;
  std::shared_ptr<MemoryState> TakeState(int64_t ts) const;

  const TraceModel& trace_;
  Window window_;
  AccountListener* const listener_;
  const int64_t look_ahead_;

  // These take facts as they are pushed.
  MachineLedger machine_;
  Cgroups cgroups_;
  Evictions evictions_;
  Endings endings_;
  std::deque<Step> coming_;
  int64_t pushed_ts_ = 0;

  int64_t now_ = 0;
  Holdings holdings_;
  OwnerEvidence evidence_;
  UnmappedShmem unmapped_;
  UnseenCopies copies_;
  Totals totals_;
  ProcessTrends processes_;
  ProgramTrends programs_;
  LedgerTrend ledger_trend_;
  // By upid, the last share that the listener has heard of.
  std::unordered_map<uint32_t, int64_t> listed_shares_;
  // The window's last poll before it opened.
  std::optional<LedgerSample> earlier_poll_;

  // At the window's two ends, once they have passed.
  std::shared_ptr<MemoryState> base_;
  std::shared_ptr<MemoryState> end_;
  // At one inventory in `inventory_stride_`.
  std::vector<std::shared_ptr<MemoryState>> at_inventories_;
  int64_t inventories_ = 0;
  int64_t inventory_stride_ = 1;
  std::vector<MemoryOwner> owners_at_kills_;
  int64_t kills_ = 0;
  Incidents incidents_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_MEMORY_ACCOUNT_H_
