#include "analysis/history/retention.h"

#include <algorithm>
#include <filesystem>

#include "analysis/history/tiers.h"
#include "base/files.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

// Steps go in blocks: a whole one, and those that build on it.
std::optional<int64_t> FindSecondBlock(HistoryFile* file, int64_t tier) {
  return file->Number(
      "select id from step where tier = ? and is_whole order by run, time limit 1 offset 1",
      {tier});
}

// Of the steps from `first_id` on. However short a run is, it has a step in each tier.
int64_t MeasureRecordedTime(HistoryFile* file, int64_t tier, int64_t first_id) {
  return file
      ->Number("select sum(time - from_time + ?) from step where tier = ? and id >= ?",
               {kTiers[0].step, tier, first_id})
      .value_or(0);
}

void DropStepsBefore(HistoryFile* file, int64_t tier, int64_t kept_id) {
  file->Run("delete from point where step in (select id from step where tier = ? and id < ?)",
            {tier, kept_id});
  file->Run("delete from step where tier = ? and id < ?", {tier, kept_id});
}

void DropIncidentsBefore(HistoryFile* file, std::optional<int64_t> kept_id) {
  file->Run("delete from victim where incident < ?", {kept_id});
  file->Run("delete from incident where id < ?", {kept_id});
}

// When the coarsest steps of a time go, all else of that time goes too.
void DropAllBefore(HistoryFile* file, int64_t kept_id) {
  const std::optional<int64_t> run = file->Number("select run from step where id = ?", {kept_id});
  const std::optional<int64_t> time =
      file->Number("select from_time from step where id = ?", {kept_id});
  for (int64_t tier = 0; tier < std::ssize(kTiers); ++tier) {
    const std::optional<int64_t> block = file->Number(
        "select max(id) from step where tier = ? and is_whole and (run, from_time) <= (?, ?)",
        {tier, run, time});
    if (block) DropStepsBefore(file, tier, *block);
  }
  // A leak that began earlier may still go on, and then keeps those after it.
  const std::optional<int64_t> first_incident =
      file->Number("select min(id) from incident where (run, time) >= (?, ?)", {run, time});
  DropIncidentsBefore(file, first_incident.value_or(INT64_MAX));
  file->Run("delete from run where id < ?", {run});
  file->Run("delete from series where id not in (select series from point)");
}

// False if less than `least_left` of recorded time would be left.
bool DropOldestBlock(HistoryFile* file, int64_t tier, int64_t least_left) {
  const std::optional<int64_t> kept_id = FindSecondBlock(file, tier);
  if (!kept_id || MeasureRecordedTime(file, tier, *kept_id) < least_left) return false;
  if (tier == kCoarsestTier) {
    DropAllBefore(file, *kept_id);
  } else {
    DropStepsBefore(file, tier, *kept_id);
  }
  return true;
}

bool DropOldestIncidents(HistoryFile* file) {
  const std::optional<int64_t> kept_id =
      file->Number("select id from incident order by id limit 1 offset 100");
  if (kept_id) DropIncidentsBefore(file, kept_id);
  return kept_id.has_value();
}

int64_t MeasureDatabase(HistoryFile* file) {
  const int64_t pages = file->Number("pragma page_count").value_or(0) -
                        file->Number("pragma freelist_count").value_or(0);
  return pages * file->Number("pragma page_size").value_or(0);
}

// False if there is nothing left to drop.
bool DropSomething(HistoryFile* file, int64_t max_size) {
  // A crash loop makes incidents without end, and passing containers make names, which are in an
  // index too. Only the coarsest steps' going frees those.
  const int64_t fair_share = max_size / 3;
  const auto of_incidents =
      file->Number("select sum(length(text) + length(facts) + 300) from incident");
  const auto of_names =
      file->Number("select sum(2 * length(name || cgroup || part) + 70) from series");
  if (of_incidents > fair_share && DropOldestIncidents(file)) return true;
  if (of_names > fair_share && DropOldestBlock(file, kCoarsestTier, 0)) return true;

  std::vector<int64_t> tiers;
  file->Run("select tier from step where tier between 0 and ? group by tier order by count(*) desc",
            {kCoarsestTier}, [&](HistoryFile::Row row) { tiers.push_back(row[0].integer); });
  for (const int64_t tier : tiers) {
    // The next tier's step is yet to be made of those.
    const int64_t least_left = tier == kCoarsestTier ? 0 : kTiers[tier + 1].step;
    if (DropOldestBlock(file, tier, least_left)) return true;
  }
  return DropOldestIncidents(file);
}

// The newest first. Names have dates, but the clock may have been wrong.
std::vector<std::string> ListTraces(HistoryFile* file) {
  std::map<std::string, int64_t, std::less<>> last_incidents;
  file->Run("select trace, max(id) from incident group by trace", {},
            [&](HistoryFile::Row row) { last_incidents.emplace(row[0].text, row[1].integer); });
  std::vector<std::string> traces;
  for (const std::string& name :
       ListDirectory(fmt::format("{}/{}", file->directory(), kTracesName)).value_or({})) {
    if (MatchesGlob("[0-9]*T*Z.pftrace", name))
      traces.push_back(fmt::format("{}/{}", kTracesName, name));
  }
  std::ranges::stable_sort(traces, {},
                           [&](const std::string& trace) { return last_incidents[trace]; });
  std::ranges::reverse(traces);
  return traces;
}

}  // namespace

void DropExpired(HistoryFile* file) {
  for (int64_t tier = 0; tier < std::ssize(kTiers); ++tier) {
    while (DropOldestBlock(file, tier, kTiers[tier].kept_for)) continue;
  }
}

void ShrinkDatabase(HistoryFile* file, int64_t max_size) {
  if (MeasureDatabase(file) <= max_size) return;
  while (MeasureDatabase(file) > max_size && DropSomething(file, max_size)) continue;
  file->Run("pragma incremental_vacuum");
}

int64_t ShrinkTraces(HistoryFile* file, int64_t max_size) {
  namespace fs = std::filesystem;
  int64_t kept = 0;
  bool is_full = false;
  for (const std::string& trace : ListTraces(file)) {
    const fs::path path = fs::path(file->directory()) / trace;
    std::error_code error;
    const auto size = static_cast<int64_t>(fs::file_size(path, error));
    if (error) continue;
    is_full |= kept != 0 && kept + size > max_size;
    if (!is_full || !fs::remove(path, error)) kept += size;
  }
  return kept;
}

}  // namespace tracerd::history
