#include "analysis/memory/account/unmapped_shmem.h"

#include <algorithm>
#include <cmath>

#include "analysis/memory/thresholds.h"

namespace tracerd {

void UnmappedShmem::Foresee(const SampleChange& sample, bool is_counted) {
  const std::optional<Category> category = records_.owners[sample.owner].category;
  if (category && written_.all.empty()) written_.all.push_back({INT64_MIN, 0});
  if (category != Category::kShmem || !is_counted) return;
  written_.all.push_back({sample.ts, written_.all.back().size + sample.change});
  written_.ForgetBefore(sample.ts - 2 * kLookAhead);
}

void UnmappedShmem::Change(uint32_t upid, const Holding& holding) {
  const int64_t shmem = std::min(holding.kinds[Holding::kShmem], holding.Share());
  Mapped& mapped =
      by_process_.try_emplace(upid, Mapped{holding.is_older ? shmem : 0}).first->second;
  const int64_t added = std::max<int64_t>(shmem - mapped.old, 0);
  mapped_ += added - std::exchange(mapped.added, added);
  if (holding.has_ended) by_process_.erase(upid);
}

void UnmappedShmem::Poll(const LedgerSample& poll) {
  if (!poll.has[Category::kShmem]) return;
  if (!first_size_) first_size_ = poll.sizes[Category::kShmem];
  polled_ts_ = poll.ts;
  const bool has_samples =
      !written_.all.empty() && !records_.has_lost_samples && !records_.samples_only_rises;
  polled_size_ = has_samples ? FitToSamples(poll) : Measure(poll);
}

int64_t UnmappedShmem::SizeAt(int64_t ts) const {
  int64_t size = polled_size_;
  // Between two polls, only the lesser is sure to have been held.
  if (size >= kLedgerNoise && ts != polled_ts_) {
    const LedgerSample* const next = machine_.After(ts);
    size = next == nullptr ? 0 : std::min(size, Measure(*next));
  }
  return size < kLedgerNoise ? 0 : size;
}

int64_t UnmappedShmem::Measure(const LedgerSample& poll) const {
  return poll.sizes[Category::kShmem] - first_size_.value_or(0) - mapped_;
}

// The bounds are generous: they allow for the samples' error, and for their being taken at other
// moments than the polls.
int64_t UnmappedShmem::FitToSamples(const LedgerSample& poll) const {
  constexpr int64_t kLag = 500 * kMillisecond;
  int64_t most = std::max<int64_t>(written_.At(poll.ts)->size, 0);
  int64_t least = most;
  for (auto next = written_.Next(poll.ts); next != written_.all.end() && next->ts <= poll.ts + kLag;
       ++next) {
    most = std::max(most, next->size);
    least = std::min(least, next->size);
  }
  const int64_t error = std::llround(
      3 * std::sqrt(static_cast<double>(most) * static_cast<double>(records_.sample_interval)));
  const int64_t sampled = std::min(least, poll.sizes[Category::kShmem]) - mapped_;
  const bool has_replaced_older = sampled - error > std::max<int64_t>(Measure(poll), 0);
  return has_replaced_older ? sampled : std::min(Measure(poll), most + error);
}

}  // namespace tracerd
