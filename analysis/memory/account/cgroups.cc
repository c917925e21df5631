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
  const int64_t limit =
      at_limit[kHighLimit] != 0 && times_at_high > 0 ? at_limit[kHighLimit] : at_limit[kLimit];
  if (limit == 0) return Distress::kNone;
  const int64_t length = last.ts - first_ts;
  const int64_t minutes = std::max<int64_t>(length / (60 * kSecond), 1);
  const int64_t least_read = std::max(limit, kLeastRefaulted);
  if (refaulted / minutes >= least_read) return Distress::kThrashing;
  if (at_limit[kSwap] - start_swap >= std::max(limit / 2, kLeastSwapped) ||
      swapped_in / minutes >= least_read)
    return Distress::kSwapping;
  // A kill says more than the wait before it.
  const int64_t least_us = std::max(kLeastCgroupStall, length / kPartsForAStall) / 1000;
  return stalled_us >= least_us && (times_at_high > 0 || kills == 0) ? Distress::kThrottled
                                                                     : Distress::kNone;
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
    summary = {
        .cgroup = cgroup, .last = poll, .start_swap = poll[kSwap], .start_size = poll[kUsage]};
  if (summary.first_ts == 0) summary.first_ts = std::max(ts, window_.from_ts);
  const int64_t times_at_high = CountSince(summary.last, poll, kHighEvents);
  summary.times_at_high += times_at_high;
  summary.refaulted += CountSince(summary.last, poll, kFileRefaulted);
  summary.swapped_in += CountSince(summary.last, poll, kSwappedIn);
  const int64_t times_at_limit = CountSince(summary.last, poll, kLimitEvents);
  summary.times_at_limit += times_at_limit;
  // What filled it may have ended before the poll.
  const bool is_still_full = poll[kUsage] >= summary.at_limit[kUsage] / 2;
  if (times_at_limit + times_at_high > 0 && is_still_full) summary.at_limit = poll;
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
