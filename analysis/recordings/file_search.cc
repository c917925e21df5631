#include "analysis/recordings/file_search.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/strings.h"

namespace tracerd {
namespace {

// The positions of files, in the order of their numbers.
using Run = std::vector<size_t>;

constexpr std::string_view kDigits = "0123456789";

// A file's number is the last in its name.
std::vector<Run> FindRuns(const std::vector<std::string>& files) {
  using BeforeAndAfter = std::pair<std::string_view, std::string_view>;
  std::map<BeforeAndAfter, std::multimap<uint64_t, size_t>> by_name;
  for (size_t position = 0; position < files.size(); ++position) {
    const std::string_view path = files[position];
    const size_t last_digit = path.find_last_of(kDigits);
    if (last_digit == std::string_view::npos ||
        path.find('/', last_digit) != std::string_view::npos) {
      by_name[{path, "/"}].emplace(0, position);
      continue;
    }
    const size_t start = path.find_last_not_of(kDigits, last_digit) + 1;
    const std::string_view digits = path.substr(start, last_digit + 1 - start);
    by_name[{path.substr(0, start), path.substr(last_digit + 1)}].emplace(
        ParseNumber<uint64_t>(digits).value_or(0), position);
  }
  std::vector<Run> runs;
  for (const auto& [name, by_number] : by_name) {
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
  const bool are_early =
      from && last->summary.end_ts && last->end() + *last->summary.wall_clock_offset <= *from;
  const bool are_late = to && first->start() + *first->summary.wall_clock_offset >= *to;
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
