// Follows a recording without end in bounded memory.
//
// A model only grows. But the recording comes as a series of short files, each of which opens
// alone. So each file gets a model and an account of its own, and both go as the next file
// takes over. A file's bytes stay a little longer, for the trace of a kill.

#ifndef TRACERD_ANALYSIS_LIVE_LIVE_RECORDING_H_
#define TRACERD_ANALYSIS_LIVE_LIVE_RECORDING_H_

#include <functional>
#include <list>

#include "analysis/live/live_file.h"

namespace tracerd {

// Times are on the trace's clock.
class LiveRecording {
 public:
  // How far back LoadRecent reaches, unless that takes too much memory.
  static constexpr int64_t kRecent = kMinute;

  // `on_file_end` gets each file's model before that goes.
  explicit LiveRecording(std::function<void(TraceModel*)> on_file_end)
      : on_file_end_(std::move(on_file_end)) {}

  // In pieces of any size.
  void Take(std::string_view bytes, int64_t now);
  // Of LiveFile::kLag before `now`. Empty while the recorder has nothing of that time.
  std::optional<history::Readings> Measure(int64_t now);
  // Of the recording's end. Nothing may come after it.
  std::optional<history::Readings> MeasureEnd(int64_t now);
  // Of the kills that those two have come upon since the last call.
  std::optional<int64_t> TakeLastKillTime() { return std::exchange(last_kill_ts_, std::nullopt); }
  // All that has come lately, as an ordinary trace.
  Result<std::unique_ptr<TraceModel>> LoadRecent() const;

  const history::Machine& machine() const { return machine_; }
  // At the moment that was last measured.
  int64_t age_of_poll() const { return age_of_poll_; }

 private:
  void AddPacket(std::string_view framed, int64_t now);
  // The kills until `told_ts` have been dealt with.
  void DropOldFiles(int64_t told_ts);
  void NoteKills(LiveFile* file);
  void EndModel(LiveFile* file);
  // Turns the totals of stalls into rates, and adds the losses.
  void Complete(int64_t now, history::Readings* readings);

  const std::function<void(TraceModel*)> on_file_end_;
  // The start of a packet whose end is yet to come.
  std::string unfinished_;
  std::list<LiveFile> files_;
  int64_t last_present_ = 0;
  int64_t age_of_poll_ = 0;
  history::Machine machine_;
  std::optional<int64_t> last_kill_ts_;
  int64_t lost_events_ = 0;
  int64_t lost_stretches_ = 0;
  std::map<history::SeriesKey, int64_t> stall_totals_;
  int64_t stall_totals_ts_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_LIVE_RECORDING_H_
