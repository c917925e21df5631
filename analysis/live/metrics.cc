#include "analysis/live/metrics.h"

#include <algorithm>

#include "analysis/history/cgroup_names.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using history::Figure;
using history::SeriesKey;
using history::Topic;

// Values by their labels, so that no series comes twice.
using Samples = std::map<std::string, double>;

std::string FormatLabels(
    std::initializer_list<std::pair<std::string_view, std::string_view>> labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    if (value.empty()) continue;
    text += fmt::format("{}{}=\"", text.empty() ? "{" : ",", name);
    for (const char letter : Printable(value)) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter;
    }
    text += '"';
  }
  return text.empty() ? "" : text + "}";
}

std::string FormatMetric(std::string_view name, std::string_view help, const Samples& samples) {
  if (samples.empty()) return "";
  std::string text = fmt::format("# HELP tracerd_{0} {1}\n# TYPE tracerd_{0} {2}\n", name, help,
                                 name.ends_with("_total") ? "counter" : "gauge");
  for (const auto& [labels, value] : samples)
    text += fmt::format("tracerd_{}{} {}\n", name, labels, value);
  return text;
}

double InSeconds(int64_t time) { return static_cast<double>(time) / kSecond; }

// A metric that is one figure of one topic.
struct PlainMetric {
  Topic topic;
  Figure figure;
  std::string_view name;
  std::string_view help;
};

constexpr PlainMetric kPlainMetrics[] = {
    {Topic::kMachine, Figure::kSize, "machine_memory_bytes", "All of the machine's memory."},
    {Topic::kMachine, Figure::kAvailable, "available_bytes", "What can be had without swapping."},
    {Topic::kMachine, Figure::kSwap, "swapped_bytes", "What is in swap."},
    {Topic::kMachine, Figure::kSomeStall, "some_stalled_ratio",
     "The share of the last step in which some tasks waited for memory."},
    {Topic::kMachine, Figure::kFullStall, "all_stalled_ratio",
     "The share of the last step in which all tasks waited for memory."},
    {Topic::kCategory, Figure::kSize, "ledger_bytes", "Memory by kind. Each byte is of one."},
    {Topic::kCgroup, Figure::kSize, "cgroup_usage_bytes", "All that is charged to the cgroup."},
    {Topic::kCgroup, Figure::kWorkingSet, "cgroup_working_set_bytes",
     "The cgroup's usage, less its inactive cached files."},
    {Topic::kCgroup, Figure::kLimit, "cgroup_limit_bytes",
     "The cgroup's own limit, if it has one."},
    {Topic::kCgroup, Figure::kSomeStall, "cgroup_stalled_ratio",
     "The share of the last step in which some of the cgroup's tasks waited for memory."},
    {Topic::kMachine, Figure::kLostEvents, "lost_events_total", "Events that the recorder lost."},
    {Topic::kMachine, Figure::kLostStretches, "lost_stretches_total",
     "Stretches of unknown length that the recorder lost."},
};

Samples Collect(const PlainMetric& metric, const history::Readings& readings) {
  const double unit = metric.name.ends_with("_ratio") ? 1000 : 1;
  Samples samples;
  for (const auto& [key, reading] : readings) {
    if (key.topic != metric.topic || key.figure != metric.figure) continue;
    const std::string labels =
        key.topic == Topic::kCategory
            ? FormatLabels({{"category", key.name}})
            : FormatLabels({{"cgroup", key.cgroup}, {"container", key.name}});
    samples[labels] = static_cast<double>(reading.value) / unit;
  }
  return samples;
}

// The largest, of each topic's own, so that caches do not push out the rest.
Samples KeepLargest(std::vector<std::pair<double, SeriesKey>> holders,
                    const history::CgroupNames& names) {
  std::ranges::sort(holders, std::greater());
  Samples samples;
  std::map<Topic, size_t> counts;
  for (const auto& [value, key] : holders) {
    if (counts[key.topic]++ >= Metrics::kMostHolders) continue;
    samples[FormatLabels({{"holder", key.name},
                          {"kind", NameOf(key.topic)},
                          {"cgroup", key.cgroup},
                          {"container", names.FindContainer(key.cgroup)}})] += value;
  }
  return samples;
}

std::string FormatHolders(const history::Readings& readings,
                          const std::vector<history::Leak>& leaks) {
  std::vector<std::pair<double, SeriesKey>> sizes;
  for (const auto& [key, reading] : readings) {
    if (IsHolder(key.topic) && key.figure == Figure::kSize) sizes.emplace_back(reading.value, key);
  }
  std::vector<std::pair<double, SeriesKey>> rates;
  rates.reserve(leaks.size());
  for (const history::Leak& leak : leaks)
    rates.emplace_back(static_cast<double>(leak.BytesIn(kHour)) / InSeconds(kHour), leak.holder);
  const history::CgroupNames names(readings);
  return FormatMetric("holder_bytes", "What the largest holders hold.", KeepLargest(sizes, names)) +
         FormatMetric("leak_bytes_per_second", "How fast a holder grows that looks like a leak.",
                      KeepLargest(rates, names));
}

}  // namespace

void Metrics::SetPresent(history::Moment moment, std::vector<history::Leak> leaks) {
  moment_ = std::move(moment);
  leaks_ = std::move(leaks);
}

void Metrics::DropSizesBefore(int64_t time) {
  if (moment_.time < time) SetPresent({.time = moment_.time}, {});
}

void Metrics::CountKill(const history::Victim& victim) {
  ++kills_by_cause_[victim.cause];
  Kills& kills = kills_by_program_[FormatLabels({{"program", victim.program},
                                                 {"cgroup", victim.cgroup},
                                                 {"container", victim.container},
                                                 {"cause", victim.cause}})];
  kills = {kills.count + 1, victim.time};
  if (kills_by_program_.size() <= kMostKilledPrograms) return;
  kills_by_program_.erase(std::ranges::min_element(
      kills_by_program_, {}, [](const auto& entry) { return entry.second.last_time; }));
}

std::string Metrics::Format() const {
  std::string text;
  for (const PlainMetric& metric : kPlainMetrics)
    text += FormatMetric(metric.name, metric.help, Collect(metric, moment_.readings));
  text += FormatHolders(moment_.readings, leaks_);

  // A counter that appears with its first kill shows no increase, so these all start at zero.
  Samples by_cause;
  for (const std::string_view cause : history::kKillCauses) {
    const auto found = kills_by_cause_.find(cause);
    by_cause[FormatLabels({{"cause", cause}})] =
        found == kills_by_cause_.end() ? 0 : static_cast<double>(found->second);
  }
  Samples by_program;
  Samples last_times;
  for (const auto& [labels, kills] : kills_by_program_) {
    by_program[labels] = static_cast<double>(kills.count);
    last_times[labels] = InSeconds(kills.last_time);
  }
  return text + FormatMetric("kills_total", "Processes that were killed for memory.", by_cause) +
         FormatMetric("program_kills_total", "The same, for the programs that were killed last.",
                      by_program) +
         FormatMetric("program_last_kill_timestamp_seconds", "When the program was last killed.",
                      last_times) +
         FormatMetric("history_failures_total", "Failures to write the history.",
                      {{"", static_cast<double>(failures_)}}) +
         FormatMetric("moment_timestamp_seconds", "The moment that the sizes are of.",
                      moment_.time == 0 ? Samples() : Samples{{"", InSeconds(moment_.time)}});
}

}  // namespace tracerd
