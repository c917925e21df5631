#include "analysis/recordings/recordings.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <tuple>

#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Identity = std::tuple<std::string, std::string, std::optional<int64_t>>;

Identity IdentityOf(const TracePart& part) {
  return {part.summary.host, part.summary.boot_id, part.summary.recording_start};
}

Result<TraceBytes::Piece> OpenPart(const TracePart& part) {
  std::shared_ptr<TraceBytes> file = part.kept_file;
  if (!file) {
    ASSIGN_OR_RETURN(file, TraceBytes::Open(part.path));
  }
  if (file->bytes().size() < part.summary.offset + part.summary.size)
    return Error("{} has shrunk since it was first read", part.path);
  return TraceBytes::Piece{file->bytes().substr(part.summary.offset, part.summary.size), file};
}

// A file that was copied while it was being written is the beginning of the finished one.
bool IsCopyOf(const TracePart& part, const TracePart& other) {
  if (!part.summary.recording_start) return false;
  if (part.summary.end_ts && part.summary.end_ts != other.summary.end_ts) return false;
  const Result<TraceBytes::Piece> copy = OpenPart(part);
  const Result<TraceBytes::Piece> original = OpenPart(other);
  return copy.ok() && original.ok() && original->bytes.starts_with(copy->bytes);
}

std::vector<TracePart> WithoutCopies(std::vector<TracePart> parts, const OnCopy& on_copy) {
  // Of those that start together the fullest comes first, and so is the one that is kept.
  std::ranges::stable_sort(parts, {}, [](const TracePart& part) {
    return std::pair(part.start(), -static_cast<int64_t>(part.summary.size));
  });
  std::vector<TracePart> kept;
  for (TracePart& part : parts) {
    const auto original =
        std::find_if(std::ranges::lower_bound(kept, part.start(), {}, &TracePart::start),
                     kept.end(), [&](const TracePart& other) { return IsCopyOf(part, other); });
    if (original != kept.end()) {
      on_copy(part, *original);
    } else {
      kept.push_back(std::move(part));
    }
  }
  return kept;
}

// `covered_until` is where the time before the first part ends.
void MeasureGaps(int64_t covered_until, RecordingFiles* recording) {
  for (TracePart& part : recording->parts) {
    part.gap_before = std::max<int64_t>(part.start() - covered_until, 0);
    covered_until = std::max(covered_until, part.end());
  }
}

// The parts have one identity.
std::vector<RecordingFiles> ChainParts(std::vector<TracePart> parts) {
  // Of snapshots that start together, the earlier may have more of a buffer that wraps sooner.
  std::ranges::stable_sort(parts, {}, [](const TracePart& part) {
    return std::pair(part.start(), part.summary.end_ts.value_or(INT64_MAX));
  });
  std::vector<RecordingFiles> chains;
  for (TracePart& part : parts) {
    // Without a starting time, only an exact fit shows that they are of one recording.
    const auto chain = std::ranges::find_if(chains, [&](const RecordingFiles& each) {
      const std::optional<int64_t> end = each.parts.back().summary.end_ts;
      return part.summary.recording_start || (end && end == part.summary.start_ts);
    });
    (chain == chains.end() ? chains.emplace_back() : *chain).parts.push_back(std::move(part));
  }
  for (RecordingFiles& chain : chains) {
    MeasureGaps(chain.parts.front().start(), &chain);
    // A part with no dates of its own goes by those of its series' last.
    for (TracePart& part : chain.parts) {
      std::optional<int64_t>& offset = part.summary.wall_clock_offset;
      if (!offset) offset = chain.parts.back().summary.wall_clock_offset;
    }
  }
  return chains;
}

std::string FileNameOf(const TracePart& part) { return part.name.substr(part.name.rfind('/') + 1); }

}  // namespace

std::string RecordingFiles::Name() const {
  const TracePart& first = parts.front();
  if (parts.size() == 1) return first.name;
  size_t size_in_first_file = 0;
  for (const TracePart& part : parts)
    size_in_first_file += part.path == first.path ? part.summary.size : 0;
  const bool is_all_of_a_file = first.kept_file && parts.back().path == first.path &&
                                size_in_first_file == first.kept_file->bytes().size();
  return is_all_of_a_file ? first.path : first.name + ".." + FileNameOf(parts.back());
}

const TracePart& RecordingFiles::LastToEnd() const {
  return *std::ranges::max_element(parts, {}, &TracePart::end);
}

bool AreOfOneRecording(const TracePart& a, const TracePart& b) {
  return IdentityOf(a) == IdentityOf(b);
}

Result<std::vector<TracePart>> SurveyFile(const std::string& path, bool is_alone) {
  ASSIGN_OR_RETURN(const std::shared_ptr<TraceBytes> file, TraceBytes::Open(path));
  const std::vector<PartSummary> summaries = SurveyParts(file.get());
  std::error_code absent;
  const bool is_whole_file = summaries.size() == 1;
  const bool is_kept =
      is_alone || !is_whole_file || path == "-" || !std::filesystem::is_regular_file(path, absent);
  std::vector<TracePart> parts;
  parts.reserve(summaries.size());
  for (const PartSummary& summary : summaries) {
    parts.push_back({.path = path,
                     .name = is_whole_file ? path : fmt::format("{}#{}", path, parts.size() + 1),
                     .summary = summary,
                     .is_whole_file = is_whole_file,
                     .kept_file = is_kept ? file : nullptr});
  }
  return parts;
}

std::vector<RecordingFiles> SortIntoRecordings(std::vector<TracePart> parts,
                                               const OnCopy& on_copy) {
  std::vector<std::vector<TracePart>> groups;
  std::map<Identity, size_t> group_of;
  for (TracePart& part : parts) {
    const size_t group = part.summary.is_ours
                             ? group_of.try_emplace(IdentityOf(part), groups.size()).first->second
                             : groups.size();
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(std::move(part));
  }
  std::vector<RecordingFiles> recordings;
  for (std::vector<TracePart>& group : groups) {
    for (RecordingFiles& chain : ChainParts(WithoutCopies(std::move(group), on_copy)))
      recordings.push_back(std::move(chain));
  }
  return recordings;
}

void KeepPartsWithin(std::optional<int64_t> from, std::optional<int64_t> to,
                     RecordingFiles* recording) {
  std::vector<TracePart>& parts = recording->parts;
  if (!parts.back().summary.wall_clock_offset) return;
  const auto ends_too_early = [&](const TracePart& part) {
    if (!from) return false;
    if (part.summary.end_ts) return part.DateOf(part.end()) <= *from;
    // One that was never closed may last until the next begins, and longer if that is a snapshot.
    const TracePart* const next = std::next(&part);
    return &part != &parts.back() && part.end() <= next->start() &&
           part.DateOf(std::max(part.end(), next->start())) <= *from;
  };
  const auto starts_too_late = [&](const TracePart& part) {
    return to && part.start() != 0 && part.DateOf(part.start()) >= *to;
  };
  const auto first = std::ranges::find_if_not(parts, ends_too_early);
  const auto end = std::find_if(first, parts.end(), starts_too_late);
  // A gap at either edge matters only if the stretch reaches into it.
  if (first != end && !(from && first->DateOf(first->start()) > *from)) first->gap_before = 0;
  if (first != end && end != parts.end() && end[-1].DateOf(end->gap_start()) < *to)
    recording->gap_at_end = end->gap_before;
  parts = std::vector<TracePart>(first, end);
}

Result<std::shared_ptr<TraceBytes>> OpenRecording(
    RecordingFiles* recording, const std::function<void(const Status&)>& on_lost) {
  if (const TracePart& only = recording->parts.front();
      recording->parts.size() == 1 && only.is_whole_file)
    return only.kept_file ? only.kept_file : TraceBytes::Open(only.path);

  std::vector<TraceBytes::Piece> pieces;
  std::vector<TracePart> opened;
  for (const TracePart& part : recording->parts) {
    if (Result<TraceBytes::Piece> piece = OpenPart(part); piece.ok()) {
      pieces.push_back(*std::move(piece));
      opened.push_back(part);
    } else {
      on_lost(piece.status());
    }
  }
  if (pieces.empty()) return Error("{} has no file left", recording->Name());
  const int64_t start = recording->parts.front().gap_start();
  const int64_t end = recording->LastToEnd().end();
  recording->parts = std::move(opened);
  MeasureGaps(start, recording);
  recording->gap_at_end += end - recording->LastToEnd().end();
  return TraceBytes::Join(std::move(pieces));
}

void DescribeSeries(const RecordingFiles& recording, TraceModel* trace) {
  constexpr uint32_t kMostNamed = 10;
  if (recording.parts.size() > 1) trace->SetMetadata({"trace_files", "", recording.parts.size()});
  if (const PartSummary& any = recording.parts.front().summary; any.is_ours && any.recording_start)
    trace->SetMetadata(
        {"recording_id", fmt::format("{}/{}/{}", any.host, any.boot_id, *any.recording_start)});
  uint32_t gaps = 0;
  const auto add_gap = [&](int64_t nanos, std::string_view side, const TracePart& part) {
    if (nanos <= 0) return;
    const std::string place =
        gaps < kMostNamed ? fmt::format("{} {}", side, FileNameOf(part)) : "in further gaps";
    trace->stats.Counter("series_gap_seconds", Stats::Severity::kDataLoss,
                         "seconds that no file covers, " + place, gaps++) =
        std::max<int64_t>(std::llround(static_cast<double>(nanos) / kNanosPerSecond), 1);
  };
  for (const TracePart& part : recording.parts) add_gap(part.gap_before, "before", part);
  add_gap(recording.gap_at_end, "after", recording.LastToEnd());
}

}  // namespace tracerd
