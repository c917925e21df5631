#include "analysis/memory/account/holdings.h"

#include <algorithm>
#include <utility>

#include "analysis/memory/thresholds.h"

namespace tracerd {

using enum fact::Size::Kind;

int64_t Holding::Rss() const {
  const int64_t sum = kinds[kAnon] + kinds[kFile] + kinds[kShmem];
  return is_known[kAnon] && is_known[kFile] && is_known[kShmem] ? sum : std::max(sum, polled_rss);
}

Holdings::Holdings(const TraceModel& trace, int64_t start_ts, Listener on_change)
    : trace_(trace),
      start_ts_(start_ts),
      on_change_(std::move(on_change)),
      forked_(trace, [this](uint32_t upid) { affected_.push_back(upid); }) {}

Holdings::Process* Holdings::FindOrAdd(int64_t ts, uint32_t upid) {
  if (trace_.processes[upid].end_ts.value_or(INT64_MAX) <= ts) return nullptr;
  Process& process = processes_[upid];
  process.share.upid = upid;
  return &process;
}

Holdings::Process* Holdings::FindLiving(uint32_t upid) {
  const auto found = processes_.find(upid);
  return found == processes_.end() ? nullptr : &found->second;
}

void Holdings::Foresee(int64_t ts, const fact::Size& size) {
  Process* const process = FindOrAdd(ts, size.upid);
  if (process == nullptr || size.kind == kOomScore) return;
  Outlook& outlook = process->outlook;
  if (process->is_borrowing && !outlook.has_exec) return;
  ForeseeStalePolls(ts, size, &outlook);
  if (size.kind == kAnon) outlook.anon = size.value;
  if (size.kind == kShmem) outlook.shmem = size.value;
  if (size.kind == kPssShmem && outlook.shmem > 0) {
    // The two were read a moment apart.
    constexpr double kAsGoodAsAll = 0.95;
    const double part = static_cast<double>(size.value) / static_cast<double>(outlook.shmem);
    outlook.shmem_parts.push_back({ts, part < kAsGoodAsAll ? part : 1, outlook.forks});
  }
  if (outlook.first[size.kind]) return;
  outlook.first[size.kind] = outlook.has_exec && size.kind != kGpu ? 0 : size.value;
  if (size.kind == kPssAnon && !outlook.has_exec)
    outlook.first_discount = std::max<int64_t>(outlook.anon - size.value, 0);
}

void Holdings::ForeseeStalePolls(int64_t ts, const fact::Size& size, Outlook* outlook) {
  if (size.kind == kMostRss) outlook->stale_polls.OnMark(ts, size.value);
  if (size.kind != kAnon) return;
  outlook->stale_polls.OnAnon(ts, size.value);
  Process* const parent = FindLiving(std::exchange(outlook->parent, kNone));
  if (parent != nullptr && !outlook->has_exec) parent->outlook.stale_polls.OnFork(ts, size.value);
}

void Holdings::Foresee(int64_t ts, const fact::Fork& fork) {
  if (Process* const parent = FindOrAdd(ts, fork.parent)) ++parent->outlook.forks;
  Process* const child = FindOrAdd(ts, fork.upid);
  if (child == nullptr) return;
  child->is_borrowing = fork.is_borrowing;
  // Among events, the importer has left out the polls that might be stale.
  if (trace_.has_exact_sizes_at_forks && !trace_.has_rss_events())
    child->outlook.parent = fork.parent;
}

void Holdings::Foresee(int64_t ts, const fact::Exec& exec) {
  Process* const process = FindOrAdd(ts, exec.upid);
  if (process == nullptr) return;
  process->outlook.has_exec = true;
  process->outlook.stale_polls.OnExec();
}

void Holdings::Foresee(int64_t ts, const fact::Move& move) {
  Process* const process = FindOrAdd(ts, move.upid);
  if (process != nullptr && !std::exchange(process->outlook.has_cgroup, true))
    process->holding.cgroup = move.cgroup;
}

void Holdings::Apply(const fact::Size& size) {
  Process* const process = FindLiving(size.upid);
  if (process == nullptr) return;
  if (size.kind == kOomScore) process->oom_score = size.value;
  if (size.kind == kGpu)
    process->share.gpu = {size.value, size.value - process->outlook.first[kGpu].value_or(0)};
  // Until a borrower execs, /proc shows its lender's sizes.
  if (size.kind >= kGpu || process->is_borrowing) return;
  if (process->outlook.stale_polls.IsStale(now_)) return;
  Begin(size.upid, process);
  Holding& holding = process->holding;
  if (size.kind < kPageKinds) holding.Set(size.kind, size.value);
  if (size.kind == kRss) holding.polled_rss = size.value;
  if (size.kind == kPss) holding.pss = size.value;
  if (size.kind == kLazyFree) holding.lazy_free = size.value;
  if (size.kind == kVirtual) holding.virtual_size = size.value;
  if (size.kind == kMostRss) holding.most_rss = size.value;
  if (size.kind == kPssAnon) {
    const std::optional<int64_t> unexplained =
        forked_.Reconcile(now_, size.upid, std::max<int64_t>(holding.kinds[kAnon] - size.value, 0));
    if (unexplained && process->has_unseen_kin) process->discount = *unexplained;
  }
  Settle(size.upid, process);
}

void Holding::Set(size_t kind, int64_t size) {
  if (!is_older) is_known.fill(true);
  if (!std::exchange(is_known[kind], true)) found[kind] += size;
  // What was given up is the first to go.
  if (kind == kAnon) lazy_free -= std::max<int64_t>(kinds[kAnon] - size, 0);
  kinds[kind] = size;
}

void Holdings::Apply(const fact::Fork& fork) {
  Process* const parent = FindLiving(fork.parent);
  if (parent != nullptr) ++parent->forks;
  Process* const child = FindLiving(fork.upid);
  if (child == nullptr || child->has_begun) return;
  child->parent = fork.parent;
  child->holding.is_older = false;
  // One that goes straight to `exec` keeps nothing, and another may be polled only later.
  if (child->outlook.first[kAnon] > 0) Begin(fork.upid, child);
}

void Holdings::Begin(uint32_t upid, Process* process) {
  if (std::exchange(process->has_begun, true)) return;
  Holding& holding = process->holding;
  // A trace without forks may still have the time at which a process started.
  if (const ProcessRow& row = trace_.processes[upid];
      holding.is_older && row.start_ts >= start_ts_) {
    holding.is_older = false;
    process->parent = row.parent_upid;
  }
  if (!holding.is_older) {
    Process* const parent = FindLiving(std::exchange(process->parent, kNone));
    if (parent == nullptr || parent == process) return;
    if (process->outlook.first[kAnon] > 0) Inherit(upid, process, parent);
    holding.rss_at_fork = parent->holding.Rss();
    return;
  }
  for (size_t kind = 0; kind < kPageKinds; ++kind) {
    if (const auto first = process->outlook.first[kind]) holding.Set(kind, *first);
  }
  holding.lazy_free = process->outlook.first[kLazyFree].value_or(0);
  holding.found[kAnon] -= holding.lazy_free;
  process->discount = process->outlook.first_discount;
  process->has_unseen_kin = true;
}

void Holdings::Inherit(uint32_t upid, Process* child, Process* parent) {
  const uint32_t parent_upid = parent->share.upid;
  const int64_t first_anon = child->outlook.first[kAnon].value_or(0);
  Begin(parent_upid, parent);
  Holding& parents = parent->holding;
  // An idle parent has no sizes unless it is polled, but its child tells them. And BPF gives a
  // child what the parent had, whose own last event may be a step behind.
  if (trace_.has_exact_sizes_at_forks) {
    if (!parents.is_known[kAnon] || first_anon > parents.kinds[kAnon])
      parents.Set(kAnon, first_anon);
  } else if (!parents.is_known[kAnon]) {
    // By its first poll, a child may have taken far more than its parent has by then.
    const bool is_only_polled = parent->outlook.first[kAnon] && !trace_.has_rss_events();
    parents.Set(kAnon, is_only_polled ? std::min(first_anon, parent->outlook.anon) : first_anon);
  }
  Settle(parent_upid, parent);

  Holding& holding = child->holding;
  holding.Set(kAnon, std::min(parents.kinds[kAnon], first_anon));
  holding.Set(kSwap, std::min(parents.kinds[kSwap], child->outlook.first[kSwap].value_or(0)));
  holding.found = holding.kinds;
  child->has_unseen_kin = parent->has_unseen_kin;
  child->discount = std::min(parent->discount, holding.kinds[kAnon]);
  child->parents_shmem = parents.kinds[kShmem];
  forked_.Fork(now_, parent_upid, parent->Forkable(), upid, child->Forkable());
  Settle(upid, child);
}

void Holdings::Apply(const fact::Exec& exec) {
  Process* const process = FindLiving(exec.upid);
  if (process == nullptr) return;
  const Holding old = process->holding;
  process->holding = {.kinds = old.kinds,
                      .is_known = old.is_known,
                      .cgroup = old.cgroup,
                      .is_older = false,
                      .exec_ts = now_};
  process->is_borrowing = process->has_unseen_kin = false;
  process->discount = process->parents_shmem = process->share.anon_at_move = 0;
  process->parent = kNone;
  process->recent_gains.clear();
  forked_.LimitTo(now_, exec.upid, 0);
  const auto& first = process->outlook.first;
  process->has_begun |= first[kAnon] || first[kFile] || first[kShmem];
  if (process->has_begun) Settle(exec.upid, process);
}

void Holdings::Apply(const fact::Teardown& teardown) {
  Process* const process = FindLiving(teardown.upid);
  if (process == nullptr) return;
  process->holding.teardown_ts = now_;
  if (process->has_begun) Publish(teardown.upid, process);
}

void Holdings::Apply(const fact::Move& move) {
  Process* const process = FindLiving(move.upid);
  if (process == nullptr) return;
  if (process->holding.cgroup != move.cgroup) {
    process->share.earlier_cgroup = std::exchange(process->holding.cgroup, move.cgroup);
    process->share.anon_at_move = process->holding.kinds[kAnon];
  }
  if (process->has_begun) Publish(move.upid, process);
}

void Holdings::Apply(const fact::End& end) {
  Process* const process = FindLiving(end.upid);
  if (process == nullptr) return;
  process->holding = {.cgroup = process->holding.cgroup, .has_ended = true};
  if (process->has_begun) Settle(end.upid, process);
  processes_.erase(end.upid);
}

// Tells of a process that has changed, and then of those that are charged what it let go of.
void Holdings::Settle(uint32_t upid, Process* process) {
  const int64_t anon = process->holding.kinds[kAnon];
  process->holding.lazy_free = std::clamp<int64_t>(process->holding.lazy_free, 0, anon);
  process->discount = std::min(process->discount, anon);
  forked_.LimitTo(now_, upid, process->Forkable());
  Publish(upid, process);
  for (const uint32_t other : affected_) Publish(other, &processes_.at(other));
  affected_.clear();
}

void Holdings::Publish(uint32_t upid, Process* process) {
  Holding& holding = process->holding;
  holding.is_before_exec = !holding.has_ended && holding.exec_ts < trace_.processes[upid].exec_ts;
  if (!holding.is_older)
    holding.found[kShmem] = std::min(holding.kinds[kShmem], process->parents_shmem);
  holding.borrowed = forked_.Borrowed(upid);
  holding.heap_elsewhere =
      std::min(holding.borrowed + process->discount, holding.Size() - holding.kinds[kShmem]);
  holding.counted_elsewhere = std::min(
      holding.borrowed + process->discount + MeasureShmemOfOthers(process), holding.Size());
  if (process->published == holding) return;
  process->published = holding;
  RememberGain(process);
  on_change_(upid, holding);
}

// Its part is the lesser of the polls before and after: sharers come and go between two polls, and
// a page must not count twice.
int64_t Holdings::MeasureShmemOfOthers(Process* process) const {
  std::vector<ShmemPart>& parts = process->outlook.shmem_parts;
  while (parts.size() > 1 && parts[1].ts <= now_) parts.erase(parts.begin());
  const int64_t shmem = process->holding.kinds[kShmem];
  if (parts.empty()) return std::min(shmem, process->parents_shmem);
  const ShmemPart before = parts.front().ts <= now_ ? parts.front() : ShmemPart();
  const auto next = std::ranges::lower_bound(parts, now_, {}, &ShmemPart::ts);
  double part = before.part;
  if (next != parts.end()) {
    const bool is_split_with_unborn =
        process->forks == before.forks_before && next->forks_before > process->forks;
    if (!is_split_with_unborn) part = std::min(part, next->part);
  }
  return static_cast<int64_t>(static_cast<double>(shmem) * (1 - part));
}

void Holdings::RememberGain(Process* process) const {
  constexpr int64_t kStep = 50 * kMillisecond;
  auto& gains = process->recent_gains;
  if (!gains.empty() && gains.back().first / kStep == now_ / kStep) gains.pop_back();
  gains.emplace_back(now_, process->holding.Gain());
  while (gains.size() > 1 && gains[1].first <= now_ - kGrowthBeforeKill) gains.erase(gains.begin());
}

Holding Holdings::Find(uint32_t upid) const {
  const auto found = processes_.find(upid);
  if (found != processes_.end()) return found->second.holding;
  return {.cgroup = upid == kNone ? kNone : trace_.processes[upid].cgroup};
}

std::optional<int64_t> Holdings::FindOomScore(uint32_t upid) const {
  const auto found = processes_.find(upid);
  return found == processes_.end() ? std::nullopt : found->second.oom_score;
}

int64_t Holdings::MeasureRecentGrowth(uint32_t upid) const {
  const Process& process = processes_.at(upid);
  int64_t earlier_gain = 0;
  for (const auto& [ts, gain] : process.recent_gains) {
    if (ts <= now_ - kGrowthBeforeKill) earlier_gain = gain;
  }
  return process.holding.Gain() - earlier_gain;
}

std::vector<uint32_t> Holdings::ListLiving() const {
  std::vector<uint32_t> upids;
  for (const auto& [upid, process] : processes_) {
    if (process.published || process.share.gpu.size != 0) upids.push_back(upid);
  }
  std::ranges::sort(upids);
  return upids;
}

std::vector<ProcessShare> Holdings::ListShares() const {
  std::vector<ProcessShare> shares;
  for (const uint32_t upid : ListLiving()) {
    const Holding& holding = processes_.at(upid).holding;
    const auto part = [&](size_t kind, int64_t size) {
      return ProcessShare::Part{
          size, holding.is_older ? holding.kinds[kind] - holding.found[kind] : size};
    };
    ProcessShare& share = shares.emplace_back(processes_.at(upid).share);
    share.cgroup = holding.cgroup;
    share.swap = part(kSwap, holding.kinds[kSwap]);
    share.lazy_free = holding.lazy_free;
    share.anon = part(
        kAnon,
        std::max<int64_t>(holding.kinds[kAnon] - holding.lazy_free - holding.heap_elsewhere, 0));
  }
  return shares;
}

}  // namespace tracerd
