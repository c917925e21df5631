#include "analysis/memory/account/cgroups.h"

#include <algorithm>

#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

using enum CgroupFigure;

// A count begins anew with its cgroup, as when a service is restarted.
int64_t CountSince(const CgroupPoll& earlier, const CgroupPoll& later, CgroupFigure count) {
  return later[count] >= earlier[count] ? later[count] - earlier[count] : later[count];
}

}  // namespace

std::optional<int64_t> CgroupPoll::WorkingSet() const {
  if (!Find(kInactiveFile)) return std::nullopt;
  return std::max<int64_t>((*this)[kUsage] - (*this)[kInactiveFile], 0);
}

std::optional<int64_t> CgroupPoll::Reclaimable() const {
  if (!Find(kInactiveFile)) return std::nullopt;
  const CgroupPoll& poll = *this;
  return std::max<int64_t>(
      poll[kActiveFile] + poll[kInactiveFile] - poll[kFileDirty] - poll[kFileWriteback], 0);
}

LedgerSample CgroupPoll::ToLedger() const {
  constexpr std::pair<Category, CgroupFigure> kSame[] = {
      {Category::kAnon, kAnon},
      {Category::kShmem, kShmem},
      {Category::kSlabReclaimable, kSlabReclaimable},
      {Category::kSlabUnreclaimable, kSlabUnreclaimable},
      {Category::kPageTables, kPageTables},
      {Category::kKernelStacks, kKernelStacks},
      {Category::kPercpu, kPercpu},
      {Category::kVmalloc, kVmalloc},
      {Category::kSockets, kSockets}};
  LedgerSample sample{.ts = ts};
  for (const auto& [category, figure] : kSame) sample.Set(category, Find(figure));
  if (const auto file = Find(kFile)) sample.Set(Category::kPageCache, *file - (*this)[kShmem]);
  sample.Close((*this)[kUsage]);
  return sample;
}

int64_t CgroupMemory::HeldSize() const { return last[kUsage] - last[kFile] + last[kShmem]; }

bool CgroupMemory::IsNearlyFull() const {
  return last[kLimit] != 0 && HeldSize() > last[kLimit] / 10 * 9;
}

CgroupMemory::Distress CgroupMemory::FindDistress() const {
  if (times_at_limit + times_at_high == 0) return Distress::kNone;
  const int64_t limit = times_at_high > 0 ? last[kHighLimit] : last[kLimit];
  if (refaulted >= std::max(limit, kLeastRefaulted)) return Distress::kThrashing;
  if (last[kSwap] >= std::max(last[kUsage] / 2, kLeastSwapped) ||
      swapped_in >= std::max(limit, kLeastRefaulted))
    return Distress::kSwapping;
  const int64_t least_us =
      std::max(kLeastCgroupStall, (last.ts - first_ts) / kPartsForAStall) / 1000;
  return times_at_high > 0 && stalled_us >= least_us ? Distress::kThrottled : Distress::kNone;
}

bool Cgroups::Add(int64_t ts, const fact::CgroupCount& count) {
  if (!first_poll_ts_) first_poll_ts_ = ts;
  std::deque<CgroupPoll>& polls = polls_[count.cgroup].all;
  const bool begins_poll = polls.empty() || polls.back().ts != ts;
  if (begins_poll) polls.push_back(polls.empty() ? CgroupPoll() : polls.back());
  polls.back().ts = ts;
  polls.back().figures[static_cast<size_t>(count.figure)] = count.value;
  return begins_poll;
}

const CgroupPoll& Cgroups::Settle(int64_t ts, uint32_t cgroup) {
  polls_[cgroup].ForgetBefore(ts - kSecond);
  const CgroupPoll& poll = *polls_[cgroup].At(ts);
  if (ts > window_.to_ts) return poll;
  CgroupMemory& summary = SummaryOf(cgroup);
  if (ts == first_poll_ts_ || ts <= window_.from_ts)
    summary = {.cgroup = cgroup, .last = poll, .start_size = poll[kUsage]};
  if (summary.first_ts == 0) summary.first_ts = std::max(ts, window_.from_ts);
  summary.times_at_high += CountSince(summary.last, poll, kHighEvents);
  summary.refaulted += CountSince(summary.last, poll, kFileRefaulted);
  summary.swapped_in += CountSince(summary.last, poll, kSwappedIn);
  const int64_t times_at_limit = CountSince(summary.last, poll, kLimitEvents);
  summary.times_at_limit += times_at_limit;
  summary.stalled_us += CountSince(summary.last, poll, kSomeStall);
  // It may have been at its limit only between two polls.
  summary.peak_size =
      std::max({summary.peak_size, poll[kUsage], times_at_limit > 0 ? poll[kLimit] : 0});
  summary.last = poll;
  return poll;
}

void Cgroups::CountKill(uint32_t victims_cgroup, uint32_t full_cgroup, int64_t limit_size) {
  if (victims_cgroup != kNone) ++SummaryOf(victims_cgroup).kills;
  if (full_cgroup == kNone) return;
  int64_t& peak_size = SummaryOf(full_cgroup).peak_size;
  peak_size = std::max(peak_size, limit_size);
}

CgroupMemory& Cgroups::SummaryOf(uint32_t cgroup) {
  return summaries_.try_emplace(cgroup, CgroupMemory{cgroup}).first->second;
}

std::optional<CgroupMemory> Cgroups::FindLimitingAncestor(const TraceModel& trace,
                                                          uint32_t cgroup) const {
  std::optional<CgroupMemory> tightest;
  int64_t least_room = INT64_MAX;
  for (uint32_t id = cgroup; id != kNone; id = trace.cgroups[id].parent) {
    const auto found = summaries_.find(id);
    if (found == summaries_.end() || found->second.last[kLimit] == 0) continue;
    const int64_t room = found->second.last[kLimit] - found->second.last[kUsage];
    if (room < least_room && id != cgroup) tightest = found->second;
    least_room = std::min(least_room, room);
  }
  return tightest;
}

CgroupPoll Cgroups::Before(uint32_t cgroup, int64_t ts) const {
  const auto found = polls_.find(cgroup);
  if (found == polls_.end()) return {};
  const CgroupPoll* const poll = found->second.Before(std::max(ts, first_poll_ts_.value_or(ts)));
  return poll != nullptr ? *poll : CgroupPoll();
}

CgroupPoll Cgroups::After(uint32_t cgroup, int64_t ts) const {
  const auto found = polls_.find(cgroup);
  const CgroupPoll* const poll = found == polls_.end() ? nullptr : found->second.After(ts);
  return poll != nullptr ? *poll : Before(cgroup, ts);
}

}  // namespace tracerd
