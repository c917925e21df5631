// Makes a small schedule, and reports on it. Times are in milliseconds.

#ifndef TRACERD_ANALYSIS_REPORT_STALLS_SCHEDULE_FIXTURE_H_
#define TRACERD_ANALYSIS_REPORT_STALLS_SCHEDULE_FIXTURE_H_

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "analysis/report/stalls/stall_report.h"
#include "test/queryable_trace.h"

namespace tracerd {

inline constexpr int kNobody = 0;
inline constexpr int kApp = 10;
inline constexpr int kMake = 20;
inline constexpr int kServer = 30;

enum TaskState { kPreempted = 0, kAsleep = 1, kBlocked = 2, kStopped = 4 };

class StallsTest : public testing::Test {
 protected:
  // An event of whoever is on that CPU.
  void At(double ms, const std::string& payload, int cpu = 0) {
    text_ += TextEvent(std::llround((1000 + ms) * 1e6), on_cpu_[cpu], payload, cpu);
  }
  void Switch(double ms, TaskState state, int next, int cpu = 0) {
    At(ms,
       fmt::format("sched_switch {{ prev_pid: {} prev_state: {} next_pid: {} }}", on_cpu_[cpu],
                   static_cast<int>(state), next),
       cpu);
    on_cpu_[cpu] = next;
  }
  void Wake(double ms, int tid, int cpu = 0) {
    At(ms, fmt::format("sched_waking {{ pid: {} }}", tid), cpu);
  }
  void Generic(double ms, const std::string& name, const std::map<std::string, int64_t>& numbers,
               const std::map<std::string, std::string>& texts = {}, int cpu = 0) {
    std::string fields;
    for (const auto& [field, value] : texts)
      fields += fmt::format("field {{ name: '{}' str_value: '{}' }}", field, value);
    for (const auto& [field, value] : numbers)
      fields += fmt::format("field {{ name: '{}' int_value: {} }}", field, value);
    At(ms, fmt::format("generic {{ event_name: '{}' {} }}", name, fields), cpu);
  }
  // The app sleeps from `ms` for 200, with CPU 0 idle, and the server wakes it from CPU 1.
  void SleepUntilServerWakes(double ms, TaskState state = kAsleep) {
    Switch(ms, state, kNobody);
    Wake(ms + 200, kApp, 1);
    Switch(ms + 200, kPreempted, kApp);
  }
  void Start() {
    Switch(0, kPreempted, kApp);
    Switch(0, kPreempted, kServer, 1);
  }

  std::string Times(int tid = kApp) const {
    return QueryableTrace::FromText(text_).Rows(fmt::format(
        "select kind, dur / 1000000 from thread_time join thread using (utid) where tid = {}",
        tid));
  }
  QueryableTrace Load(const WindowRequest& window = {}) const {
    return QueryableTrace::FromText(text_, window);
  }
  std::vector<std::string> Findings(const WindowRequest& window = {}) const {
    const Report report = Load(window).ReportBy(BuildStallReport);
    std::vector<std::string> sentences;
    sentences.reserve(report.observations.size());
    for (const Observation& finding : report.observations) sentences.push_back(finding.sentence);
    return sentences;
  }

  std::string text_ = TextRelease("6.1.0") + TextProcess(kApp, "app") + TextProcess(kMake, "make") +
                      TextProcess(kServer, "server");
  std::map<int, int> on_cpu_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_STALLS_SCHEDULE_FIXTURE_H_
