#include "analysis/history/history_writer.h"

#include <algorithm>

#include "analysis/history/course_builder.h"
#include "analysis/history/history_reader.h"
#include "analysis/history/retention.h"

namespace tracerd::history {
namespace {

// SQLite's log is half a MiB, and then the largest transaction.
constexpr int64_t kRoomForLog = 3 * kMebibyte;
// A crash loop must not push out the history that explains it.
constexpr int64_t kPartsForTraces = 4;

// Sizes tremble all the time, and to keep that would take ten times the room.
bool HasMoved(const SeriesKey& key, const Reading& written, const Reading& now) {
  constexpr int64_t kLeastMove = 256 << 10;
  constexpr int64_t kPartsForAMove = 256;
  if (!IsAmountHeld(key.figure) || written.note != now.note) return written != now;
  // The ledger must add up.
  const bool is_of_ledger = key.topic <= Topic::kCategory;
  // A cgroup has several figures that move together, and its programs have the detail.
  const int64_t least_of_topic = key.topic == Topic::kCgroup ? kMebibyte : kLeastMove;
  const int64_t least = std::max(least_of_topic, is_of_ledger ? 0 : written.value / kPartsForAMove);
  return std::max({std::abs(now.value - written.value), std::abs(now.lowest - written.lowest),
                   std::abs(now.highest - written.highest)}) >= least;
}

// One reading for all of a series' points. A thing that has gone by the end is not left out, so
// that its peak is kept. It then holds nothing, but still has its last limit.
std::optional<Reading> Merge(Figure figure, const Points& points, int64_t from_time) {
  const bool is_zero_if_absent = IsAmountHeld(figure) || IsStall(figure);
  std::optional<Reading> merged;
  for (const Point& point : points) {
    if (!point.is_known() && (!merged || !is_zero_if_absent)) continue;
    if (!merged) merged = point.reading;
    merged->value = point.reading.value;
    merged->lowest = std::min(merged->lowest, point.reading.lowest);
    merged->highest = std::max(merged->highest, point.reading.highest);
    if (point.is_known()) merged->note = point.reading.note;
  }
  if (merged && is_zero_if_absent && points.front().time > from_time)
    merged->lowest = std::min<int64_t>(merged->lowest, 0);
  return merged;
}

}  // namespace

HistoryWriter::HistoryWriter(HistoryFile* file, int64_t max_size)
    : file_(file), max_size_(max_size) {
  LimitTraces();
}

Status HistoryWriter::AddMoment(const Machine& machine, const Moment& moment) {
  const std::string_view begun_by = FindBreak(moment);
  Status written = file_->Write([&] {
    if (!begun_by.empty()) BeginRun(machine, moment, begun_by);
    for (int64_t tier = 1; tier < std::ssize(kTiers) && begun_by.empty(); ++tier) {
      if (moment.time / kTiers[tier].step == *last_time_ / kTiers[tier].step) break;
      RollUp(tier);
      if (tier == kCoarsestTier) DropExpired(file_);
    }
    WriteStep(0, moment.time, moment.time, moment.readings);
    ShrinkDatabase(file_, max_size_ - kRoomForLog - traces_size_);
  });
  has_failed_ = !written.ok();
  if (has_failed_) return written;
  last_time_ = moment.time;
  last_boot_time_ = moment.boot_time;
  return {};
}

std::string_view HistoryWriter::FindBreak(const Moment& moment) const {
  if (!last_time_) return kBegunByStart;
  if (has_failed_) return kBegunByFailure;
  const int64_t passed = moment.boot_time - last_boot_time_;
  if (passed > kLongestPause) return kBegunByStall;
  const int64_t clock_step = moment.time - *last_time_ - passed;
  return std::abs(clock_step) >= kLeastClockStep || moment.time <= *last_time_ ? kBegunByClock : "";
}

void HistoryWriter::BeginRun(const Machine& machine, const Moment& moment,
                             std::string_view begun_by) {
  // The run before may have been cut off, in this process or in another.
  run_ = file_->Number("select max(id) from run").value_or(0);
  tiers_ = {};
  for (int64_t tier = 1; tier < std::ssize(kTiers); ++tier) RollUp(tier);
  tiers_ = {};
  DropExpired(file_);
  file_->Run("insert into run values (?, ?, ?, ?, ?, ?, false)",
             {++run_, machine.host, machine.kernel, machine.boot_id, moment.time - moment.boot_time,
              begun_by});
}

void HistoryWriter::RollUp(int64_t tier) {
  const std::optional<int64_t> done_time =
      file_->Number("select max(time) from step where tier = ? and run = ?", {tier, run_});
  const int64_t after_done = done_time.value_or(kEarliest) + 1;
  const std::optional<int64_t> from_time =
      file_->Number("select min(from_time) from step where tier = ? and run = ? and time >= ?",
                    {tier - 1, run_, after_done});
  CourseBuilder builder(file_);
  builder.AddSteps(run_, tier - 1, after_done, kLatest);
  const Course course = builder.Take();
  if (!from_time || course.empty()) return;
  Readings merged;
  for (const auto& [key, points] : course.series) {
    if (auto reading = Merge(key.figure, points, course.start_time()))
      merged.emplace_hint(merged.end(), key, *std::move(reading));
  }
  WriteStep(tier, *from_time, course.end_time(), merged);
}

void HistoryWriter::WriteStep(int64_t tier, int64_t from_time, int64_t time,
                              const Readings& readings) {
  TierState& state = tiers_[tier];
  const bool is_whole = state.steps++ % kTiers[tier].steps_between_whole_ones == 0;
  const int64_t step = file_
                           ->Number("insert into step values (null, ?, ?, ?, ?, ?) returning id",
                                    {tier, run_, from_time, time, int64_t{is_whole}})
                           .value_or(0);
  // Both are in the order of their keys.
  auto known = state.written.begin();
  const auto write_absent_before = [&](const SeriesKey* key) {
    while (known != state.written.end() && (key == nullptr || known->first < *key)) {
      file_->Run("insert into point(step, series) values (?, ?)", {step, known->second.series});
      known = state.written.erase(known);
    }
  };
  for (const auto& [key, reading] : readings) {
    write_absent_before(&key);
    const bool is_new = known == state.written.end() || known->first != key;
    if (is_new) known = state.written.emplace_hint(known, key, Written{FindOrAddSeries(key)});
    if (is_new || is_whole || HasMoved(key, known->second.reading, reading)) {
      known->second.reading = reading;
      WritePoint(step, known->second);
    }
    ++known;
  }
  write_absent_before(nullptr);
}

void HistoryWriter::WritePoint(int64_t step, const Written& point) {
  const Reading& reading = point.reading;
  file_->Run(
      "insert into point values (?1, ?2, ?3, nullif(?4, ?3), nullif(?5, ?3), nullif(?6, ''))",
      {step, point.series, reading.value, reading.lowest, reading.highest, reading.note});
}

int64_t HistoryWriter::FindOrAddSeries(const SeriesKey& key) {
  const HistoryFile::Arguments columns = {NameOf(key.topic), key.name, key.cgroup,
                                          NameOf(key.figure), key.part};
  std::optional<int64_t> id = file_->Number(
      "select id from series where (topic, name, cgroup, figure, part) = (?, ?, ?, ?, ?)", columns);
  if (!id)
    id = file_->Number("insert into series values (null, ?, ?, ?, ?, ?) returning id", columns);
  return id.value_or(0);
}

Result<bool> HistoryWriter::AddIncident(const Incident& incident) {
  // A leak that pauses for no longer is the same leak.
  constexpr int64_t kLongestBreak = 15 * kMinute;
  bool is_new = true;
  RETURN_IF_ERROR(file_->Write([&] {
    const std::optional<int64_t> earlier =
        incident.kind != kLeakKind
            ? std::nullopt
            : file_->Number(
                  "update incident set from_time = min(from_time, ?1), time = max(time, ?2) "
                  "where kind = ?3 and headline = ?4 and cgroup = ?5 and time >= ?1 - ?6 and "
                  "from_time <= ?2 returning id",
                  {incident.from_time, incident.time, incident.kind, incident.headline,
                   incident.cgroup, kLongestBreak});
    is_new = !earlier;
    if (earlier) {
      // A shorter horizon sees only a part of it.
      return file_->Run(
          "update incident set size = ?1, text = ?2, facts = ?3 where id = ?4 and size <= ?1",
          {incident.size, incident.text, incident.facts, earlier});
    }
    const std::optional<int64_t> id = file_->Number(
        "insert into incident values (null, (select max(id) from run), ?, ?, ?, ?, ?, ?, ?, ?, ?, "
        "?) "
        "returning id",
        {incident.kind, incident.from_time, incident.time, incident.headline, incident.name,
         incident.cgroup, incident.size, incident.text, incident.facts, incident.trace});
    for (const Victim& victim : incident.victims) {
      file_->Run("insert into victim values (?, ?, ?, ?, ?, ?, ?, ?)",
                 {id, victim.time, victim.program, victim.process, victim.pid, victim.cgroup,
                  victim.cause, victim.size});
    }
  }));
  return is_new;
}

void HistoryWriter::LimitTraces() {
  if (file_->directory().empty()) return;
  // If it cannot be read, the next write tells of that.
  std::ignore =
      file_->Read([&] { traces_size_ = ShrinkTraces(file_, max_size_ / kPartsForTraces); });
}

Status HistoryWriter::Close() {
  if (!last_time_) return {};
  return file_->Write(
      [&] { file_->Run("update run set is_closed = true where id = (select max(id) from run)"); });
}

}  // namespace tracerd::history
