#include "analysis/live/watcher.h"

#include <malloc.h>

#include <algorithm>

#include "analysis/live/trace_incidents.h"
#include "analysis/reader/trace_loader.h"
#include "analysis/report/history/history_text.h"

namespace tracerd {

using history::Incident;
using history::Leak;

ClockReadings ClockReadings::Now() {
  return {static_cast<int64_t>(BootNanos()), static_cast<int64_t>(ClockNanos(CLOCK_REALTIME))};
}

Watcher::Watcher(history::HistoryFile* file, int64_t max_size, Listener listener)
    : file_(file),
      listener_(std::move(listener)),
      writer_(file, max_size),
      recording_([this](TraceModel* trace) { AddOtherTrouble(trace); }) {
  for (const int64_t horizon : history::kLeakHorizons) leak_checks_.push_back({horizon});
  ReplaceDamagedHistory(/*ts=*/0);
}

void Watcher::TakeMoment(std::string_view trace, const ClockReadings& now) {
  clock_offset_ = now.wall - now.boot;
  LiveRecording once([](TraceModel*) {});
  once.Take(trace, now.boot);
  if (auto readings = once.MeasureEnd(/*now=*/0))
    AddMoment(once.machine(), *std::move(readings), now.boot);
}

bool Watcher::HasRunInBoot(std::string_view boot_id) const {
  const history::Coverage coverage = history::HistoryReader(file_).ReadCoverage().value_or({});
  return std::ranges::any_of(
      coverage.stretches, [=](const auto& stretch) { return stretch.machine.boot_id == boot_id; });
}

void Watcher::TakeLastBoot(int trace_descriptor) {
  const auto add = [&]() -> Status {
    ASSIGN_OR_RETURN(const std::shared_ptr<TraceBytes> bytes,
                     TraceBytes::Open(fmt::format("/proc/self/fd/{}", trace_descriptor)));
    ASSIGN_OR_RETURN(const std::unique_ptr<TraceModel> model,
                     LoadTrace(bytes, "the last boot's trace"));
    ASSIGN_OR_RETURN(std::optional<Incident> crash, FindCrash(model.get()));
    if (!crash) return {};
    ASSIGN_OR_RETURN(const std::vector<Incident> known,
                     history::HistoryReader(file_).ReadIncidents(crash->time, crash->time));
    if (std::ranges::count(known, history::kCrashKind, &Incident::kind) != 0) return {};
    Result<std::string> path = std::string();
    if (!file_->directory().empty())
      path = SaveTraceOfKill(*model, model->end_ts, crash->time, file_->directory(),
                             file_->file_mode());
    if (path.ok()) crash->trace = *path;
    Store(*crash);
    listener_.on_news(*crash);
    writer_.LimitTraces();
    return path.status();
  };
  Check(add());
  malloc_trim(0);
}

// A moment is freshest just after the recorder's poll, so the ticks move there little by little.
int64_t Watcher::TimeUntilTick() const {
  constexpr int64_t kTimeToPoll = 300 * kMillisecond;
  return history::kTiers[0].step -
         std::clamp<int64_t>(recording_.age_of_poll() - kTimeToPoll, 0, kSecond);
}

void Watcher::Tick(const ClockReadings& now) {
  clock_offset_ = now.wall - now.boot;
  const int64_t ts = now.boot - LiveFile::kLag;
  std::optional<history::Readings> readings = recording_.Measure(now.boot);
  if (readings) AddMoment(recording_.machine(), *std::move(readings), ts);
  AddKillsUntil(ts);
  WriteUnwritten();
  // Each tick works in other holes of the heap, and in time would have touched them all.
  malloc_trim(0);
}

void Watcher::Finish(const ClockReadings& now) {
  clock_offset_ = now.wall - now.boot;
  std::optional<history::Readings> readings = recording_.MeasureEnd(now.boot);
  if (readings) AddMoment(recording_.machine(), *std::move(readings), now.boot);
  AddKillsUntil(INT64_MAX);
  WriteUnwritten();
  Check(writer_.Close());
}

void Watcher::AddMoment(const history::Machine& machine, history::Readings readings, int64_t ts) {
  const history::Moment moment{ts + clock_offset_, ts, std::move(readings)};
  EndLeaksThatFell(moment);
  Status written = writer_.AddMoment(machine, moment);
  if (ReplaceDamagedHistory(ts)) written = writer_.AddMoment(machine, moment);
  // Leaks are sought in the history.
  if (Check(written)) CheckForLeaks(moment);
  listener_.on_moment(moment);
}

bool Watcher::ReplaceDamagedHistory(int64_t ts) {
  // A disk that spoils each new one must not be filled with them.
  constexpr int64_t kLeastPause = kHour;
  const std::string damage = file_->damage();
  if (damage.empty() || file_->directory().empty() || replaced_ts_ > ts - kLeastPause) return false;
  const Result<std::string> folder = file_->SetAside();
  if (!Check(folder.status())) return false;
  replaced_ts_ = ts;
  writer_.BeginAnew();
  listener_.on_failure(
      Error("the history {} was damaged ({}). It is now in {}, and a new one begins",
            file_->directory(), damage, *folder));
  return true;
}

// The live account only tells that there was one. What it was takes a look further ahead.
void Watcher::AddKillsUntil(int64_t ts) {
  const std::optional<int64_t> last_kill_ts =
      std::max(untold_kill_ts_, recording_.TakeLastKillTime());
  // One at the very end of a file is known early.
  untold_kill_ts_ = last_kill_ts > ts ? last_kill_ts : std::nullopt;
  if (!last_kill_ts || last_kill_ts <= told_ts_) return;
  const auto add = [&]() -> Status {
    ASSIGN_OR_RETURN(const std::unique_ptr<TraceModel> trace, recording_.LoadRecent());
    ASSIGN_OR_RETURN(std::vector<Incident> kills,
                     FindKills(trace.get(), told_ts_ + 1, ts, clock_offset_));
    if (kills.empty()) return {};
    const int64_t first_time = std::ranges::min(kills, {}, &Incident::from_time).from_time;
    told_ts_ = std::ranges::max(kills, {}, &Incident::time).time - clock_offset_;
    Result<std::string> path = std::string();
    if (!file_->directory().empty())
      path = SaveTraceOfKill(*trace, first_time - clock_offset_, first_time, file_->directory(),
                             file_->file_mode());
    for (Incident& kill : kills) {
      if (path.ok()) kill.trace = *path;
      Store(kill);
      listener_.on_news(kill);
    }
    writer_.LimitTraces();
    return path.status();
  };
  const bool has_failed = !Check(add()) && last_kill_ts > told_ts_;
  if (has_failed && last_kill_ts > ts - LiveRecording::kRecent) untold_kill_ts_ = last_kill_ts;
}

void Watcher::AddOtherTrouble(TraceModel* trace) {
  Result<std::vector<Incident>> incidents = FindOtherTrouble(trace, clock_offset_);
  if (!Check(incidents.status())) return;
  for (Incident& incident : *incidents) Store(std::move(incident));
}

// A restart ends a leak long before the next check.
void Watcher::EndLeaksThatFell(const history::Moment& moment) {
  for (LeakCheck& check : leak_checks_) {
    std::erase_if(check.found, [&](const Leak& leak) {
      return history::MeasureHeld(moment.readings, leak.holder) <
             leak.rise.from + leak.rise.size() / 2;
    });
  }
}

void Watcher::CheckForLeaks(const history::Moment& moment) {
  constexpr int64_t kChecksInHorizon = 10;
  // One at a time, so that no tick takes long.
  const auto due = std::ranges::min_element(leak_checks_, {}, &LeakCheck::due_ts);
  if (due->due_ts > moment.boot_time) return;
  due->due_ts = moment.boot_time + std::min(due->horizon / kChecksInHorizon, kHour);
  Result<std::vector<Leak>> leaks =
      FindLeaks(history::HistoryReader(file_), moment.time, {&due->horizon, 1});
  if (!Check(leaks.status())) return;
  due->found = *std::move(leaks);
  for (const Leak& leak : ListLeaks()) {
    if (leak.time != moment.time) continue;
    const Incident incident = history::DescribeLeak(leak);
    const Result<bool> is_new = writer_.AddIncident(incident);
    if (Check(is_new.status()) && *is_new) listener_.on_news(incident);
  }
}

std::vector<Leak> Watcher::ListLeaks() const {
  std::vector<Leak> leaks;
  for (const LeakCheck& check : leak_checks_) {
    for (const Leak& leak : check.found) history::KeepLongerLeak(leak, &leaks);
  }
  history::DropExplained(&leaks);
  return leaks;
}

void Watcher::Store(Incident incident) {
  constexpr size_t kMostUnwritten = 200;
  if (unwritten_.size() == kMostUnwritten) unwritten_.pop_front();
  unwritten_.push_back(std::move(incident));
  WriteUnwritten();
}

void Watcher::WriteUnwritten() {
  while (!unwritten_.empty() && Check(writer_.AddIncident(unwritten_.front()).status()))
    unwritten_.pop_front();
}

bool Watcher::Check(const Status& status) const {
  if (!status.ok()) listener_.on_failure(status);
  return status.ok();
}

}  // namespace tracerd
