#include "analysis/cli/recording_set.h"

#include <algorithm>
#include <filesystem>

#include "analysis/cli/output_guard.h"
#include "analysis/cli/terminal.h"
#include "analysis/recordings/file_search.h"
#include "analysis/recordings/trace_paths.h"
#include "analysis/rules/rules.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// More than so many traces at once seldom fit in memory, unless the user says so.
constexpr size_t kMostJobsByDefault = 16;

size_t CountJobs(const QueryOptions& options) {
  return options.jobs != 0 ? options.jobs : std::min(CountUsableCpus(), kMostJobsByDefault);
}

// One trace's want of memory or of disk is no reason to give up on the others.
template <typename Attempt>
auto Catching(const std::string& name, const Attempt& attempt) -> decltype(attempt()) {
  try {
    return attempt();
  } catch (const std::bad_alloc&) {
    return Error("{}: out of memory", name);
  } catch (const std::exception& error) {
    return Error("{}: {}", name, error.what());
  }
}

bool IsRegularFile(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

bool EndsWithinItsHead(const TracePart& part) {
  const PartSummary& summary = part.summary;
  return summary.is_ours && !summary.recording_start && !summary.end_ts && !summary.has_events;
}

// Why a recording that has dates has no file of a stretch that begins at `from`.
std::string ExplainAbsence(const RecordingFiles& recording, std::optional<int64_t> from) {
  const std::vector<TracePart>& parts = recording.parts;
  const auto next = std::ranges::find_if(
      parts, [&](const TracePart& part) { return !from || part.DateOf(part.start()) >= *from; });
  if (next == parts.begin() || next == parts.end()) {
    return fmt::format("it runs from {} to {}",
                       FormatWallTime(parts.front().DateOf(parts.front().start())),
                       FormatWallTime(recording.LastToEnd().DateOf(recording.LastToEnd().end())));
  }
  return fmt::format("it has a gap from {} to {}, before {}",
                     FormatWallTime(next[-1].DateOf(next->gap_start())),
                     FormatWallTime(next->DateOf(next->start())), next->name);
}

}  // namespace

Result<RecordingSet> RecordingSet::Find(const std::vector<std::string>& names,
                                        QueryOptions options) {
  const TracePaths paths = FindTraceFiles(names);
  RETURN_IF_ERROR(CheckOutput(options.output, paths.files));
  if (options.rules_path) {
    ASSIGN_OR_RETURN(RuleSet rules, ReadRules(*options.rules_path));
    options.rules = std::make_shared<RuleSet>(std::move(rules));
  }
  RecordingSet set;
  set.options_ = std::move(options);
  // Each recording gets a copy of the options.
  set.options_.traces.clear();
  for (const Status& error : paths.errors) set.Skip(error);
  {
    // What fills a pipe may be a recorder, which has a progress line of its own.
    std::optional<ProgressLine> progress;
    if (std::ranges::all_of(paths.files, IsRegularFile)) progress.emplace("Opening");
    set.Survey(paths.files);
    set.KeepWantedTimes();
    set.DropUnreadable();
  }
  if (set.recordings_.empty()) return set.FailForAll();
  set.TellOfSkipped();
  return set;
}

void RecordingSet::Survey(const std::vector<std::string>& files) {
  const auto survey_all = [&](const std::vector<size_t>& positions, Surveys* surveys) {
    const auto survey = [&](size_t number) -> Sequel {
      const std::string& path = files[positions[number]];
      (*surveys)[positions[number]] =
          Catching(path, [&] { return SurveyFile(path, files.size() == 1); });
      return [] { return Status(); };
    };
    std::ignore = RunInOrder(positions.size(), {CountJobs(options_), positions.size()}, survey);
  };
  std::vector<TracePart> parts;
  for (const auto& found :
       SearchFiles(files, options_.from_wall_time, options_.to_wall_time, survey_all)) {
    if (!found) continue;
    if (found->ok()) {
      parts.insert(parts.end(), (*found)->begin(), (*found)->end());
    } else {
      Skip(found->status());
    }
  }
  // It would pass for a recording of its own, and make a fleet of one series.
  if (!std::ranges::all_of(parts, EndsWithinItsHead)) {
    for (const TracePart& part : parts) {
      if (EndsWithinItsHead(part)) Skip(Error("{} is cut off before its first event", part.name));
    }
    std::erase_if(parts, EndsWithinItsHead);
  }
  recordings_ = SortIntoRecordings(std::move(parts), [](const auto& copy, const auto& kept) {
    Warn(fmt::format("note: {} is left out, since {} has the same", copy.name, kept.name));
  });
}

void RecordingSet::KeepWantedTimes() {
  if (!options_.from_wall_time && !options_.to_wall_time) return;
  std::vector<RecordingFiles> wanted;
  for (const RecordingFiles& recording : recordings_) {
    RecordingFiles kept = recording;
    KeepPartsWithin(options_.from_wall_time, options_.to_wall_time, &kept);
    if (kept.parts.empty()) {
      out_of_window_.push_back(fmt::format("{} has no file of that time: {}", recording.Name(),
                                           ExplainAbsence(recording, options_.from_wall_time)));
    } else {
      wanted.push_back(std::move(kept));
    }
  }
  recordings_ = std::move(wanted);
}

// A stray file beside one series must not make a fleet of it. So files of an unknown kind are tried
// now, for as long as there may be just one recording.
void RecordingSet::DropUnreadable() {
  const auto is_known = [](const RecordingFiles& each) {
    return each.parts[0].summary.has_packets;
  };
  size_t readable = std::ranges::count_if(recordings_, is_known);
  for (auto next = recordings_.begin(); next != recordings_.end() && readable < 2 && size() > 1;) {
    if (is_known(*next)) {
      ++next;
      continue;
    }
    const Status read =
        Catching(next->Name(), [&] { return ReadRecording(*next, options_, {}).status(); });
    if (read.ok()) {
      ++readable;
      ++next;
    } else {
      Skip(read);
      next = recordings_.erase(next);
    }
  }
}

bool RecordingSet::has_series() const {
  return std::ranges::any_of(recordings_,
                             [](const RecordingFiles& each) { return each.parts.size() > 1; });
}

std::string RecordingSet::only_path() const {
  const std::vector<TracePart>& parts = recordings_.front().parts;
  const auto is_in_first = [&](const TracePart& part) { return part.path == parts[0].path; };
  return size() == 1 && std::ranges::all_of(parts, is_in_first) ? parts[0].path : "";
}

std::vector<std::string> RecordingSet::paths() const {
  std::vector<std::string> paths;
  for (const RecordingFiles& recording : recordings_) {
    for (const TracePart& part : recording.parts) paths.push_back(part.path);
  }
  return paths;
}

Result<LoadedTrace> RecordingSet::LoadOne() {
  ProgressLine progress("Loading");
  Result<LoadedTrace> loaded = LoadRecording(
      recordings_.front(), options_,
      {[&](double done) { progress.Update(done); }, [&](const Status& lost) { Skip(lost); }});
  TellOfSkipped();
  TellOfOutOfWindow();
  return loaded;
}

Status RecordingSet::ForEach(Results results, const Work& work) {
  ProgressLine progress("Loading");
  size_t succeeded = 0;
  const auto task = [&](size_t number) -> Sequel {
    const RecordingFiles& recording = recordings_[number];
    std::vector<Status> lost;
    Result<Sequel> sequel = Catching(recording.Name(), [&]() -> Result<Sequel> {
      const LoadHooks hooks{.on_lost_file = [&](const Status& error) { lost.push_back(error); }};
      ASSIGN_OR_RETURN(LoadedTrace trace, LoadRecording(recording, options_, hooks));
      return work(std::move(trace));
    });
    return [&, number, lost, sequel = std::move(sequel)]() -> Status {
      progress.Update(static_cast<double>(number + 1) / static_cast<double>(size()));
      for (const Status& error : lost) Skip(error);
      if (sequel.ok()) {
        const size_t skipped_before = skipped_.size();
        RETURN_IF_ERROR((*sequel)());
        if (skipped_.size() == skipped_before) ++succeeded;
      } else if (IsOutOfWindow(sequel.status())) {
        out_of_window_.push_back(sequel.status().message());
      } else {
        Skip(sequel.status());
      }
      if (succeeded != 0) TellOfSkipped();
      return {};
    };
  };
  const size_t jobs = CountJobs(options_);
  RETURN_IF_ERROR(RunInOrder(size(), {jobs, results == Results::kSmall ? size() : jobs + 1}, task));
  if (succeeded == 0) return FailForAll();
  TellOfOutOfWindow();
  return {};
}

void RecordingSet::TellOfOutOfWindow() const {
  if (out_of_window_.empty()) return;
  Warn(fmt::format("note: left out {} without what was asked for. The first: {}",
                   FormatCount(out_of_window_.size(), "recording"), out_of_window_.front()));
}

void RecordingSet::Skip(const Status& reason) { skipped_.push_back(reason.message()); }

void RecordingSet::TellOfSkipped() {
  FlushOut();
  for (; told_ < skipped_.size(); ++told_) Warn("skipped: " + skipped_[told_]);
}

// A mistake in a query is the same for every trace, so a few reasons stand for all.
Status RecordingSet::FailForAll() {
  constexpr size_t kMostTold = 5;
  std::vector<std::string> reasons(skipped_.begin() + static_cast<ptrdiff_t>(told_),
                                   skipped_.end());
  reasons.insert(reasons.end(), out_of_window_.begin(), out_of_window_.end());
  if (reasons.size() == 1) return Status(reasons.front());
  for (const std::string& reason : std::span(reasons).first(std::min(reasons.size(), kMostTold)))
    Warn(reason);
  return Error("none of the {} could be used", FormatCount(reasons.size(), "trace"));
}

}  // namespace tracerd
