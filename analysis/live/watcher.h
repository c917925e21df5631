// Turns a live recording into a history: its moments, its kills and its leaks.
//
// It has no clock and waits for nothing, so a test can take it through days.

#ifndef TRACERD_ANALYSIS_LIVE_WATCHER_H_
#define TRACERD_ANALYSIS_LIVE_WATCHER_H_

#include <deque>
#include <functional>

#include "analysis/history/history_writer.h"
#include "analysis/history/slow_leaks.h"
#include "analysis/live/live_recording.h"

namespace tracerd {

struct ClockReadings {
  static ClockReadings Now();

  int64_t boot = 0;
  int64_t wall = 0;
};

// For one thread. A history that cannot be written stops nothing else, and one that is damaged
// is set aside for a new one.
class Watcher {
 public:
  struct Listener {
    std::function<void(const history::Moment&)> on_moment = [](const history::Moment&) {};
    // Once for each kill and crash, and once as a leak begins.
    std::function<void(const history::Incident&)> on_news = [](const history::Incident&) {};
    std::function<void(const Status&)> on_failure = [](const Status&) {};
  };

  Watcher(history::HistoryFile* file, int64_t max_size, Listener listener);

  void Take(std::string_view bytes, const ClockReadings& now) { recording_.Take(bytes, now.boot); }
  // Before all else: a trace of `tracerd memory --once`, which is there sooner than a recording.
  void TakeMoment(std::string_view trace, const ClockReadings& now);
  // A trace of `tracerd recover`. Its crash becomes an incident, unless the history has that.
  void TakeLastBoot(int trace_descriptor);
  bool HasRunInBoot(std::string_view boot_id) const;
  // Call it once in each step.
  void Tick(const ClockReadings& now);
  // From the last one's start.
  int64_t TimeUntilTick() const;
  // Call it after the recording's last bytes.
  void Finish(const ClockReadings& now);

  // Those that go on.
  std::vector<history::Leak> ListLeaks() const;
  const history::Machine& machine() const { return recording_.machine(); }

 private:
  struct LeakCheck {
    int64_t horizon = 0;
    // On the boot clock.
    int64_t due_ts = 0;
    std::vector<history::Leak> found;
  };

  void AddMoment(const history::Machine& machine, history::Readings readings, int64_t ts);
  // Returns whether there is a new one.
  bool ReplaceDamagedHistory(int64_t ts);
  void AddKillsUntil(int64_t ts);
  void AddOtherTrouble(TraceModel* trace);
  void EndLeaksThatFell(const history::Moment& moment);
  void CheckForLeaks(const history::Moment& moment);
  // Keeps it for later if it cannot be written.
  void Store(history::Incident incident);
  void WriteUnwritten();
  // Returns whether it is good.
  bool Check(const Status& status) const;

  history::HistoryFile* const file_;
  const Listener listener_;
  history::HistoryWriter writer_;
  LiveRecording recording_;
  int64_t clock_offset_ = 0;
  // Kills up to here have been told.
  int64_t told_ts_ = 0;
  std::optional<int64_t> untold_kill_ts_;
  std::vector<LeakCheck> leak_checks_;
  std::deque<history::Incident> unwritten_;
  std::optional<int64_t> replaced_ts_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_WATCHER_H_
