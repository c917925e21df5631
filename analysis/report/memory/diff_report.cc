#include "analysis/report/memory/diff_report.h"

#include <fmt/format.h>

#include <cstdlib>
#include <span>

#include "analysis/memory/thresholds.h"
#include "analysis/report/memory/diff.h"
#include "analysis/report/row_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kMostTold = 3;

bool IsTotal(const ResultRow& change) { return change.Text("process") == kTotalRow; }

void Tell(Gravity gravity, std::string_view sentence, Report* report) {
  report->observations.push_back({.gravity = gravity, .sentence = Printable(sentence)});
}

void TellVerdict(const Verdict& verdict, Report* report) {
  for (const std::string& failure : verdict.failures)
    Tell(Gravity::kSerious, fmt::format("Failed: {}.", failure), report);
  if (const std::string pass = DescribePass(verdict); !pass.empty())
    Tell(Gravity::kAnswer, pass, report);
  for (const std::string& warning : verdict.warnings)
    report->blind_spots.push_back(Printable(fmt::format("Note that {}.", warning)));
}

std::string DescribePeaks(const ResultRow& change) {
  const std::string name = IsTotal(change) ? "The total" : change.Text("process");
  const std::string after = ShowExactSize(change.Number("peak_after_bytes"));
  const int64_t rise = change.Number("peak_change_bytes");
  if (rise == 0) return fmt::format("{} peaked at {}, as before.", name, after);
  return fmt::format("{} peaked at {}, which is {} {} than before.", name, after,
                     ShowExactSize(std::abs(rise)), rise > 0 ? "more" : "less");
}

std::string DescribeStack(const ResultRow& stack) {
  return fmt::format("In {}, {}{} holds {} more than before, as estimated from samples.",
                     stack.Text("process"), stack.Text("code"),
                     stack.IsNull("caller") ? "" : ", called by " + stack.Text("caller") + ",",
                     ShowExactSize(stack.Number("change_bytes")));
}

Histogram ChartPeaks(const ResultRow& change) {
  const auto bar = [&](const char* label, const char* column) {
    return Histogram::Bar{label, change.Number(column), ShowExactSize(change.Number(column))};
  };
  return {Printable("The peak of " + (IsTotal(change) ? "the total" : change.Text("process"))),
          {bar("before", "peak_before_bytes"), bar("after", "peak_after_bytes")}};
}

void AddPrograms(const std::vector<ResultRow>& changes, Report* report) {
  if (changes.empty()) return Tell(Gravity::kAnswer, "No process's memory differs.", report);
  Section section = {
      .id = "programs",
      .title = "Programs, the largest rise first",
      .explanation =
          "A peak is of all of a program's processes at once, with each page counted once. "
          "Programs peak at different times, so their changes need not add up to the total's. "
          "Those that have hardly changed are left out.",
      .result = {.rows = changes}};
  Tell(Gravity::kAnswer, DescribePeaks(changes.back()), report);
  section.histograms.push_back(ChartPeaks(changes.back()));
  for (const ResultRow& change : std::span(changes).first(std::min(changes.size(), kMostTold))) {
    if (IsTotal(change) || change.Number("peak_change_bytes") < kMebibyte) continue;
    Tell(Gravity::kNotice, DescribePeaks(change), report);
    section.histograms.push_back(ChartPeaks(change));
  }
  report->sections.push_back(std::move(section));
}

// A whole stack is too long for a cell, so its functions become the row's details.
ResultRow WithStackAsDetails(ResultRow row) {
  const std::string stack = row.Text("stack");
  std::erase_if(row.cells, [](const auto& cell) { return cell.first == "stack"; });
  for (const std::string_view function : Split(stack, ";"))
    row.details.push_back({.cells = {row.cells.front(), {"function", std::string(function)}}});
  return row;
}

void AddStacks(const std::vector<ResultRow>& stacks, Report* report) {
  constexpr size_t kMostListed = 200;
  if (stacks.empty()) return;
  Section section = {.id = "stacks",
                     .title = "Stacks, the largest rise first",
                     .explanation =
                         "Sizes are estimated from samples, and each change is more than sampling "
                         "explains. Open a row to see its stack, from the outermost caller."};
  if (stacks.size() > kMostListed)
    section.explanation +=
        fmt::format(" These are {} of {} stacks.", kMostListed, FormatCount(stacks.size()));
  for (const ResultRow& stack : std::span(stacks).first(std::min(stacks.size(), kMostListed))) {
    if (section.result.rows.size() < kMostTold && stack.Number("change_bytes") >= kMebibyte)
      Tell(Gravity::kNotice, DescribeStack(stack), report);
    section.result.rows.push_back(WithStackAsDetails(stack));
  }
  report->sections.push_back(std::move(section));
}

}  // namespace

Report BuildDiffReport(const std::vector<ResultRow>& changes, const std::vector<ResultRow>& stacks,
                       const Verdict& verdict) {
  Report report = {.title = "Memory before and after", .command = "diff"};
  TellVerdict(verdict, &report);
  AddPrograms(changes, &report);
  AddStacks(stacks, &report);
  report.observations.front().parts = {kBeforePart, kAfterPart};
  return report;
}

}  // namespace tracerd
