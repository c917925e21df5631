// A quick look at a file: whose recording it is of, and which time it covers.
//
// `cat` may have joined several files into one. Each is then a *part*, and is judged as if it still
// were a file. The survey steps from packet to packet to find where parts begin. It decodes no
// events, and of a part that tracerd compressed and finished it unpacks only the two ends.

#ifndef TRACERD_ANALYSIS_RECORDINGS_PART_SURVEY_H_
#define TRACERD_ANALYSIS_RECORDINGS_PART_SURVEY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/reader/trace_bytes.h"

namespace tracerd {

struct PartSummary {
  // Where it is among the file's bytes.
  size_t offset = 0;
  size_t size = 0;
  // It has packets in Perfetto's format. Only the loader can tell what any other part is.
  bool has_packets = false;
  // Among the packets that were looked at.
  bool has_events = false;
  // `tracerq export` wrote it.
  bool is_export = false;
  // tracerd wrote it. What follows is known only of such a part.
  bool is_ours = false;

  // These three are the same in all files of one recording.
  std::string host;
  std::string boot_id;
  std::optional<int64_t> recording_start;

  // Empty in the first file of a recording.
  std::optional<int64_t> start_ts;
  // Empty if the file was never closed.
  std::optional<int64_t> end_ts;
  // Of the packets that were looked at.
  int64_t latest_ts = 0;
  // From a timestamp to Unix time.
  std::optional<int64_t> wall_clock_offset;
};

// There is at least one, and together they are the whole file.
std::vector<PartSummary> SurveyParts(TraceBytes* file);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_RECORDINGS_PART_SURVEY_H_
