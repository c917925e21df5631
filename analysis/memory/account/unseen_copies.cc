#include "analysis/memory/account/unseen_copies.h"

#include <algorithm>
#include <utility>

#include "analysis/memory/thresholds.h"

namespace tracerd {

void UnseenCopies::Change(int64_t ts, uint32_t upid, const Holding& holding, Role role) {
  Process& process =
      processes_.try_emplace(upid, Process{.first_ts = ts, .unexplained = unexplained_})
          .first->second;
  // A gain also jumps at an `exec` and at the end, and a size when something is found.
  const int64_t growth =
      std::max<int64_t>(std::min(holding.Gain() - process.gain, holding.Size() - process.size), 0);
  growth_[kOfMachine] += growth;
  if (role.is_of_command) growth_[kOfCommand] += growth;
  process.gain = holding.Gain();
  process.size = holding.Size();

  const int64_t borrowed = role.is_in_total ? holding.borrowed : 0;
  has_others_than_command_ |= borrowed > 0 && !role.is_of_command;
  const bool is_spawning = process.is_before_exec && ts - process.first_ts < kLongestSpawn;
  // Workers that end together may all have had their copies at once.
  const bool is_ending = holding.has_ended || holding.teardown_ts || process.is_before_exec;
  if (borrowed < process.borrowed && !is_in_poll_ && !is_spawning)
    RaiseDoubt(process, is_ending ? borrowed_ : process.borrowed - borrowed, &doubt_);
  borrowed_ += borrowed - std::exchange(process.borrowed, borrowed);
  process.is_before_exec = holding.is_before_exec;
  if (holding.has_ended) processes_.erase(upid);
}

void UnseenCopies::EndPss(uint32_t upid) {
  is_in_poll_ = false;
  const auto found = processes_.find(upid);
  if (found == processes_.end()) return;
  found->second.has_pss = true;
  found->second.unexplained = unexplained_;
}

void UnseenCopies::Poll(const LedgerSample& machine) {
  if (!machine.faulted_size) return;
  unexplained_ = {*machine.faulted_size - growth_[kOfMachine]};
  if (const std::optional<int64_t> faulted = machine.commands_faulted_size) {
    if (!first_commands_faulted_size_) first_commands_faulted_size_ = faulted;
    const int64_t rest = *faulted - *first_commands_faulted_size_ - growth_[kOfCommand];
    // This count misses a set-user-ID program, and pages that a system call has mapped.
    if (rest > -kLedgerNoise) unexplained_[kOfCommand] = rest;
  }
  RaiseBound(std::exchange(doubt_, {}), unexplained_, &bound_);
}

void UnseenCopies::Close() {
  for (auto& [upid, process] : processes_) {
    if (process.borrowed > 0) RaiseDoubt(process, std::exchange(process.borrowed, 0), &doubt_);
  }
  borrowed_ = 0;
}

CopyBound UnseenCopies::Measure() const {
  Doubt of_living;
  for (const auto& [upid, process] : processes_) {
    if (process.borrowed > 0 && !process.has_pss) RaiseDoubt(process, process.borrowed, &of_living);
  }
  CopyBound bound = bound_;
  RaiseBound(of_living, unexplained_, &bound);
  // No count has come since.
  RaiseBound(doubt_, {}, &bound);
  return bound;
}

void UnseenCopies::RaiseDoubt(const Process& process, int64_t size, Doubt* doubt) const {
  doubt->most_borrowed = std::max(doubt->most_borrowed, borrowed_);
  doubt->let_go = std::min(doubt->let_go + size, doubt->most_borrowed);
  for (const Count count : {kOfMachine, kOfCommand})
    doubt->unexplained[count] = std::min(doubt->unexplained[count], process.unexplained[count]);
}

void UnseenCopies::RaiseBound(const Doubt& doubt, const Unexplained& unexplained,
                              CopyBound* bound) const {
  if (doubt.let_go == 0) return;
  int64_t size = doubt.let_go;
  for (const Count count : {kOfMachine, kOfCommand}) {
    if (count == kOfCommand && has_others_than_command_) continue;
    if (doubt.unexplained[count] && unexplained[count])
      size = std::clamp<int64_t>(*unexplained[count] - *doubt.unexplained[count], 0, size);
  }
  bound->most = std::max(bound->most, size);
  if (size < doubt.let_go) bound->by_faults = std::max(bound->by_faults, size);
}

}  // namespace tracerd
