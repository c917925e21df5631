#include "analysis/memory/memory_account.h"

#include <algorithm>
#include <set>
#include <type_traits>

#include "analysis/memory/holders/held_things.h"
#include "analysis/memory/kills/fillers.h"
#include "analysis/memory/kills/limits.h"
#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

template <typename Type, typename... Listed>
constexpr bool kIsOneOf = (std::is_same_v<Type, Listed> || ...);

// By ID: the chosen one with those below it, or else those of the chosen processes.
std::vector<bool> FindCgroupsOfWindow(const TraceModel& trace, const Window& window) {
  std::vector<bool> found(trace.cgroups.size());
  for (uint32_t id = 0; id < found.size(); ++id)
    found[id] = window.processes.empty() || trace.IsInCgroup(id, window.cgroup);
  for (uint32_t upid = 0; upid < window.processes.size() && window.cgroup == kNone; ++upid) {
    const uint32_t cgroup = trace.processes[upid].cgroup;
    if (window.processes[upid] && cgroup != kNone) found[cgroup] = true;
  }
  return found;
}

std::vector<MemoryOwner> ListOwners(const TraceModel& trace, const Window& window,
                                    const MemoryState& base, const MemoryState& state, Fit fit) {
  std::vector<MemoryOwner> owners;
  for (const Category category : kCategories) {
    if (category == Category::kFree) continue;
    Ownership found = FindOwners(trace, window, base, state, category, fit);
    std::ranges::move(found.owners, std::back_inserter(owners));
  }
  return owners;
}

// Adds to the owners at kills those at the other moments.
std::vector<MemoryOwner> ListAllOwners(const TraceModel& trace, const Window& window,
                                       const MemoryState& base, const MemoryStates& moments,
                                       std::vector<MemoryOwner> owners) {
  std::set<int64_t> times;
  for (const MemoryOwner& owner : owners) times.insert(owner.ts);
  for (const auto& state : moments) {
    if (!times.insert(state->ts()).second) continue;
    std::ranges::move(ListOwners(trace, window, base, *state, Fit::kToPolls),
                      std::back_inserter(owners));
  }
  std::erase_if(owners,
                [&](const MemoryOwner& owner) { return !IsInWindow(trace, window, owner); });
  std::ranges::stable_sort(owners, {}, &MemoryOwner::ts);
  return owners;
}

}  // namespace

bool IsInTotal(const TraceModel& trace, const Window& window, uint32_t upid) {
  if (!window.processes.empty() || upid == kNone) return upid != kNone && window.HasProcess(upid);
  const std::vector<bool>& tree = window.recorded_tree;
  return tree.empty() ? !IsRecorder(trace.ProgramOf(upid)) : upid < tree.size() && tree[upid];
}

MemoryAccount::MemoryAccount(const TraceModel& trace, Window window, AccountListener* listener,
                             int64_t look_ahead)
    : trace_(trace),
      window_(std::move(window)),
      listener_(listener),
      look_ahead_(look_ahead),
      machine_(trace, window_),
      cgroups_(window_),
      evictions_(trace, machine_.polls(), cgroups_),
      endings_(trace, &evictions_,
               [this](const FatalSignal& signal) {
                 const uint32_t upid = trace_.threads[signal.sending.utid].upid;
                 if (window_.HasTime(signal.ts) && window_.HasProcess(upid))
                   listener_->OnFatalSignal(signal);
               }),
      holdings_(trace, trace.start_ts,
                [this](uint32_t upid, const Holding& holding) { OnHolding(upid, holding); }),
      evidence_(trace.memory),
      unmapped_(trace.memory, machine_.polls()),
      totals_(trace),
      processes_(trace, window_),
      programs_(trace, window_),
      ledger_trend_(trace, window_),
      incidents_(trace) {}

template <typename Fact>
void MemoryAccount::Foresee(const Fact& fact) {
  const int64_t ts = pushed_ts_;
  if constexpr (requires { holdings_.Foresee(ts, fact); }) holdings_.Foresee(ts, fact);
  if constexpr (requires { endings_.Add(ts, fact); }) endings_.Add(ts, fact);
  if constexpr (kIsOneOf<Fact, fact::MachineCount>) machine_.Add(ts, fact);
  if constexpr (kIsOneOf<Fact, fact::Buffer>) machine_.Add(fact);
  if constexpr (kIsOneOf<Fact, fact::CgroupCount>) {
    if (cgroups_.Add(ts, fact)) coming_.push_back({ts, CgroupPolled{fact.cgroup}});
  }
  if constexpr (kIsOneOf<Fact, fact::Sample>) {
    const SampleChange& change = trace_.memory.changes[fact.id];
    unmapped_.Foresee(change, IsInTotal(trace_, window_, trace_.memory.owners[change.owner].upid));
  }
  if constexpr (std::is_constructible_v<decltype(Step::what), Fact>) coming_.push_back({ts, fact});
}

template <typename What>
void MemoryAccount::Apply(const What& what) {
  if constexpr (kIsOneOf<What, fact::Size>) {
    if (what.kind == fact::Size::kPssAnon) copies_.BeginPss();
    holdings_.Apply(what);
    if (what.kind == fact::Size::kPssAnon) copies_.EndPss(what.upid);
  }
  if constexpr (kIsOneOf<What, fact::Fork, fact::Exec, fact::Teardown, fact::Move, fact::End>)
    holdings_.Apply(what);
  if constexpr (kIsOneOf<What, fact::End>) {
    if (const auto process = processes_.End(now_, what.upid, FateOf(what.upid)))
      listener_->OnProcessEnd(*process);
    endings_.Forget(what.upid);
  }
  if constexpr (kIsOneOf<What, fact::Sample>) evidence_.Add(trace_.memory.changes[what.id]);
  if constexpr (kIsOneOf<What, fact::Inventory>) OnInventory(what);
  if constexpr (kIsOneOf<What, MachinePolled>) {
    const LedgerSample& poll = *machine_.polls().At(now_);
    evictions_.NotePoll(poll);
    OnMachinePoll(poll);
  }
  if constexpr (kIsOneOf<What, CgroupPolled>) {
    const CgroupPoll& poll = cgroups_.Settle(now_, what.cgroup);
    evictions_.NotePoll(what.cgroup, poll);
    if (what.cgroup == window_.cgroup) OnWindowsPoll(poll.ToLedger());
  }
}

void MemoryAccount::Push(int64_t ts, const MemoryFact& fact) {
  AdvanceTo(ts);
  std::visit([this](const auto& each) { Foresee(each); }, fact);
}

void MemoryAccount::AdvanceTo(int64_t ts) {
  // Under a flood of events it looks less far ahead, and takes no more memory.
  constexpr size_t kMostComing = 300'000;
  if (ts <= pushed_ts_) return;
  if (machine_.EndMoment(pushed_ts_)) coming_.push_back({pushed_ts_, MachinePolled()});
  pushed_ts_ = ts;
  const int64_t settled_ts = ts - look_ahead_;
  while (!coming_.empty() && (coming_.front().ts < settled_ts || coming_.size() > kMostComing)) {
    const Step step = coming_.front();
    ApplyKillsUntil(step.ts);
    coming_.pop_front();
    SetTime(step.ts);
    std::visit([this](const auto& what) { Apply(what); }, step.what);
  }
  ApplyKillsUntil(settled_ts - 1);
}

void MemoryAccount::ApplyKillsUntil(int64_t ts) {
  while (std::optional<Kill> kill = endings_.TakeKill(ts)) {
    SetTime(kill->ts);
    kill->ts = now_;
    if (is_open()) OnKill(*std::move(kill));
  }
}

void MemoryAccount::SetTime(int64_t ts) {
  if (ts <= now_) return;
  EndMoment();
  if (!base_ && ts > window_.start_ts) OpenWindow();
  if (!end_ && ts > window_.to_ts) {
    end_ = TakeState(window_.to_ts);
    copies_.Close();
  }
  now_ = ts;
  holdings_.SetTime(ts);
  machine_.ForgetBefore(ts);
}

void MemoryAccount::EndMoment() {
  // It cannot be laid on one process of many.
  if (is_open()) programs_.EndMoment(now_);
  if (is_open()) totals_.EndMoment(now_, window_.chosen.empty() ? unmapped_.SizeAt(now_) : 0);
}

// Each process and each category is first seen with what it held then.
void MemoryAccount::OpenWindow() {
  now_ = std::max(now_, window_.start_ts);
  base_ = TakeState(now_);
  if (window_.has_start()) {
    for (const uint32_t upid : holdings_.ListLiving()) OnHolding(upid, holdings_.Find(upid));
    EndMoment();
  }
  if (!earlier_poll_) return;
  earlier_poll_->ts = now_;
  if (window_.has_start()) listener_->OnLedger(*earlier_poll_);
  ledger_trend_.Add(*earlier_poll_, nullptr);
}

void MemoryAccount::OnHolding(uint32_t upid, const Holding& holding) {
  unmapped_.Change(upid, holding);
  if (end_ && holding.teardown_ts) processes_.Stop(*holding.teardown_ts - 1, upid);
  const bool is_chosen = is_open() && window_.HasProcess(upid);
  const bool is_within = is_chosen && IsWithinCgroup(holding.cgroup);
  const bool is_in_total = IsInTotal(trace_, window_, upid);
  const std::vector<bool>& tree = window_.recorded_tree;
  copies_.Change(now_, upid, holding, {is_within && is_in_total, upid < tree.size() && tree[upid]});
  if (is_within) {
    ListShare(upid, holding.cgroup, holding.Share());
    processes_.Change(now_, upid, holding);
    programs_.Change(now_, upid, holding);
    if (is_in_total) totals_.Change(upid, holding);
  } else if (is_chosen) {
    ListShare(upid, holding.cgroup, 0);
    processes_.Stop(now_, upid);
    programs_.Remove(upid);
    totals_.Remove(upid);
  }
  if (holding.has_ended && is_open()) totals_.Remove(upid);
}

void MemoryAccount::ListShare(uint32_t upid, uint32_t cgroup, int64_t size) {
  constexpr int64_t kLargestStep = 256 << 10;
  int64_t& listed = listed_shares_[upid];
  const int64_t change = size - listed;
  if (change != 0 && std::abs(change) >= std::min(size / 256, kLargestStep)) {
    listed = size;
    listener_->OnShare({now_, upid, cgroup, size, change});
  }
  if (size == 0) listed_shares_.erase(upid);
}

void MemoryAccount::OnMachinePoll(const LedgerSample& poll) {
  unmapped_.Poll(poll);
  processes_.Poll(poll);
  copies_.Poll(poll);
  if (!poll.is_closed()) return;
  // The first poll came later than the account could see.
  if (base_ && !base_->polls.before.is_closed()) base_->polls.before = base_->polls.after = poll;
  if (window_.cgroup == kNone) OnWindowsPoll(poll);
}

void MemoryAccount::OnWindowsPoll(const LedgerSample& poll) {
  const auto add = [this](const LedgerSample& sample) {
    if (is_open()) listener_->OnLedger(sample);
    if (!base_) earlier_poll_ = sample;
    if (base_ && !end_) ledger_trend_.Add(sample, [this] { return TakeState(now_); });
  };
  const bool is_new_cgroup = window_.cgroup != kNone && ledger_trend_.empty() && !earlier_poll_ &&
                             cgroups_.first_poll_ts() < poll.ts;
  if (is_new_cgroup) {
    const int64_t ts = std::max(cgroups_.first_poll_ts().value_or(0), window_.from_ts);
    add({.ts = std::min(ts, poll.ts), .has = poll.has});
  }
  add(poll);
}

void MemoryAccount::OnInventory(const fact::Inventory& items) {
  constexpr size_t kMostKept = 20;
  evidence_.Add(PolledInventory{{machine_.polls(), now_}, items});
  if (!is_open() || now_ < window_.start_ts || inventories_++ % inventory_stride_ != 0) return;
  at_inventories_.push_back(TakeState(now_));
  if (at_inventories_.size() <= kMostKept) return;
  inventory_stride_ *= 2;
  std::erase_if(at_inventories_, [place = 0](const auto&) mutable { return place++ % 2 != 0; });
}

void MemoryAccount::OnKill(Kill kill) {
  const uint32_t upid = kill.mark.upid;
  kill.victim = holdings_.Find(upid);
  if (!window_.HasProcess(upid) || !IsWithinCgroup(kill.victim.cgroup)) return;
  kill.number = ++kills_;
  if (!kill.mark.oom_score_adj) kill.mark.oom_score_adj = holdings_.FindOomScore(upid);
  FindLimit(trace_, machine_.polls(), cgroups_, &kill);
  cgroups_.CountKill(kill.victim.cgroup, kill.cgroup, kill.limit_size.value_or(0));
  kill.has_asker =
      kill.mark.killer == Killer::kOom && kill.trigger_upid != kNone &&
      IsWithinLimit(trace_, kill, kill.trigger_upid, holdings_.Find(kill.trigger_upid).cgroup);

  incidents_.Add(&kill);
  if (kill.number <= kKillsWithGrowth) FindGrower(&kill);
  if (kill.number <= kKillsExplained || (!kill.is_repeat() && kill.incident <= kKillsExplained))
    FindFillers(&kill);
  listener_->OnKill(kill);
}

void MemoryAccount::FindGrower(Kill* kill) const {
  for (const uint32_t upid : holdings_.ListLiving()) {
    const int64_t growth = holdings_.MeasureRecentGrowth(upid);
    if (growth < kLeastFiller || growth <= kill->growth ||
        !IsWithinLimit(trace_, *kill, upid, holdings_.Find(upid).cgroup))
      continue;
    kill->grower_upid = upid;
    kill->growth = growth;
  }
}

void MemoryAccount::FindFillers(Kill* kill) {
  // Another instance cuts the samples for it, a little before or after.
  OwnerEvidence evidence = evidence_;
  for (auto step = coming_.begin(); step != coming_.end() && step->ts <= kill->samples_ts; ++step) {
    if (const auto* const sample = std::get_if<fact::Sample>(&step->what))
      evidence.Add(trace_.memory.changes[sample->id]);
  }
  MemoryState state = evidence.TakeState({machine_.polls(), now_}, holdings_.ListShares());
  // The recorder takes an inventory for it.
  for (auto step = coming_.rbegin(); step != coming_.rend(); ++step) {
    if (const auto* const items = std::get_if<fact::Inventory>(&step->what))
      state.next_inventory = std::make_shared<std::optional<PolledInventory>>(
          PolledInventory{{machine_.polls(), step->ts}, *items});
  }

  std::vector<MemoryOwner> owners =
      ListOwners(trace_, window_, base_ ? *base_ : state, state, Fit::kNone);
  LedgerSample charges = MeasureLastingCharges(cgroups_, *kill);
  kill->fillers = ListFillers(trace_, *kill, charges, state, owners);
  if (owners_at_kills_.empty() || owners_at_kills_.back().ts != now_)
    std::ranges::move(owners, std::back_inserter(owners_at_kills_));

  // A cgroup can fill between two polls, and be emptied by the kill.
  if (window_.cgroup == kNone || kill->cgroup != window_.cgroup) return;
  ByCategory<int64_t> filled;
  for (const MemoryOwner& filler : kill->fillers) filled[filler.category] += filler.size;
  for (const Category category : kCategories) {
    const Category place = charges.has[category] ? category : Category::kUnaccounted;
    charges.sizes[place] = std::max(charges.sizes[place], filled[category]);
  }
  charges.ts = now_;
  charges.total = charges.Sum();
  OnWindowsPoll(charges);
}

// To a window that does not have its kill, a victim was only stopped by a signal.
Fate MemoryAccount::FateOf(uint32_t upid) const {
  const std::optional<int64_t> kill_ts = endings_.FindKillTime(upid);
  const bool is_kill_outside =
      kill_ts && !(window_.HasTime(*kill_ts) && IsWithinCgroup(holdings_.Find(upid).cgroup));
  return is_kill_outside ? Fate::kStopped : endings_.FateOf(upid);
}

bool MemoryAccount::IsWithinCgroup(uint32_t cgroup) const {
  return window_.cgroup == kNone || trace_.IsInCgroup(cgroup, window_.cgroup);
}

std::shared_ptr<MemoryState> MemoryAccount::TakeState(int64_t ts) const {
  return std::make_shared<MemoryState>(
      evidence_.TakeState({machine_.polls(), ts}, holdings_.ListShares()));
}

AccountPresent MemoryAccount::DescribePresent() const {
  if (!base_) return {};
  const std::shared_ptr<MemoryState> state = TakeState(now_);
  AccountPresent present{RankHolders(
      trace_, window_, ListHeldThings(trace_, window_, *base_, *state, cgroups_.summaries()))};
  present.processes = std::move(state->processes);
  for (const auto& [id, cgroup] : cgroups_.summaries()) present.cgroups[id] = cgroup.last;
  return present;
}

AccountSummary MemoryAccount::Summarize(int64_t end_ts) {
  window_.end_ts = std::min(end_ts, window_.to_ts);
  EndMoment();
  if (!base_ && (pushed_ts_ == INT64_MAX || !window_.has_start())) OpenWindow();
  if (!base_) return {};
  const auto end = end_ ? std::make_shared<MemoryState>(*end_) : TakeState(now_);
  // A few facts may lie beyond a trace's bounds.
  end->polls.ts = window_.end_ts;

  AccountSummary summary{
      .living = processes_.SummarizeLiving([this](uint32_t upid) { return FateOf(upid); }),
      .figures = machine_.figures(),
      .total = totals_.Summarize(),
      .unseen_copies = copies_.Measure(),
      .sees_unmapped_shmem = unmapped_.is_known()};
  const std::vector<bool> has_cgroup = FindCgroupsOfWindow(trace_, window_);
  for (const auto& [id, cgroup] : cgroups_.summaries()) {
    if (has_cgroup[id]) summary.cgroups.push_back(cgroup);
  }
  summary.limiting_ancestor = cgroups_.FindLimitingAncestor(trace_, window_.cgroup);
  summary.holders = RankHolders(
      trace_, window_, ListHeldThings(trace_, window_, *base_, *end, cgroups_.summaries()));
  summary.programs = programs_.Summarize();
  MemoryStates states = {end};
  summary.changes = ledger_trend_.Summarize(
      *base_, *end, window_.cgroup == kNone && machine_.has_all_free_pages(), &states);
  for (const auto& state : at_inventories_) {
    if (state->ts() < end->ts()) states.push_back(state);
  }
  summary.list_owners = [&trace = trace_, window = window_, base = base_, states,
                         at_kills = owners_at_kills_] {
    return ListAllOwners(trace, window, *base, states, at_kills);
  };
  return summary;
}

}  // namespace tracerd
