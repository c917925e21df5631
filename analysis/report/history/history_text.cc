#include "analysis/report/history/history_text.h"

#include <algorithm>

#include "analysis/report/history/incident_json.h"
#include "analysis/report/row_text.h"
#include "analysis/sql/memory_names.h"
#include "base/dates.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

std::string DescribePace(const Rise& rise) {
  const auto [unit, name] = rise.duration < kHour      ? std::pair(kMinute, "a minute")
                            : rise.duration < 2 * kDay ? std::pair(kHour, "an hour")
                                                       : std::pair(kDay, "a day");
  const double units = static_cast<double>(rise.duration) / static_cast<double>(unit);
  return fmt::format("{} {}", ShowSize(std::llround(static_cast<double>(rise.size()) / units)),
                     name);
}

std::string NameHolder(const SeriesKey& holder) {
  const auto* const category = std::ranges::find(kCategoryNames, holder.name);
  if (holder.topic != Topic::kCategory || category == kCategoryNames.end()) return holder.name;
  return fmt::format("The machine's total of {}",
                     CategoryInWords(kCategories[category - kCategoryNames.begin()]));
}

std::string DescribeCauses(const Leak& leak) {
  if (leak.holder.topic != Topic::kCategory) return "";
  if (leak.causes.empty()) return " `tracerq now` may name what holds it.";
  std::vector<std::string> causes;
  causes.reserve(leak.causes.size());
  for (const auto& [growth, name] : leak.causes)
    causes.push_back(fmt::format("{} by {}", name, ShowSize(growth)));
  return fmt::format(" When last measured, these had grown most: {}.", Join(causes, ", "));
}

std::string DescribeOutlook(const Leak& leak) {
  if (!leak.room) return "";
  const double rises = static_cast<double>(leak.room->size) / static_cast<double>(leak.rise.size());
  const double time_left = rises * static_cast<double>(leak.rise.duration);
  if (time_left > 366 * kDay) return "";
  const std::string end = leak.room->cgroup.empty()
                              ? "the machine is full"
                              : fmt::format("{} is at its limit", leak.room->cgroup);
  return fmt::format(" At that pace, {} in {}.", end, FormatSpan(std::llround(time_left)));
}

}  // namespace

Incident DescribeLeak(const Leak& leak) {
  const SeriesKey& holder = leak.holder;
  const Rise& rise = leak.rise;
  const std::string name = NameHolder(holder);
  const std::string note = leak.note.empty() ? "" : " (" + leak.note + ")";
  const bool has_cgroup = !holder.cgroup.empty() && holder.cgroup != "/";
  const std::string& place = leak.container.empty() ? holder.cgroup : leak.container;
  const std::string text = fmt::format(
      "{}{}{} looks like a leak: the memory that it never gave back rose from {} to {} in the "
      "{} until {}, which is {}.{}{}",
      name, note, has_cgroup ? ", in " + place + "," : "", ShowSize(rise.from), ShowSize(rise.to),
      FormatSpan(rise.duration), FormatDate(leak.time), DescribePace(rise), DescribeCauses(leak),
      DescribeOutlook(leak));
  ResultRow facts{.cells = {{"from_bytes", rise.from},
                            {"to_bytes", rise.to},
                            {"over_dur", rise.duration},
                            {"leak_per_minute_bytes", leak.BytesIn(kMinute)},
                            {"what", leak.note}}};
  if (!leak.container.empty()) facts.cells.emplace_back("container", leak.container);
  return {.kind = std::string(kLeakKind),
          .from_time = leak.time - rise.duration,
          .time = leak.time,
          .headline = name + " leaks",
          .name = holder.name,
          .cgroup = holder.cgroup,
          .size = rise.size(),
          .text = text,
          .facts = FormatFactsJson(facts),
          .container = leak.container};
}

std::string DescribeCause(const Gap& gap) {
  std::string clock = gap.clock_step == 0 ? "The clock was set"
                                          : fmt::format("The clock was set {} {}",
                                                        FormatSpan(std::abs(gap.clock_step)),
                                                        gap.clock_step > 0 ? "ahead" : "back");
  const std::string also_clock = gap.clock_step == 0 ? "" : ". " + clock;
  switch (gap.cause) {
    case Gap::Cause::kWatchStopped:
      return "The watch or its recorder was stopped" + also_clock;
    case Gap::Cause::kWatchDied:
      return "The watch was killed" + also_clock;
    case Gap::Cause::kReboot:
      return "The machine was rebooted";
    case Gap::Cause::kReset:
      return "The machine was rebooted before the watch had been shut down, as after a crash or a "
             "power cut";
    case Gap::Cause::kClockStep:
      return clock;
    case Gap::Cause::kStall:
      return "The machine slept, or the recording stood still" + also_clock;
    case Gap::Cause::kWriteFailure:
      return "The history could not be written" + also_clock;
  }
  return "";
}

std::string DescribeGap(const Gap& gap) {
  if (gap.cause == Gap::Cause::kClockStep && gap.clock_step <= 0)
    return fmt::format("{}, at {}. Of a time that came twice, the history shows the second.",
                       DescribeCause(gap), FormatDate(gap.time));
  return fmt::format("{}. Nothing is known from {} to {} ({}).", DescribeCause(gap),
                     FormatDate(gap.from_time), FormatDate(gap.time),
                     FormatSpan(gap.time - gap.from_time));
}

Status AddPresentLeaks(const HistoryReader& reader, int64_t time,
                       std::vector<Incident>* incidents) {
  ASSIGN_OR_RETURN(const std::vector<Leak> leaks, FindLeaks(reader, time, kLeakHorizons));
  for (const Leak& leak : leaks) {
    Incident present = DescribeLeak(leak);
    std::erase_if(*incidents, [&](const Incident& told) {
      return told.headline == present.headline && told.cgroup == present.cgroup &&
             told.time >= present.from_time;
    });
    incidents->push_back(std::move(present));
  }
  std::ranges::stable_sort(*incidents, {}, &Incident::time);
  return {};
}

}  // namespace tracerd::history
