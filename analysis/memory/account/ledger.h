// What kind of memory a machine or a cgroup uses, as categories that add up to the whole.
//
// The kernel's own figures overlap, and leave some memory out. Here each byte is in one category,
// and what none explains is `unaccounted`. That can be negative, where two figures count the same
// pages.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_LEDGER_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_LEDGER_H_

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/memory/account/recent_polls.h"
#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"

namespace tracerd {

struct LedgerSample {
  // A category has grown by as much as this has.
  int64_t Gain(Category category) const { return sizes[category] - found[category]; }
  // A size that is not known leaves the category as it is.
  void Set(Category category, std::optional<int64_t> size);
  int64_t Sum() const;
  // Gives `unaccounted` the rest of the whole.
  void Close(int64_t whole);
  // Otherwise the trace has only a few lines of meminfo.
  bool is_closed() const { return has[Category::kUnaccounted]; }

  int64_t ts = 0;
  ByCategory<int64_t> sizes;
  // Those that there are figures for.
  ByCategory<bool> has;
  // What a driver's first event, or a list of buffers, told of only after the first poll. It had
  // been there all along.
  ByCategory<int64_t> found;
  int64_t total = 0;
  // The rest is only a machine's.
  int64_t swap_used = 0;
  // The part of `hugetlb` that is only set aside.
  int64_t unused_huge_pages = 0;
  std::optional<int64_t> available;
  std::optional<int64_t> inactive_files;
  // The most that all page faults since boot can have taken.
  std::optional<int64_t> faulted_size;
  // The same for those of `-- COMMAND` and its descendants.
  std::optional<int64_t> commands_faulted_size;
};

// How one figure went within the window.
struct Extent {
  void Add(int64_t ts, int64_t value);

  int64_t first_ts = 0;
  std::optional<int64_t> first;
  int64_t last = 0;
  int64_t lowest = 0;
  int64_t highest = 0;
};

class MachineLedger {
 public:
  struct Figure {
    fact::MachineCount latest;
    int64_t ts = 0;
    Extent extent;
  };

  MachineLedger(const TraceModel& trace, const Window& window) : trace_(trace), window_(window) {}

  void Add(int64_t ts, const fact::MachineCount& count);
  void Add(const fact::Buffer& buffer);
  // Call it when `ts` is over. Returns whether it had a poll, which is then the last of polls().
  bool EndMoment(int64_t ts);
  void ForgetBefore(int64_t ts) { polls_.ForgetBefore(ts); }

  const RecentPolls<LedgerSample>& polls() const { return polls_; }
  // Otherwise those on the CPUs' own lists pass for unaccounted ones.
  bool has_all_free_pages() const { return Find("mem.per_cpu_free").has_value(); }
  // In the order in which they were first seen.
  const std::vector<Figure>& figures() const { return figures_; }

 private:
  // A figure goes by the name of its counter.
  const Figure* FindFigure(std::string_view name) const;
  std::optional<int64_t> Find(std::string_view name) const;
  int64_t Get(std::string_view name) const { return Find(name).value_or(0); }
  LedgerSample Measure() const;
  void SetUserMemory(LedgerSample* out) const;
  void SetKernelMemory(LedgerSample* out) const;
  void SetDeviceMemory(int64_t total, LedgerSample* out) const;
  std::optional<int64_t> MeasureFaults(int64_t ts, std::string_view counter) const;
  // Call it when something has been learnt that has not happened just now.
  void NoteFound(const LedgerSample& before);

  const TraceModel& trace_;
  const Window& window_;
  std::vector<Figure> figures_;
  std::unordered_map<std::string_view, size_t> figure_of_name_;
  std::optional<int64_t> known_buffers_;
  ByCategory<int64_t> found_;
  bool has_open_poll_ = false;
  RecentPolls<LedgerSample> polls_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_LEDGER_H_
