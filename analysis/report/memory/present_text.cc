#include "analysis/report/memory/present_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "analysis/report/report_text.h"
#include "analysis/text/text_table.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kMostKinds = 9;
constexpr size_t kMostHolders = 10;

std::span<const ResultRow> RowsOf(const Report& report, std::string_view id) {
  const auto section = std::ranges::find(report.sections, id, &Section::id);
  if (section == report.sections.end()) return {};
  return section->result.rows;
}

// The end of a path says most.
std::string ShortenName(std::string_view name, int width) {
  constexpr int kNarrowestName = 12;
  constexpr int kWidestName = 48;
  constexpr int kRoomForTheRest = 40;
  const int room =
      std::clamp(std::min(width * 2 / 5, width - kRoomForTheRest), kNarrowestName, kWidestName);
  return Shorten(Printable(name), room, room * 3 / 5);
}

// The largest, and the last, which is free memory.
std::string FormatKinds(std::span<const ResultRow> rows, int width) {
  constexpr int kWidthOfKind = 31;
  const size_t in_a_line = std::clamp(width / kWidthOfKind, 1, 3);
  std::vector<std::pair<std::string, int64_t>> kinds;
  for (const ResultRow& row : rows) {
    const bool is_small = kinds.size() >= kMostKinds - 1 && &row != &rows.back();
    if (is_small) {
      kinds.back() = {"other kinds", kinds.back().second + row.Number("size_bytes")};
    } else {
      kinds.emplace_back(row.Text("category"), row.Number("size_bytes"));
    }
  }
  // Down the columns.
  std::vector<std::string> lines((kinds.size() + in_a_line - 1) / in_a_line);
  for (size_t i = 0; i < kinds.size(); ++i)
    lines[i % lines.size()] +=
        fmt::format("  {:>10} {:<18}", FormatBytes(kinds[i].second), kinds[i].first);
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return text;
}

std::string FormatHolders(std::span<const ResultRow> all, int width) {
  if (all.empty()) return "  None.\n";
  const std::span<const ResultRow> rows = all.first(std::min(all.size(), kMostHolders));
  const bool has_one_cgroup = std::ranges::all_of(rows, [&](const ResultRow& row) {
    return row.Text("cgroup") == rows.front().Text("cgroup");
  });
  TextColumn names;
  TextColumn sizes{.has_numbers = true};
  TextColumn explanations;
  for (const ResultRow& row : rows) {
    const bool is_nameless = row.Text("holder").starts_with("other ");
    const bool needs_cgroup = !has_one_cgroup && (row.Number("is_droppable") == 0 || is_nameless);
    const std::string path = needs_cgroup ? row.Text("cgroup") : "";
    const std::string cgroup = path.substr(path.rfind('/') + 1);
    names.cells.push_back(ShortenName(row.Text("holder"), width));
    sizes.cells.push_back((row.Number("is_estimate") != 0 ? "~" : "") +
                          FormatBytes(row.Number("size_bytes")));
    explanations.cells.push_back(Printable(row.Text("what")) +
                                 (cgroup.empty() ? "" : " [" + ShortenName(cgroup, width) + "]"));
  }
  const size_t rest = all.size() - rows.size();
  return FormatTable({{names, sizes, explanations}}, width) +
         (rest == 0 ? "" : FormatOmission(FormatCount(rest, "more row"), width));
}

}  // namespace

std::string FormatPresentReport(const Report& report, TextLayout layout) {
  if (layout.shows_all) return FormatReport(report, layout);
  const int width = layout.width;
  std::string text = FormatParagraph("", report.title + ": " + report.subject, width);
  std::string findings;
  for (const Observation& observation : report.observations) {
    if (observation.gravity == Gravity::kAnswer) {
      text += FormatParagraph("", observation.sentence, width);
    } else {
      findings += FormatParagraph("  - ", observation.sentence, width);
    }
  }
  text += "\n" + FormatKinds(RowsOf(report, "kinds"), width) + "\n";
  text += FormatParagraph(
      "", report.focus.empty() ? "Largest holders" : "Largest holders. " + report.focus, width);
  text += FormatHolders(RowsOf(report, "holders"), width);
  if (!findings.empty()) text += "\nFindings\n" + findings;
  if (!report.blind_spots.empty())
    text += "\n" + FormatParagraph("", Join(report.blind_spots, " "), width);
  return text;
}

}  // namespace tracerd
