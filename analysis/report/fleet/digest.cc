#include "analysis/report/fleet/digest.h"

#include <algorithm>

#include "base/strings.h"

namespace tracerd {
namespace {

bool HasValue(const ResultRow& row, std::string_view column) {
  return std::ranges::any_of(row.cells, [&](const auto& cell) { return cell.first == column; }) &&
         !row.IsNull(column);
}

}  // namespace

int RankAmongRecordings(Gravity gravity) {
  return static_cast<int>(std::ranges::find(kGravitiesAmongRecordings, gravity) -
                          std::begin(kGravitiesAmongRecordings));
}

Gravity GravestOf(const Digest& digest) {
  Gravity gravest = Gravity::kBackground;
  for (const DigestedFinding& finding : digest.findings)
    gravest = std::ranges::min(gravest, finding.observation.gravity, {}, RankAmongRecordings);
  return gravest;
}

std::string TextOrNothing(const ResultRow& row, std::string_view column) {
  return HasValue(row, column) ? row.Text(column) : "";
}

std::string ProgramOf(const ResultRow& row, const TraceModel& trace) {
  if (!HasValue(row, "upid")) return TextOrNothing(row, "program");
  return std::string(trace.ProgramOf(row.Number("upid")));
}

std::vector<std::string> FillHeadline(std::span<const HeadlineForm> forms,
                                      const Observation& observation, const TraceModel& trace) {
  const auto form = std::ranges::find(forms, observation.kind, &HeadlineForm::kind);
  if (form == forms.end()) return {};
  const std::string program = ProgramOf(observation.facts, trace);
  return {fmt::format(fmt::runtime(form->text), program.empty() ? "An unnamed process" : program)};
}

Digest MakeDigest(std::string name, const Report& report, Database* database,
                  HeadlinesOf headlines_of) {
  const TraceModel& trace = database->trace();
  Digest digest{.trace = std::move(name),
                .title = report.title,
                .command = report.command,
                .host = report.host,
                .started = report.started,
                .device = report.device,
                .blind_spots = report.blind_spots,
                .duration = std::max<int64_t>(database->window().end_ts - trace.start_ts, 0),
                .boot_id = std::string(trace.FindMetadata("boot_id"))};
  if (const std::optional<int64_t> offset = trace.FindMetadataNumber("wall_clock_offset_ns"))
    digest.start_date = trace.start_ts + *offset;
  for (const Observation& observation : report.observations) {
    DigestedFinding finding{.observation = {.kind = observation.kind,
                                            .gravity = observation.gravity,
                                            .sentence = observation.sentence,
                                            .facts = {.cells = observation.facts.cells},
                                            .weight = observation.weight},
                            .program = ProgramOf(observation.facts, trace),
                            .headlines = headlines_of(observation, database)};
    if (finding.headlines.empty()) {
      finding.headlines.push_back(
          fmt::format("{} has a finding of the kind {}",
                      finding.program.empty() ? "The machine" : finding.program, observation.kind));
    }
    digest.findings.push_back(std::move(finding));
  }
  return digest;
}

}  // namespace tracerd
