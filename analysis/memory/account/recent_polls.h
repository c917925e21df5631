#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_RECENT_POLLS_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_RECENT_POLLS_H_

#include <algorithm>
#include <cstdint>
#include <deque>

namespace tracerd {

// The polls of one thing around the account's present: the last few, and those that it has seen
// coming. A Poll has a `ts`. Each lookup may give null.
template <typename Poll>
struct RecentPolls {
  // The last at or before `ts`.
  const Poll* Before(int64_t ts) const { return Next(ts) == all.begin() ? nullptr : &Next(ts)[-1]; }
  const Poll* After(int64_t ts) const { return Next(ts) == all.end() ? nullptr : &*Next(ts); }
  // The one that holds at `ts`. Until the first, that is the first.
  const Poll* At(int64_t ts) const { return Before(ts) != nullptr ? Before(ts) : After(ts); }
  auto Next(int64_t ts) const { return std::ranges::upper_bound(all, ts, {}, &Poll::ts); }

  // It keeps the one that holds then.
  void ForgetBefore(int64_t ts) {
    while (all.size() > 1 && all[1].ts <= ts) all.pop_front();
  }

  std::deque<Poll> all;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_RECENT_POLLS_H_
