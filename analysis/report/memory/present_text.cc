#include "analysis/report/memory/present_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kMostKinds = 9;
constexpr size_t kKindsInALine = 3;
constexpr size_t kMostHolders = 10;
constexpr size_t kLongestName = 48;

std::span<const ResultRow> RowsOf(const Report& report, std::string_view id) {
  const auto section = std::ranges::find(report.sections, id, &Section::id);
  if (section == report.sections.end()) return {};
  return section->result.rows;
}

// Later lines are indented as far as `first` is long.
std::string Wrap(std::string_view first, std::string_view sentence) {
  std::string text;
  std::string line(first);
  for (const std::string_view word : Split(sentence, " ")) {
    const bool has_words = line.size() > first.size();
    if (has_words && line.size() + word.size() >= kWidth) {
      text += std::exchange(line, std::string(first.size(), ' ')) + "\n";
    } else if (has_words) {
      line += ' ';
    }
    line += word;
  }
  return text + line + "\n";
}

// The end of a path says most.
std::string Shorten(const std::string& name) {
  constexpr size_t kKeptAtStart = 16;
  constexpr std::string_view kGap = "...";
  if (name.size() <= kLongestName) return name;
  const auto start_of_character = [&](size_t at) {
    while ((name[at] & 0xc0) == 0x80) ++at;
    return at;
  };
  const size_t kept_at_end = kLongestName - kKeptAtStart - kGap.size();
  return name.substr(0, start_of_character(kKeptAtStart)).append(kGap) +
         name.substr(start_of_character(name.size() - kept_at_end));
}

// The largest, and the last, which is free memory.
std::string FormatKinds(std::span<const ResultRow> rows) {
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
  std::vector<std::string> lines((kinds.size() + kKindsInALine - 1) / kKindsInALine);
  for (size_t i = 0; i < kinds.size(); ++i)
    lines[i % lines.size()] +=
        fmt::format("  {:>10} {:<18}", FormatBytes(kinds[i].second), kinds[i].first);
  std::string text;
  for (const std::string& line : lines)
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return text;
}

std::string FormatHolders(std::span<const ResultRow> rows) {
  rows = rows.first(std::min(rows.size(), kMostHolders));
  size_t width = 0;
  bool has_one_cgroup = true;
  for (const ResultRow& row : rows) {
    width = std::max(width, Shorten(Printable(row.Text("holder"))).size());
    has_one_cgroup &= row.Text("cgroup") == rows.front().Text("cgroup");
  }
  std::string text;
  for (const ResultRow& row : rows) {
    const std::string size =
        (row.Number("is_estimate") != 0 ? "~" : "") + FormatBytes(row.Number("size_bytes"));
    const bool is_nameless = row.Text("holder").starts_with("other ");
    const bool needs_cgroup = !has_one_cgroup && (row.Number("is_droppable") == 0 || is_nameless);
    const std::string path = needs_cgroup ? Printable(row.Text("cgroup")) : "";
    const std::string cgroup = path.substr(path.rfind('/') + 1);
    text += fmt::format("  {:<{}} {:>11}  {}{}\n", Shorten(Printable(row.Text("holder"))), width,
                        size, Printable(row.Text("what")),
                        cgroup.empty() ? "" : "  [" + Shorten(cgroup) + "]");
  }
  return text.empty() ? "  None.\n" : text;
}

}  // namespace

std::string FormatPresentReport(const Report& report) {
  std::string answers;
  std::string findings;
  for (const Observation& observation : report.observations) {
    const bool is_answer = observation.gravity == Gravity::kAnswer;
    (is_answer ? answers : findings) += Wrap(is_answer ? "" : "  - ", observation.sentence);
  }
  std::string text = fmt::format("{}: {}\n{}\n{}\n", report.title, report.subject, answers,
                                 FormatKinds(RowsOf(report, "kinds")));
  text += report.focus.empty() ? "Largest holders\n"
                               : fmt::format("Largest holders. {}\n", report.focus);
  text += FormatHolders(RowsOf(report, "holders"));
  if (!findings.empty()) text += "\nFindings\n" + findings;
  if (!report.blind_spots.empty()) text += "\n" + Join(report.blind_spots, " ") + "\n";
  return text;
}

}  // namespace tracerd
