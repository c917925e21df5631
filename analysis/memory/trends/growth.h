// How each category of the window's ledger went, whether that is worth telling, and who caused it.

#ifndef TRACERD_ANALYSIS_MEMORY_TRENDS_GROWTH_H_
#define TRACERD_ANALYSIS_MEMORY_TRENDS_GROWTH_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "analysis/memory/owners/owners.h"

namespace tracerd {

// The main causes of a rise, in each list the largest first. Each one's `growth` is that of all
// that have its name, and the rest is the largest one's.
struct Causes {
  // The `count` of the kernel's objects leaves out bystanders'.
  std::vector<MemoryOwner> things;
  // Their `name` is the kernel function's.
  std::vector<MemoryOwner> functions;
  std::vector<MemoryOwner> takers;
  std::vector<MemoryOwner> cgroups;
  // The things that someone has open or mapped.
  std::vector<MemoryOwner> held;
  bool is_holder_the_cause = false;
  // Samples also have the pages that took the place of older ones, and it is not known whose.
  bool are_takers_certain = true;
  // Of the cached files that have grown, the parts that cannot be dropped at once.
  int64_t locked = 0;
  int64_t unwritten = 0;
  // What its known owners have gained.
  int64_t explained = 0;
};

struct CategoryChange {
  enum class Verdict {
    kOrdinary,
    kLoss,
    // It rose as much, and most of that was given back.
    kPeak,
    // The kernel fills its caches whenever files are used, and can drop them.
    kCache,
  };

  Category category = Category::kFree;
  int64_t start_size = 0;
  int64_t end_size = 0;
  int64_t peak_size = 0;
  // From the highest of the first few samples to the lowest of the last few.
  int64_t lasting_rise = 0;
  bool has_fallen_back = false;
  // The moment that tells most: the end or, if it fell back, the peak.
  int64_t owners_ts = 0;
  // Until then. Older things that were released meanwhile do not lessen it. In a window on some
  // processes, it is only their part.
  int64_t rise = 0;
  int64_t released = 0;
  bool is_lasting = false;
  // Another category's rise explains it.
  bool is_side_effect = false;
  Verdict verdict = Verdict::kOrdinary;
  // These three are of `owners_ts`.
  std::vector<MemoryOwner> main_owners;
  std::vector<MemoryOwner> items;
  Causes causes;
};

class LedgerTrend {
 public:
  using TakeState = std::function<std::shared_ptr<const MemoryState>()>;

  LedgerTrend(const TraceModel& trace, const Window& window) : trace_(trace), window_(window) {}

  // `take_state` is called if the sample may turn out to be a peak.
  void Add(const LedgerSample& sample, const TakeState& take_state);
  bool empty() const { return first_.empty(); }

  // `has_all_free_pages` says that those on the CPUs' own lists are not among the unaccounted. It
  // adds to `peaks` the states of the categories that fell back.
  std::vector<CategoryChange> Summarize(const MemoryState& base, const MemoryState& end,
                                        bool has_all_free_pages, MemoryStates* peaks) const;

 private:
  // In gains.
  struct Peak {
    int64_t highest = INT64_MIN;
    // Where and when it last rose by more than a little.
    int64_t level = INT64_MIN;
    int64_t level_ts = 0;
    std::shared_ptr<const MemoryState> state;
  };

  CategoryChange Measure(Category category) const;

  const TraceModel& trace_;
  const Window& window_;
  // A few samples from each end.
  std::vector<LedgerSample> first_;
  std::deque<LedgerSample> last_;
  ByCategory<Peak> peaks_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_TRENDS_GROWTH_H_
