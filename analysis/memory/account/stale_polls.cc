#include "analysis/memory/account/stale_polls.h"

#include <utility>

#include "analysis/memory/thresholds.h"

namespace tracerd {
namespace {

// From the reading of a process's sizes to their stamp, for a poller that has lost its CPU.
constexpr int64_t kLongestDelay = 500 * kMillisecond;
// /proc's counts lag behind the exact ones.
constexpr int64_t kSlack = kMebibyte;

}  // namespace

void StalePolls::OnExec() {
  fork_.reset();
  most_rss_ = 0;
}

void StalePolls::OnAnon(int64_t ts, int64_t anon) {
  if (!doubts_.empty() && doubts_.back().ts < ts) doubts_.back().is_stale = true;
  // Polls are read one after another, so only the first can have begun before the fork.
  const std::optional<Fork> fork = std::exchange(fork_, std::nullopt);
  if (fork && ts - fork->ts < kLongestDelay && anon < fork->anon - kSlack)
    doubts_.push_back({.ts = ts, .least_mark = fork->anon - kSlack});
}

void StalePolls::OnMark(int64_t ts, int64_t most_rss) {
  const int64_t earlier_mark = std::exchange(most_rss_, most_rss);
  if (doubts_.empty() || doubts_.back().ts != ts) return;
  Doubt& doubt = doubts_.back();
  if (most_rss < doubt.least_mark) {
    doubt.is_stale = true;
  } else if (earlier_mark < doubt.least_mark) {
    // It has reached the fork's size since the last poll, and so has truly shrunk.
    doubts_.pop_back();
  }
}

bool StalePolls::IsStale(int64_t ts) {
  std::erase_if(doubts_, [ts](const Doubt& doubt) { return doubt.ts < ts; });
  return !doubts_.empty() && doubts_.front().ts == ts && doubts_.front().is_stale;
}

}  // namespace tracerd
