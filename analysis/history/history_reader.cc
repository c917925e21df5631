#include "analysis/history/history_reader.h"

#include <algorithm>

#include "analysis/history/course_builder.h"
#include "analysis/history/tiers.h"

namespace tracerd::history {
namespace {

using Row = HistoryFile::Row;
using Stretch = Coverage::Stretch;

struct Run {
  Stretch stretch;
  int64_t clock_offset = 0;
  std::string begun_by;
  bool is_closed = false;
};

std::optional<int64_t> NumberIn(const Cell& cell) {
  return cell.is_null() ? std::nullopt : std::optional(cell.integer);
}

int64_t TimeIn(const Cell& cell) { return std::clamp(cell.integer, kEarliest, kLatest); }

std::optional<int64_t> FindFirstStep(HistoryFile* file, int64_t run, int64_t from_time) {
  std::optional<int64_t> first;
  for (int64_t tier = 0; tier <= kCoarsestTier; ++tier) {
    const std::optional<int64_t> time = file->Number(
        "select min(time) from step where tier = ? and run = ? and time >= ? and time <= ?",
        {tier, run, from_time, kLatest});
    if (time && (!first || time < first)) first = time;
  }
  return first;
}

std::optional<int64_t> FindLastStep(HistoryFile* file, int64_t run, int64_t to_time) {
  std::optional<int64_t> last;
  for (int64_t tier = 0; tier <= kCoarsestTier; ++tier) {
    last = std::max(
        last,
        file->Number(
            "select max(time) from step where tier = ? and run = ? and time >= ? and time <= ?",
            {tier, run, kEarliest, to_time}));
  }
  return last;
}

// Those that have steps, by ID.
std::map<int64_t, Run> ReadRuns(HistoryFile* file) {
  std::map<int64_t, Run> runs;
  const auto add = [&](Row row) {
    const int64_t id = row[0].integer;
    const std::optional<int64_t> first = FindFirstStep(file, id, kEarliest);
    const std::optional<int64_t> last = FindLastStep(file, id, kLatest);
    if (!first || !last) return;
    const Machine machine{std::string(row[1].text), std::string(row[2].text),
                          std::string(row[3].text)};
    runs[id] = {{id, *first, *last, machine},
                std::clamp(row[4].integer, -kLatest / 2, kLatest / 2),
                std::string(row[5].text),
                row[6].integer != 0};
  };
  file->Run("select id, host, kernel, boot_id, clock_offset, begun_by, is_closed from run", {},
            add);
  return runs;
}

// Lays a newer stretch over the others.
void AddStretch(const Stretch& newer, std::vector<Stretch>* stretches) {
  if (stretches->empty() || stretches->back().to_time < newer.from_time)
    return stretches->push_back(newer);
  std::vector<Stretch> kept = {newer};
  for (const Stretch& older : *stretches) {
    if (older.from_time < newer.from_time)
      kept.emplace_back(older).to_time = std::min(older.to_time, newer.from_time - 1);
    if (older.to_time > newer.to_time)
      kept.emplace_back(older).from_time = std::max(older.from_time, newer.to_time + 1);
  }
  std::ranges::sort(kept, {}, &Stretch::from_time);
  *stretches = std::move(kept);
}

Gap ExplainGap(const Run& earlier, const Run& later) {
  using enum Gap::Cause;
  if (earlier.stretch.run > later.stretch.run) return {.cause = kClockStep};
  if (earlier.stretch.machine.boot_id != later.stretch.machine.boot_id)
    return {.cause = earlier.is_closed ? kReboot : kReset};
  Gap gap{.cause = earlier.is_closed ? kWatchStopped : kWatchDied};
  if (later.begun_by == kBegunByClock) gap.cause = kClockStep;
  if (later.begun_by == kBegunByStall) gap.cause = kStall;
  if (later.begun_by == kBegunByFailure) gap.cause = kWriteFailure;
  const int64_t step = later.clock_offset - earlier.clock_offset;
  if (std::abs(step) >= kLeastClockStep) gap.clock_step = step;
  return gap;
}

Coverage FindCoverage(HistoryFile* file) {
  const std::map<int64_t, Run> runs = ReadRuns(file);
  Coverage coverage;
  for (const auto& [id, run] : runs) {
    AddStretch(run.stretch, &coverage.stretches);
    coverage.last_time = run.stretch.to_time;
  }
  for (size_t i = 1; i < coverage.stretches.size(); ++i) {
    const Stretch& earlier = coverage.stretches[i - 1];
    const Stretch& later = coverage.stretches[i];
    Gap& gap = coverage.gaps.emplace_back(ExplainGap(runs.at(earlier.run), runs.at(later.run)));
    gap.from_time = earlier.to_time;
    gap.time = later.from_time;
  }
  return coverage;
}

// Reads one run. Steps of the wanted tier take what they can, and finer ones fill its two ends.
// Coarser ones stand in only where the finer ones have been dropped.
class RunReader {
 public:
  RunReader(HistoryFile* file, CourseBuilder* builder, int64_t run, int64_t wanted_tier)
      : file_(file), builder_(builder), run_(run), wanted_tier_(wanted_tier) {}

  void Read(int64_t tier, int64_t from_time, int64_t to_time) {
    if (from_time > to_time) return;
    if (tier == 0) return builder_->AddSteps(run_, tier, from_time, to_time);
    // Steps that begin between these two are left to the finer tiers.
    const int64_t finer_from = FindStartOfFinerSteps(tier);
    const int64_t finer_until = tier <= wanted_tier_ ? from_time : kLatest;
    std::optional<int64_t> begin_time;
    int64_t first_time = 0;
    int64_t last_time = 0;
    file_->Run(
        "select min(from_time), min(time), max(time) from step where tier = ? and run = ? "
        "and time between ? and ? and (from_time < ? or from_time >= ?)",
        {tier, run_, from_time, to_time, finer_from, finer_until}, [&](Row row) {
          begin_time = NumberIn(row[0]);
          first_time = row[1].integer;
          last_time = row[2].integer;
        });
    if (!begin_time) return Read(tier - 1, from_time, to_time);
    // A coarse step's reading is that of its end, so its first moment is read too.
    Read(tier - 1, from_time, std::min(*begin_time, first_time - 1));
    builder_->AddSteps(run_, tier, first_time, last_time);
    Read(tier - 1, last_time + 1, to_time);
  }

 private:
  int64_t FindStartOfFinerSteps(int64_t tier) const {
    int64_t start = kLatest;
    for (int64_t finer = 0; finer < tier; ++finer) {
      const std::optional<int64_t> first = file_->Number(
          "select from_time from step where tier = ? and run = ? order by time limit 1",
          {finer, run_});
      start = std::min(start, first.value_or(kLatest));
    }
    return start;
  }

  HistoryFile* const file_;
  CourseBuilder* const builder_;
  const int64_t run_;
  const int64_t wanted_tier_;
};

int64_t ChooseTier(const Coverage& coverage, int64_t from_time, int64_t to_time,
                   int64_t most_steps) {
  int64_t length = 0;
  for (const Stretch& stretch : coverage.stretches) {
    length += std::max<int64_t>(
        std::min(stretch.to_time, to_time) - std::max(stretch.from_time, from_time), 0);
  }
  int64_t tier = 0;
  while (tier < kCoarsestTier && length / kTiers[tier].step > most_steps) ++tier;
  return tier;
}

std::vector<Victim> ReadVictims(HistoryFile* file, int64_t incident) {
  std::vector<Victim> victims;
  const auto add = [&](Row row) {
    victims.push_back({TimeIn(row[0]), std::string(row[1].text), std::string(row[2].text),
                       row[3].integer, std::string(row[4].text), std::string(row[5].text),
                       NumberIn(row[6])});
  };
  file->Run(
      "select time, program, process, pid, cgroup, cause, size from victim where incident = ? "
      "order by time",
      {incident}, add);
  return victims;
}

}  // namespace

Result<Coverage> HistoryReader::ReadCoverage() const {
  Coverage coverage;
  RETURN_IF_ERROR(file_->Read([&] { coverage = FindCoverage(file_); }));
  return coverage;
}

Result<Course> HistoryReader::ReadCourse(int64_t from_time, int64_t to_time, int64_t most_steps,
                                         SeriesFilter is_wanted) const {
  CourseBuilder builder(file_, std::move(is_wanted));
  Coverage coverage;
  Machine machine;
  RETURN_IF_ERROR(file_->Read([&] {
    coverage = FindCoverage(file_);
    const int64_t tier = ChooseTier(coverage, from_time, to_time, most_steps);
    for (const Stretch& stretch : coverage.stretches) {
      if (stretch.to_time < from_time || stretch.from_time > to_time) continue;
      builder.AddGap();
      RunReader(file_, &builder, stretch.run, tier)
          .Read(kCoarsestTier, std::max(from_time, stretch.from_time),
                std::min(to_time, stretch.to_time));
      machine = stretch.machine;
    }
  }));
  Course course = builder.Take();
  course.machine = machine;
  std::ranges::copy_if(coverage.gaps, std::back_inserter(course.gaps), [=](const Gap& gap) {
    return gap.time > from_time && gap.from_time < to_time;
  });
  return course;
}

Result<std::optional<int64_t>> HistoryReader::FindLastKill(const SeriesKey& holder,
                                                           int64_t until_time) const {
  std::optional<int64_t> time;
  RETURN_IF_ERROR(file_->Read([&] {
    time = file_->Number(
        "select max(time) from victim where (cgroup = ? or program = ?) and time between 0 and ?",
        {holder.cgroup, holder.name, until_time});
  }));
  return time;
}

Result<std::vector<Incident>> HistoryReader::ReadIncidents(int64_t from_time, int64_t to_time,
                                                           int64_t most) const {
  std::vector<Incident> incidents;
  const auto add = [&](Row row) {
    incidents.push_back({.kind = std::string(row[1].text),
                         .from_time = TimeIn(row[2]),
                         .time = TimeIn(row[3]),
                         .headline = std::string(row[4].text),
                         .name = std::string(row[5].text),
                         .cgroup = std::string(row[6].text),
                         .size = NumberIn(row[7]),
                         .text = std::string(row[8].text),
                         .facts = std::string(row[9].text),
                         .trace = std::string(row[10].text),
                         .victims = ReadVictims(file_, row[0].integer),
                         .container = std::string(row[11].text)});
  };
  RETURN_IF_ERROR(file_->Read([&] {
    file_->Run(
        "select id, kind, from_time, time, headline, name, cgroup, size, text, facts, trace, "
        "iif(json_valid(facts), json_extract(facts, '$.container'), null) "
        "from incident where time >= ? and from_time <= ? order by time desc limit ?",
        {from_time, to_time, most}, add);
  }));
  std::ranges::reverse(incidents);
  return incidents;
}

Result<std::optional<int64_t>> HistoryReader::FindStepUntil(int64_t time) const {
  std::optional<int64_t> found;
  RETURN_IF_ERROR(file_->Read([&] {
    for (const Stretch& stretch : FindCoverage(file_).stretches) {
      if (stretch.from_time > time) break;
      const auto step = FindLastStep(file_, stretch.run, std::min(time, stretch.to_time));
      if (step >= stretch.from_time) found = step;
    }
  }));
  return found;
}

Result<std::optional<int64_t>> HistoryReader::FindStepAfter(int64_t time) const {
  std::optional<int64_t> found;
  RETURN_IF_ERROR(file_->Read([&] {
    for (const Stretch& stretch : FindCoverage(file_).stretches) {
      if (found || stretch.to_time <= time) continue;
      const auto step = FindFirstStep(file_, stretch.run, std::max(time + 1, stretch.from_time));
      if (step && step <= stretch.to_time) found = step;
    }
  }));
  return found;
}

}  // namespace tracerd::history
