#include "analysis/recordings/file_search.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

#include "base/strings.h"

namespace tracerd {
namespace {

namespace fs = std::filesystem;

// The positions of files, in the order of their numbers.
using Run = std::vector<size_t>;

struct Numbered {
  // Of the hidden file in which tracerd lists the series.
  std::string list_path;
  uint64_t number;
};

// From DIRECTORY/NAME.0007.EXT to DIRECTORY/.NAME.NNNN.EXT.list and 7.
std::optional<Numbered> ParseName(const fs::path& path) {
  const std::string digits = path.stem().extension();
  const std::optional<uint64_t> number =
      digits.empty() ? std::nullopt : ParseNumber<uint64_t>(digits.substr(1));
  if (!number) return std::nullopt;
  const std::string list_name =
      fmt::format(".{}.NNNN{}.list", path.stem().stem().string(), path.extension().string());
  return Numbered{path.parent_path() / list_name, *number};
}

// A file that tracerd has not numbered is a run of its own.
std::vector<Run> FindRuns(const std::vector<std::string>& files) {
  std::vector<Run> runs;
  std::map<std::string, std::multimap<uint64_t, size_t>> by_list;
  for (size_t position = 0; position < files.size(); ++position) {
    const std::optional<Numbered> name = ParseName(files[position]);
    if (std::error_code absent; name && fs::exists(name->list_path, absent)) {
      by_list[name->list_path].emplace(name->number, position);
    } else {
      runs.push_back({position});
    }
  }
  for (const auto& [list_path, by_number] : by_list) {
    Run& run = runs.emplace_back();
    for (const auto& [number, position] : by_number) run.push_back(position);
  }
  return runs;
}

// Null unless the file is one part of a recording of tracerd's, with dates.
const TracePart* DatedPartOf(const Result<std::vector<TracePart>>& survey) {
  if (!survey.ok() || survey->size() != 1) return nullptr;
  const PartSummary& summary = survey->front().summary;
  const bool is_dated = summary.is_ours && summary.recording_start && summary.wall_clock_offset;
  return is_dated ? &survey->front() : nullptr;
}

bool AreBothOutside(const TracePart* first, const TracePart* last, std::optional<int64_t> from,
                    std::optional<int64_t> to) {
  if (first == nullptr || last == nullptr || !AreOfOneRecording(*first, *last)) return false;
  if (first->start() >= last->start()) return false;
  const bool are_early = from && last->summary.end_ts && last->DateOf(last->end()) <= *from;
  const bool are_late = to && first->DateOf(first->start()) >= *to;
  return are_early || are_late;
}

}  // namespace

Surveys SearchFiles(const std::vector<std::string>& files, std::optional<int64_t> from,
                    std::optional<int64_t> to, const SurveyAll& survey) {
  Surveys surveys(files.size());
  const std::vector<Run> runs = FindRuns(files);
  std::vector<std::span<const size_t>> undecided(runs.begin(), runs.end());
  while (!undecided.empty()) {
    std::vector<size_t> ends;
    for (const std::span<const size_t> run : undecided) {
      if (!surveys[run.front()]) ends.push_back(run.front());
      if (!surveys[run.back()] && run.size() > 1) ends.push_back(run.back());
    }
    // Two halves share their middle.
    ends.erase(std::unique(ends.begin(), ends.end()), ends.end());
    survey(ends, &surveys);

    for (const std::span<const size_t> run : std::exchange(undecided, {})) {
      if (run.size() <= 2 || AreBothOutside(DatedPartOf(*surveys[run.front()]),
                                            DatedPartOf(*surveys[run.back()]), from, to))
        continue;
      const size_t middle = run.size() / 2;
      undecided.push_back(run.first(middle + 1));
      undecided.push_back(run.subspan(middle));
    }
  }
  return surveys;
}

}  // namespace tracerd
