// Finds the polls of one process that were read before it forked, and stamped after. Pure.
//
// A poll gets its time once its files have been read, and on a busy machine that can be tens of
// milliseconds later. A parent that was still growing then seems to shrink just after its fork and
// to grow again. It would be taken to have let go of what its child inherited, which would count
// twice.
//
// So a poll is doubted if it closely follows a fork and shows less than the child got. Its
// high-water mark usually settles the matter. Where an earlier peak hides that, the poll is passed
// over if there is a later one to go by.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_STALE_POLLS_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_STALE_POLLS_H_

#include <cstdint>
#include <optional>
#include <vector>

namespace tracerd {

// It is told of everything as that is foreseen, and asked when a poll's time has come.
class StalePolls {
 public:
  // `anon` is exactly what the child has inherited.
  void OnFork(int64_t ts, int64_t anon) { fork_ = {ts, anon}; }
  void OnExec();
  // The two figures of a poll come in this order.
  void OnAnon(int64_t ts, int64_t anon);
  void OnMark(int64_t ts, int64_t most_rss);

  // `ts` may not go back.
  bool IsStale(int64_t ts);

 private:
  struct Fork {
    int64_t ts = 0;
    int64_t anon = 0;
  };

  struct Doubt {
    int64_t ts = 0;
    // A poll from after the fork has a mark of at least this.
    int64_t least_mark = 0;
    bool is_stale = false;
  };

  std::optional<Fork> fork_;
  int64_t most_rss_ = 0;
  // In the order of time.
  std::vector<Doubt> doubts_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_STALE_POLLS_H_
