// Adds to a history. Each addition is on the disk when the call returns. After one that failed,
// the next may succeed, and the history then has a gap.

#ifndef TRACERD_ANALYSIS_HISTORY_HISTORY_WRITER_H_
#define TRACERD_ANALYSIS_HISTORY_HISTORY_WRITER_H_

#include <array>
#include <map>

#include "analysis/history/history_file.h"
#include "analysis/history/moment.h"
#include "analysis/history/tiers.h"

namespace tracerd::history {

inline constexpr int64_t kDefaultMaxSize = int64_t{1} << 30;
inline constexpr int64_t kLeastMaxSize = 32 * kMebibyte;

class HistoryWriter {
 public:
  // `max_size` is for all of the history's directory.
  HistoryWriter(HistoryFile* file, int64_t max_size);

  Status AddMoment(const Machine& machine, const Moment& moment);
  // A leak that only continues an earlier one brings that up to date. Returns whether it is new.
  Result<bool> AddIncident(const Incident& incident);
  // Call it when an incident with a new trace has been added.
  void LimitTraces();
  // Call it when the file has been set aside.
  void BeginAnew() { last_time_.reset(); }
  // Notes that the history ends here on purpose.
  Status Close();

 private:
  struct Written {
    int64_t series = 0;
    Reading reading;
  };
  // What a reader of one tier knows after its last step.
  struct TierState {
    std::map<SeriesKey, Written> written;
    int64_t steps = 0;
  };

  // Empty if the moment continues the run.
  std::string_view FindBreak(const Moment& moment) const;
  void BeginRun(const Machine& machine, const Moment& moment, std::string_view begun_by);
  // Makes one step of the finer steps that it has none for yet.
  void RollUp(int64_t tier);
  void WriteStep(int64_t tier, int64_t from_time, int64_t time, const Readings& readings);
  void WritePoint(int64_t step, const Written& point);
  int64_t FindOrAddSeries(const SeriesKey& key);

  HistoryFile* const file_;
  const int64_t max_size_;
  int64_t traces_size_ = 0;
  int64_t run_ = 0;
  std::array<TierState, kTiers.size()> tiers_;
  // Of the last moment that was written.
  std::optional<int64_t> last_time_;
  int64_t last_boot_time_ = 0;
  bool has_failed_ = false;
};

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_HISTORY_WRITER_H_
