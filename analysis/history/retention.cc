#include "analysis/history/retention.h"

#include <algorithm>
#include <filesystem>

#include "analysis/history/tiers.h"
#include "base/files.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

constexpr int64_t kIncidentsDroppedAtOnce = 100;

int64_t CountSteps(HistoryFile* file, int64_t tier) {
  return file->Number("select count(*) from step where tier = ?", {tier}).value_or(0);
}

// Drops the steps before a tier's second whole one, if so many are left then.
bool DropOldestSteps(HistoryFile* file, int64_t tier, int64_t least_left) {
  if (CountSteps(file, tier) <= least_left) return false;
  const std::optional<int64_t> kept = file->Number(
      "select id from step where tier = ? and is_whole order by run, time limit 1 offset 1",
      {tier});
  if (!kept || file->Number("select count(*) from step where tier = ? and id >= ?", {tier, kept}) <
                   least_left)
    return false;
  file->Run("delete from point where step in (select id from step where tier = ? and id < ?)",
            {tier, kept});
  file->Run("delete from step where tier = ? and id < ?", {tier, kept});
  return true;
}

void DropIncidentsUntil(HistoryFile* file, std::optional<int64_t> last_id) {
  file->Run("delete from victim where incident <= ?", {last_id});
  file->Run("delete from incident where id <= ?", {last_id});
}

// What was only there for steps that have gone.
void DropOrphans(HistoryFile* file) {
  file->Run("delete from series where id not in (select series from point)");
  file->Run("delete from run where id < (select min(run) from step)");
  DropIncidentsUntil(file, file->Number(R"(
    select min(id) - 1 from (
      select id from incident where (run, time) >= (
        select run, from_time from step order by run, from_time limit 1)
      union all select max(id) + 1 from incident))"));
}

int64_t MeasureDatabase(HistoryFile* file) {
  const int64_t pages = file->Number("pragma page_count").value_or(0) -
                        file->Number("pragma freelist_count").value_or(0);
  return pages * file->Number("pragma page_size").value_or(0);
}

// False if there is nothing left to drop.
bool DropOldestOfMost(HistoryFile* file) {
  // The next tier's step is yet to be made of as many.
  constexpr int64_t kLeastLeft = 64;
  // Counts and tiers.
  std::vector<std::pair<int64_t, int64_t>> tiers;
  for (int64_t tier = 0; tier < std::ssize(kTiers); ++tier)
    tiers.emplace_back(CountSteps(file, tier), tier);
  std::ranges::sort(tiers, std::greater());
  const int64_t incidents = file->Number("select count(*) from incident").value_or(0);
  for (const auto& [steps, tier] : tiers) {
    if (steps < incidents && incidents > kIncidentsDroppedAtOnce) break;
    if (!DropOldestSteps(file, tier, kLeastLeft)) continue;
    if (tier == std::ssize(kTiers) - 1) DropOrphans(file);
    return true;
  }
  if (incidents <= kIncidentsDroppedAtOnce) return false;
  DropIncidentsUntil(file, file->Number("select id from incident order by id limit 1 offset ?",
                                        {kIncidentsDroppedAtOnce - 1}));
  return true;
}

}  // namespace

void DropExpired(HistoryFile* file) {
  for (int64_t tier = 0; tier < std::ssize(kTiers); ++tier) {
    bool has_dropped = false;
    while (DropOldestSteps(file, tier, kTiers[tier].kept_for / kTiers[tier].step))
      has_dropped = true;
    if (has_dropped && tier == std::ssize(kTiers) - 1) DropOrphans(file);
  }
}

void ShrinkDatabase(HistoryFile* file, int64_t max_size) {
  if (MeasureDatabase(file) <= max_size) return;
  while (MeasureDatabase(file) > max_size && DropOldestOfMost(file)) {
  }
  file->Run("pragma incremental_vacuum");
}

int64_t ShrinkTraces(const std::string& directory, int64_t max_size) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(directory) / kTracesName;
  // Their names begin with their dates.
  std::vector<std::string> names = ListDirectory(folder).value_or({});
  std::ranges::reverse(names);
  int64_t kept = 0;
  bool is_full = false;
  for (const std::string& name : names) {
    std::error_code error;
    const auto size = static_cast<int64_t>(fs::file_size(folder / name, error));
    if (error || !MatchesGlob("[0-9]*T*Z.pftrace", name)) continue;
    is_full |= kept + size > max_size;
    if (is_full && fs::remove(folder / name, error)) continue;
    kept += size;
  }
  return kept;
}

}  // namespace tracerd::history
