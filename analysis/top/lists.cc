#include "analysis/top/lists.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>

#include "analysis/history/cgroup_names.h"
#include "analysis/report/history/history_text.h"
#include "analysis/top/curve.h"
#include "analysis/top/screen.h"
#include "base/cgroup_path.h"
#include "base/dates.h"

namespace tracerd::top {
namespace {

using history::Figure;
using history::SeriesKey;
using history::Topic;

constexpr int kWidthOfSize = 8;
constexpr int kWidthOfGrowth = 10;
// For what a row opens to.
constexpr int kIndent = 4;

class ListMaker {
 public:
  ListMaker(const Scene& scene, const Choices& choices, int width)
      : scene_(scene),
        course_(scene.course),
        names_(std::make_shared<history::CgroupNames>(scene.course.series)),
        span_(choices.span),
        width_(width) {}

  List ListHolders() const {
    const int width = width_ - WidthOf(SizeHeading());
    const int of_cgroup = width >= 90 ? width / 4 : 0;
    const int of_name = (width - of_cgroup) * 11 / 20;
    const auto join = [=](std::string_view name, std::string_view what, std::string_view cgroup) {
      return FitPath(name, of_name) + Fit(" " + std::string(what), width - of_name - of_cgroup) +
             (of_cgroup == 0 ? "" : " " + FitPath(cgroup, of_cgroup - 1));
    };
    List list{SizeHeading() + join("HOLDER", "WHAT", "CGROUP")};
    for (const SeriesKey& key : course_.ListHolders()) {
      if (ListRow* const row = AddRow(key, &list)) {
        const std::string& what = history::FindReading(course_.PointsOf(key), scene_.time())->note;
        row->text += join(NameHolder(key), what, names_->NameOrPath(key.cgroup));
        row->words += " " + what;
      }
    }
    return list;
  }

  List ListPrograms() const {
    const auto join = [this](std::string_view swap, std::string_view count, std::string_view name,
                             std::string_view cgroup) {
      const std::string start =
          Fit(swap, kWidthOfSize, Align::kRight) + Fit(count, 6, Align::kRight) + "  ";
      const int width = width_ - WidthOf(SizeHeading() + start);
      return start + FitPath(name, width * 2 / 5) + " " +
             FitPath(cgroup, width - width * 2 / 5 - 1);
    };
    List list{SizeHeading() + join("SWAP", "PROCS", "PROGRAM", "CGROUP")};
    for (const SeriesKey& key : course_.List(Topic::kProgram)) {
      if (ListRow* const row = AddRow(key, &list)) {
        const int64_t count = course_.ValueAtEnd(key.With(Figure::kProcesses)).value_or(1);
        row->text += join(ShowSizeOf(key.With(Figure::kSwap)), std::to_string(count), key.name,
                          names_->NameOrPath(key.cgroup));
        row->words += " " + NameHolder(key);
      }
    }
    return list;
  }

  List ListCgroups() const {
    const auto join = [this](std::string_view working_set, std::string_view limit,
                             std::string_view stall, std::string_view name) {
      const std::string start = Fit(working_set, kWidthOfSize, Align::kRight) +
                                Fit(limit, kWidthOfSize + 1, Align::kRight) +
                                Fit(stall, 6, Align::kRight) + "  ";
      return start + FitPath(name, width_ - WidthOf(SizeHeading() + start));
    };
    List list{SizeHeading() + join("WORKING", "LIMIT", "STALL", "CGROUP")};
    for (const SeriesKey& key : course_.List(Topic::kCgroup)) {
      if (ListRow* const row = AddRow(key, &list)) {
        const std::optional<int64_t> stall = course_.ValueAtEnd(key.With(Figure::kSomeStall));
        // Those below a unit have its name too, and their paths tell them apart.
        const bool has_other_name =
            !key.name.empty() && key.cgroup.find("/" + key.name + "/") == std::string::npos;
        row->text +=
            join(ShowSizeOf(key.With(Figure::kWorkingSet)), ShowSizeOf(key.With(Figure::kLimit)),
                 stall ? fmt::format("{}%", *stall / 10) : "-",
                 has_other_name ? PreferCgroupName(key.cgroup, key.name) : key.cgroup);
      }
    }
    return list;
  }

  List ListIncidents() const {
    const auto join = [this](std::string_view time, std::string_view size, std::string_view what) {
      const std::string start = Fit(time, 15) + Fit(size, kWidthOfSize + 1, Align::kRight) + "  ";
      return start + Fit(what, width_ - WidthOf(start));
    };
    const auto show_time = [](int64_t time) { return FormatLocalTime("%b %d %T", time); };
    List list{join("TIME", "SIZE", "WHAT")};
    for (const history::Incident& incident : scene_.incidents) {
      const std::string cgroup = incident.container.empty()
                                     ? incident.cgroup.substr(incident.cgroup.rfind('/') + 1)
                                     : incident.container;
      const std::string place = incident.name.empty() || cgroup.empty() ? "" : ", in " + cgroup;
      list.rows.push_back(
          {.id = fmt::format("{} {}", incident.from_time, incident.headline),
           .text =
               join(show_time(incident.time), incident.size ? ShowBriefSize(*incident.size) : "",
                    incident.headline + place),
           .describe = [*this, &incident] { return DescribeIncident(incident); },
           .cgroup = incident.cgroup,
           .time = incident.time - 1,
           .words = fmt::format("{} {} {}", incident.kind, incident.headline, incident.text),
           .size = incident.time,
           .growth = incident.size.value_or(0)});
    }
    for (const history::Gap& gap : scene_.gaps) {
      list.rows.push_back({.id = std::to_string(gap.from_time),
                           .text = join(show_time(gap.from_time), "", DescribeCause(gap)),
                           .describe = [*this, &gap] { return Indented({DescribeGap(gap)}); },
                           .time = gap.from_time,
                           .words = "gap " + DescribeGap(gap),
                           .size = gap.from_time});
    }
    return list;
  }

 private:
  // Cached files go by other directories as they come and go, so a new name need be no growth.
  bool KnowsPast(const SeriesKey& key) const {
    return course_.times.size() > 1 &&
           (key.topic != Topic::kCache || course_.ValueAt(key, course_.start_time()));
  }

  std::string JoinSizes(std::string_view size, std::string_view growth) const {
    return Fit(size, kWidthOfSize, Align::kRight) + Fit(growth, kWidthOfGrowth, Align::kRight) +
           "  ";
  }

  std::string SizeHeading() const { return JoinSizes("SIZE", "GROWTH"); }

  std::string ShowSizeOf(const SeriesKey& key) const {
    const int64_t size = course_.ValueAtEnd(key).value_or(0);
    return size == 0 ? "-" : ShowBriefSize(size);
  }

  std::string ShowSizes(const SeriesKey& key, bool knows_past) const {
    // Less is not kept.
    constexpr int64_t kLeastShown = 256 << 10;
    const int64_t growth = course_.GrowthOf(key);
    const std::string text = !knows_past ? "-"
                             : std::abs(growth) < kLeastShown
                                 ? "0"
                                 : (growth > 0 ? "+" : "") + ShowBriefSize(growth);
    return JoinSizes(ShowSizeOf(key), text);
  }

  std::string NameHolder(const SeriesKey& key) const {
    const std::optional<int64_t> count = course_.ValueAtEnd(key.With(Figure::kProcesses));
    const std::optional<int64_t> pid = course_.ValueAtEnd(key.With(Figure::kPid));
    if (count > 1) return fmt::format("{}, {} processes", key.name, *count);
    return pid ? fmt::format("{} (pid {})", key.name, *pid) : key.name;
  }

  // With its first two columns. Null if it holds nothing at the moment.
  ListRow* AddRow(const SeriesKey& key, List* list) const {
    const int64_t size = course_.ValueAtEnd(key).value_or(0);
    if (size <= 0) return nullptr;
    return &list->rows.emplace_back(ListRow{
        .id = fmt::format("{} {} {}", NameOf(key.topic), key.name, key.cgroup),
        .text = ShowSizes(key, KnowsPast(key)),
        .describe = [*this, key] { return DescribeSize(key); },
        .cgroup = key.cgroup,
        .words = fmt::format("{} {} {}", key.name, key.cgroup, names_->FindContainer(key.cgroup)),
        .size = size,
        .growth = KnowsPast(key) ? course_.GrowthOf(key) : 0,
        .is_cache = key.topic == Topic::kCache});
  }

  std::vector<std::string> DescribeSize(const SeriesKey& key) const {
    const bool is_new = !course_.ValueAt(key, course_.start_time());
    std::vector<std::string> lines;
    std::vector<SeriesKey> parts = course_.ListParts(key);
    std::ranges::stable_sort(parts, std::greater(),
                             [&](const SeriesKey& part) { return course_.ValueAtEnd(part); });
    // A program with one part has no series for it, so its parts' past may not be known.
    const bool knows_past =
        KnowsPast(key) && (is_new || std::ranges::any_of(parts, [&](const SeriesKey& part) {
                             return course_.ValueAt(part, course_.start_time()).has_value();
                           }));
    for (const SeriesKey& part : parts) {
      if (course_.ValueAtEnd(part) > 0)
        lines.push_back(Fit(ShowSizes(part, knows_past) + "  " + part.part, width_));
    }
    const std::string& what = history::FindReading(course_.PointsOf(key), scene_.time())->note;
    std::string text = key.topic == Topic::kCgroup ? key.cgroup : NameHolder(key);
    if (lines.empty() && !what.empty()) text += ": " + what;
    if (const auto high = course_.ValueAtEnd(key.With(Figure::kHighLimit)))
      text += ", throttled above " + ShowBriefSize(*high);
    if (const auto swap = course_.ValueAtEnd(key.With(Figure::kSwap)))
      text += ", with " + ShowBriefSize(*swap) + " more in swap";
    if (key.topic != Topic::kCgroup && key.cgroup.size() > 1)
      text += ", in " + names_->NameOrPath(key.cgroup);
    std::ranges::move(Indented({text}), std::back_inserter(lines));
    const int64_t least_range = std::max(course_.ValueAtEnd(key).value_or(0) / 20, kMebibyte);
    lines.push_back(std::string(kIndent, ' ') + DrawCurve("Last " + FormatSpan(span_),
                                                          course_.PointsOf(key), scene_, span_,
                                                          least_range, width_ - kIndent));
    return lines;
  }

  std::vector<std::string> DescribeIncident(const history::Incident& incident) const {
    const std::filesystem::path trace = std::filesystem::path(scene_.directory) / incident.trace;
    if (std::error_code ignored; !std::filesystem::is_regular_file(trace, ignored))
      return Indented({incident.text});
    return Indented({incident.text, "Its trace: " + trace.string()});
  }

  std::vector<std::string> Indented(const std::vector<std::string>& paragraphs) const {
    std::vector<std::string> lines;
    for (const std::string& paragraph : paragraphs) {
      for (const std::string& line : Wrap(paragraph, width_ - kIndent))
        lines.push_back(std::string(kIndent, ' ') + line);
    }
    return lines;
  }

  const Scene& scene_;
  const history::Course& course_;
  // Shared, since each row keeps a copy of its maker.
  const std::shared_ptr<const history::CgroupNames> names_;
  const int64_t span_;
  const int width_;
};

// A build leaves enough large cached files to push all that needs its memory off the screen.
void MoveLesserCachesLast(std::vector<ListRow>* rows) {
  constexpr int kMostCachesInPlace = 3;
  std::vector<ListRow> lesser;
  std::vector<ListRow> others;
  int caches = 0;
  for (ListRow& row : *rows)
    (row.is_cache && ++caches > kMostCachesInPlace ? lesser : others).push_back(std::move(row));
  std::ranges::move(lesser, std::back_inserter(others));
  *rows = std::move(others);
}

}  // namespace

List MakeList(const Scene& scene, const Choices& choices, int width) {
  const ListMaker maker(scene, choices, width);
  List list = choices.tab == Tab::kHolders    ? maker.ListHolders()
              : choices.tab == Tab::kPrograms ? maker.ListPrograms()
              : choices.tab == Tab::kCgroups  ? maker.ListCgroups()
                                              : maker.ListIncidents();
  std::erase_if(list.rows, [&](const ListRow& row) {
    return strcasestr(row.words.c_str(), choices.filter.c_str()) == nullptr ||
           (!choices.cgroup.empty() && !IsWithinCgroup(row.cgroup, choices.cgroup));
  });
  std::ranges::stable_sort(list.rows, std::greater(), [&](const ListRow& row) {
    return std::pair(choices.sorts_by_growth() ? row.growth : 0, row.size);
  });
  MoveLesserCachesLast(&list.rows);
  return list;
}

}  // namespace tracerd::top
