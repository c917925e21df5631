// Lays the screen out.

#include <algorithm>

#include "analysis/history/cgroup_names.h"
#include "analysis/history/tiers.h"
#include "analysis/top/overview.h"
#include "analysis/top/session.h"
#include "base/dates.h"
#include "base/strings.h"

namespace tracerd::top {
namespace {

// For the mark of a row that is open or has the cursor.
constexpr int kWidthOfMark = 2;

constexpr std::string_view kHelp = R"(Lists
  1 2 3 4, Tab   holders, programs, cgroups, incidents
  Up Down        move. So do PgUp, PgDn, Home and End
  Enter          open a row to show its parts, or close it
  s              sort by size or by growth; incidents by time or by size
  /              filter
  z              show only what is in this row's cgroup, and back.
                 On an incident, also go to the moment before it
  Esc            drop the filter and the cgroup, and close all rows
Time
  Space          pause, or go back to the present
  t T            one step ahead, or back
  j J            jump ahead, or back: by 10m, or to 09:30, yesterday, 2h ago
  + -            look further back, or less far, for curves and growth
Other
  w              write the page for the window in view
  q              quit
The bar has a for anon (heaps), s for shmem (tmpfs and shared memory),
k for the kernel, c for caches, and a dot for what is free.)";

Screen DrawHelp(ScreenSize size) {
  Screen screen;
  for (const std::string_view line : Split(kHelp, "\n")) {
    const bool is_heading = line.find(' ') == std::string_view::npos;
    screen.push_back({{Fit(line, size.columns), is_heading ? Style::kBold : Style::kPlain}});
  }
  screen.resize(std::max(size.rows - 1, 0));
  screen.push_back({{Fit("Any key goes back.", size.columns), Style::kReverse}});
  return screen;
}

Line DrawHeading(const List& list) {
  return {{std::string(kWidthOfMark, ' ') + list.heading, Style::kBold}};
}

std::string DescribeOrder(const Choices& choices, const history::Course& course) {
  if (choices.tab == Tab::kIncidents) return choices.sorts_by_growth() ? "by size" : "by time";
  const int64_t reach = course.end_time() - course.start_time();
  if (reach == 0) return "by size";
  // The first step is a little after the span's start.
  const bool fills_span = reach + course.step >= choices.span;
  const std::string growth = "growth in " + FormatSpan(fills_span ? choices.span : reach);
  return (choices.sorts_by_growth() ? "by " : "by size; ") + growth;
}

}  // namespace

Screen Session::Draw(ScreenSize size, int64_t now) {
  constexpr int kRowsForEachLineOfIncident = 8;
  size_ = size;
  if (shows_help_) return DrawHelp(size);
  const bool shows_incidents = choices_.tab == Tab::kIncidents;
  Screen screen = DrawTop(size.columns, DescribeState(now),
                          shows_incidents ? 0 : size.rows / kRowsForEachLineOfIncident);
  const List list = MakeList(timeline_->scene(), choices_, size.columns - kWidthOfMark);
  screen.push_back(DrawTabs(size.columns));
  screen.push_back(DrawHeading(list));
  const Screen last_lines = DrawLastLines(size.columns);
  const int rows_above = std::max(size.rows - static_cast<int>(last_lines.size()), 0);
  list_height_ = std::max(rows_above - static_cast<int>(screen.size()), 1);
  std::ranges::move(DrawRows(list, list_height_), std::back_inserter(screen));
  screen.resize(rows_above);
  screen.insert(screen.end(), last_lines.begin(), last_lines.end());
  return screen;
}

Screen Session::DrawOnce(int width, int64_t now) const {
  constexpr size_t kMostRows = 15;
  Screen screen = DrawTop(width, FormatSpan(now - timeline_->scene().time()) + " ago", SIZE_MAX);
  const List list = MakeList(timeline_->scene(), choices_, width - kWidthOfMark);
  screen.insert(screen.end(), {{}, DrawHeading(list)});
  for (const ListRow& row : std::span(list.rows).first(std::min(list.rows.size(), kMostRows)))
    screen.push_back({{std::string(kWidthOfMark, ' ') + row.text}});
  if (list.rows.size() > kMostRows) {
    const std::string rest = FormatCount(list.rows.size() - kMostRows, "more row");
    screen.push_back({{Fit(fmt::format("  ({}: run it in a terminal)", rest), width)}});
  }
  return screen;
}

std::string Session::DescribeState(int64_t now) const {
  const int64_t age = now - timeline_->scene().time();
  if (timeline_->follows_present())
    return is_live_ && age <= history::kLongestPause ? "live"
                                                     : "the latest, " + FormatSpan(age) + " ago";
  return age < 0 ? "paused" : "paused, " + FormatSpan(age) + " ago";
}

Screen Session::DrawTop(int width, std::string_view state, size_t lines_of_incident) const {
  const Scene& scene = timeline_->scene();
  Screen screen = DrawOverview(scene, choices_.span, state, width);
  for (const std::string& line : Wrap(timeline_->ExplainDistance(), width))
    screen.push_back({{line, Style::kAlarm}});
  if (lines_of_incident != 0)
    std::ranges::move(DrawNearestIncident(scene, choices_.span, width, lines_of_incident),
                      std::back_inserter(screen));
  return screen;
}

Line Session::DrawTabs(int width) const {
  Line line;
  for (size_t tab = 0; tab < std::size(kTabNames); ++tab) {
    const bool is_shown = static_cast<Tab>(tab) == choices_.tab;
    line.push_back({fmt::format(" {} {} ", tab + 1, kTabNames[tab]),
                    is_shown ? Style::kReverse : Style::kPlain});
    width -= WidthOf(line.back().text);
  }
  line.push_back({Fit(DescribeOrder(choices_, timeline_->scene().course), width, Align::kRight)});
  return line;
}

Screen Session::DrawRows(const List& list, int height) {
  if (list.rows.empty()) return {{{"  None."}}};
  const auto picked = std::ranges::find(list.rows, picked_id_, &ListRow::id);
  cursor_ = static_cast<int>(picked != list.rows.end()
                                 ? picked - list.rows.begin()
                                 : std::min<int64_t>(cursor_, std::ssize(list.rows) - 1));
  Screen lines;
  int cursors_line = 0;
  int cursors_end = 0;
  for (int place = 0; place < std::ssize(list.rows); ++place) {
    const ListRow& row = list.rows[place];
    const bool has_cursor = place == cursor_;
    if (has_cursor) cursors_line = static_cast<int>(lines.size());
    lines.push_back(
        {{(has_cursor ? "> " : "  ") + row.text, has_cursor ? Style::kReverse : Style::kPlain}});
    if (choices_.open_rows.contains(row.id)) {
      for (const std::string& detail : row.describe()) lines.push_back({{"  " + detail}});
    }
    if (has_cursor) cursors_end = static_cast<int>(lines.size());
  }
  const int count = static_cast<int>(lines.size());
  first_line_ = std::min(
      {std::max(first_line_, cursors_end - height), cursors_line, std::max(count - height, 0)});
  return {lines.begin() + first_line_, lines.begin() + std::min(first_line_ + height, count)};
}

Screen Session::DrawLastLines(int width) const {
  Screen lines;
  for (const std::string& line : Wrap(message_, width))
    lines.push_back({{Fit(line, width), Style::kReverse}});
  if (!lines.empty()) return lines;
  std::string text =
      "? keys  Enter open  s sort  / filter  Space pause  t T step  j J jump  q quit";
  if (!choices_.filter.empty() || !choices_.cgroup.empty()) {
    text = "Esc shows all. Only";
    if (!choices_.filter.empty()) text += " with \"" + choices_.filter + "\"";
    if (!choices_.cgroup.empty())
      text += " in " +
              history::CgroupNames(timeline_->scene().course.series).NameOrPath(choices_.cgroup);
  }
  if (prompt_ == Prompt::kFilter) text = "Filter: " + typed_ + "_";
  if (prompt_ == Prompt::kJumpAhead)
    text = "Jump ahead by (10m), or to (09:30, 2h ago): " + typed_ + "_";
  if (prompt_ == Prompt::kJumpBack)
    text = "Jump back by (10m), or to (09:30, 2h ago): " + typed_ + "_";
  return {{{Fit(text, width), Style::kReverse}}};
}

}  // namespace tracerd::top
