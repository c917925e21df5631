#include "analysis/memory/account/unseen_copies.h"

#include <algorithm>
#include <utility>

namespace tracerd {

void UnseenCopies::Change(uint32_t upid, const Holding& holding, bool is_counted) {
  Process& process =
      processes_.try_emplace(upid, Process{.unexplained_faults = unexplained_faults_})
          .first->second;
  // A gain also jumps at an `exec` and at the end, and a size when something is found.
  growth_ +=
      std::max<int64_t>(std::min(holding.Gain() - process.gain, holding.Size() - process.size), 0);
  process.gain = holding.Gain();
  process.size = holding.Size();
  // A child that goes on to `exec` writes to next to nothing.
  const int64_t borrowed = is_counted && !holding.is_before_exec ? holding.borrowed : 0;
  // Workers that end together may all have had their copies at once.
  const bool is_ending = holding.has_ended || holding.teardown_ts;
  if (borrowed < process.borrowed && !is_in_poll_)
    RaiseDoubt(process, is_ending ? borrowed_ : process.borrowed - borrowed, &doubt_);
  borrowed_ += borrowed - std::exchange(process.borrowed, borrowed);
  if (holding.has_ended) processes_.erase(upid);
}

void UnseenCopies::EndPss(uint32_t upid) {
  is_in_poll_ = false;
  const auto found = processes_.find(upid);
  if (found == processes_.end()) return;
  found->second.has_pss = true;
  found->second.unexplained_faults = unexplained_faults_;
}

void UnseenCopies::NoteFaults(int64_t faulted_size) {
  unexplained_faults_ = faulted_size - growth_;
  most_ = std::max(most_, Bound(std::exchange(doubt_, {})));
}

int64_t UnseenCopies::Measure() const {
  Doubt of_living;
  for (const auto& [upid, process] : processes_) {
    if (process.borrowed > 0 && !process.has_pss) RaiseDoubt(process, process.borrowed, &of_living);
  }
  return std::max({most_, doubt_.shared, Bound(of_living)});
}

void UnseenCopies::RaiseDoubt(const Process& process, int64_t size, Doubt* doubt) const {
  doubt->shared = std::max(doubt->shared, std::min(doubt->shared + size, borrowed_));
  doubt->unexplained_faults = std::min(doubt->unexplained_faults, process.unexplained_faults);
}

int64_t UnseenCopies::Bound(const Doubt& doubt) const {
  if (doubt.shared == 0 || !doubt.unexplained_faults || !unexplained_faults_) return doubt.shared;
  return std::clamp<int64_t>(*unexplained_faults_ - *doubt.unexplained_faults, 0, doubt.shared);
}

}  // namespace tracerd
