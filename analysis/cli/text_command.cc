// The events in the kernel's text form.

#include <algorithm>
#include <future>
#include <map>
#include <thread>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"
#include "analysis/model/event_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr uint32_t kEventsPerBatch = 8192;

// By layout and reason.
using InexactCounts = std::map<std::pair<uint16_t, std::string_view>, uint64_t>;

// Formats every so-many-th batch, each on a thread of its own.
struct Worker {
  explicit Worker(const TraceModel* model) : trace(model), text(model) {}

  void Start(uint64_t first) {
    done = std::async(std::launch::async, [this, first] {
      lines.clear();
      for (uint64_t event = first;
           event < std::min<uint64_t>(first + kEventsPerBatch, trace->events.size()); ++event) {
        if (const std::string_view reason = text.AppendLine(event, &lines); !reason.empty())
          ++inexact[{trace->events[event].layout, reason}];
      }
      // The newlines and tabs that the printer has left are the formats' own.
      if (!IsPlainText(lines)) lines = Printable(lines, "\n\t");
    });
  }

  const TraceModel* const trace;
  EventText text;
  std::string lines;
  InexactCounts inexact;
  std::future<void> done;
};

void WarnOfInexactLines(const TraceModel& trace, const InexactCounts& counts) {
  constexpr size_t kMaxListed = 5;
  size_t listed = 0;
  for (const auto& [key, count] : counts) {
    if (++listed > kMaxListed)
      return Warn(
          fmt::format("note: and so for {}", FormatCount(counts.size() - kMaxListed, "more type")));
    Warn(fmt::format("note: {} of {} may differ from the kernel's text: {}",
                     FormatCount(count, "line"), trace.layouts[key.first].FullName(), key.second));
  }
}

}  // namespace

Status PrintText(const TraceModel& trace) {
  std::deque<Worker> workers;
  uint64_t started = 0;
  for (unsigned i = 0; i < std::clamp(std::thread::hardware_concurrency() + 1, 2u, 8u);
       ++i, started += kEventsPerBatch)
    workers.emplace_back(&trace).Start(started);
  for (uint64_t batch = 0; batch * kEventsPerBatch < trace.events.size();
       ++batch, started += kEventsPerBatch) {
    Worker& worker = workers[batch % workers.size()];
    worker.done.get();
    WriteOut(worker.lines);
    worker.Start(started);
  }
  FlushOut();
  InexactCounts inexact;
  for (Worker& worker : workers) {
    worker.done.get();
    for (const auto& [key, count] : worker.inexact) inexact[key] += count;
  }
  WarnOfInexactLines(trace, inexact);
  return {};
}

}  // namespace tracerd
