// Finds the files of a stretch of time without opening the rest of a long series.
//
// tracerd numbers a recording's files in the order of time. So if two of them lie on the same side
// of the stretch, then so do all that are numbered between them. The search surveys the two ends of
// each run of numbers, and halves the run until that holds or nothing is left of it. Numbers are
// trusted only where tracerd's own list of the series lies beside them: other people's may mean
// anything.

#ifndef TRACERD_ANALYSIS_RECORDINGS_FILE_SEARCH_H_
#define TRACERD_ANALYSIS_RECORDINGS_FILE_SEARCH_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/recordings/recordings.h"

namespace tracerd {

// By file. Empty for one that was not opened.
using Surveys = std::vector<std::optional<Result<std::vector<TracePart>>>>;

// Fills in the surveys of the files at these positions, perhaps in parallel.
using SurveyAll = std::function<void(const std::vector<size_t>& positions, Surveys* surveys)>;

// Surveys every file that may reach into a stretch of Unix time, and its neighbours.
Surveys SearchFiles(const std::vector<std::string>& files, std::optional<int64_t> from,
                    std::optional<int64_t> to, const SurveyAll& survey);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_RECORDINGS_FILE_SEARCH_H_
