// Sorts files into recordings, each of which is loaded as one trace.
//
// Names say nothing here: files are of one recording if they have the same host, boot and starting
// time. They are then a series, whether they follow each other or overlap as snapshots do: the
// reader drops what they repeat. A file that tracerd did not write is a recording of its own.

#ifndef TRACERD_ANALYSIS_RECORDINGS_RECORDINGS_H_
#define TRACERD_ANALYSIS_RECORDINGS_RECORDINGS_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/reader/trace_bytes.h"
#include "analysis/recordings/part_survey.h"
#include "base/status.h"

namespace tracerd {

struct TracePart {
  // Zero if it is not known.
  int64_t start() const { return summary.start_ts.value_or(summary.recording_start.value_or(0)); }
  // Of a file that was never closed, as far as is known.
  int64_t end() const { return summary.end_ts.value_or(std::max(summary.latest_ts, start())); }
  int64_t gap_start() const { return start() - gap_before; }
  // Unix time, by its own clock, which may have been set since the part before.
  int64_t DateOf(int64_t ts) const { return ts + summary.wall_clock_offset.value_or(0); }

  std::string path;
  // The path, and "#2" for the second of several parts in a file.
  std::string name;
  PartSummary summary;
  bool is_whole_file = true;
  // Set if the file cannot be opened again, or would have to be unpacked again for each part.
  std::shared_ptr<TraceBytes> kept_file;
  // The time between the earlier parts and this one that no file covers.
  int64_t gap_before = 0;
};

struct RecordingFiles {
  // Its file's, or "FIRST..LAST".
  std::string Name() const;
  const TracePart& LastToEnd() const;

  // In the order of their starts.
  std::vector<TracePart> parts;
  // Time after the last part that was wanted, and that no file covers.
  int64_t gap_at_end = 0;
};

bool AreOfOneRecording(const TracePart& a, const TracePart& b);

// `is_alone` says that no other file will be surveyed.
Result<std::vector<TracePart>> SurveyFile(const std::string& path, bool is_alone);

using OnCopy = std::function<void(const TracePart& copy, const TracePart& kept)>;

// In the order of their first files. `on_copy` hears of each part that is a copy of another.
std::vector<RecordingFiles> SortIntoRecordings(std::vector<TracePart> parts, const OnCopy& on_copy);

// Drops the parts that are known to lie outside a stretch of Unix time, which may be all of them.
void KeepPartsWithin(std::optional<int64_t> from, std::optional<int64_t> to,
                     RecordingFiles* recording);

// A part whose file has gone since the survey goes to `on_lost`, and leaves a gap.
Result<std::shared_ptr<TraceBytes>> OpenRecording(
    RecordingFiles* recording, const std::function<void(const Status&)>& on_lost);

// Puts its identity and the number of its files in the metadata, and its gaps among the losses.
void DescribeSeries(const RecordingFiles& recording, TraceModel* trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_RECORDINGS_RECORDINGS_H_
