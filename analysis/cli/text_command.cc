// The events in the kernel's text form.

#include <algorithm>
#include <future>
#include <map>
#include <thread>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"
#include "analysis/model/event_text.h"
#include "analysis/model/stack_names.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr uint32_t kEventsPerBatch = 8192;

// By layout and reason.
using InexactCounts = std::map<std::pair<uint16_t, std::string_view>, uint64_t>;

// Formats every so-many-th batch, each on a thread of its own.
struct Worker {
  Worker(const TraceModel* model, const Window& chosen)
      : trace(model), window(chosen), text(model), names(model) {}

  void Start(uint64_t first, uint64_t end) {
    done = std::async(std::launch::async, [this, first, end] {
      lines.clear();
      for (uint64_t event = first; event < std::min(first + kEventsPerBatch, end); ++event) {
        if (const std::string_view reason = text.AppendLine(event, &lines); !reason.empty())
          ++inexact[{trace->events[event].layout, reason}];
        const bool is_last = event + 1 == trace->events.size();
        AppendSamples(trace->events[event].ts, is_last ? INT64_MAX : trace->events[event + 1].ts);
      }
      // The newlines and tabs that the printer has left are the formats' own.
      if (!IsPlainText(lines)) lines = Printable(lines, "\n\t");
    });
  }

  // In the way of the kernel's own stack records.
  void AppendSamples(int64_t from_ts, int64_t until_ts) {
    const std::vector<PerfSampleRow>& samples = trace->stacks.samples;
    for (auto sample = std::ranges::lower_bound(samples, from_ts, {}, &PerfSampleRow::ts);
         sample != samples.end() && sample->ts < until_ts; ++sample) {
      if (sample->is_event || sample->callsite == kNone || !window.HasTime(sample->ts)) continue;
      const ThreadRow& thread = trace->threads[sample->utid];
      const std::string_view task =
          thread.name == StringId::kNull ? "<...>" : trace->strings[thread.name];
      lines += fmt::format("{:>16}-{:<7} [{:03}] ..... {:5}.{:06}: <stack trace of {}>\n",
                           Printable(task), thread.tid, sample->cpu, sample->ts / kNanosPerSecond,
                           sample->ts % kNanosPerSecond / 1000,
                           Printable(trace->strings[sample->event]));
      const std::vector<const NamedFrame*> stack = names.OfCallsite(sample->callsite);
      for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame)
        lines += " => " + Printable((*frame)->Describe()) + "\n";
    }
  }

  const TraceModel* const trace;
  const Window& window;
  EventText text;
  StackNames names;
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

void PrintEvents(const TraceModel& trace, const Window& window) {
  const PackedRows<EventRow>& events = trace.events;
  const uint64_t first = events.CountBefore(window.from_ts);
  const uint64_t end = events.CountUntil(window.to_ts);
  Worker before_events(&trace, window);
  before_events.AppendSamples(INT64_MIN, first == end ? INT64_MAX : events[first].ts);
  WriteOut(before_events.lines);
  std::deque<Worker> workers;
  uint64_t started = first;
  for (unsigned i = 0; i < std::clamp(std::thread::hardware_concurrency() + 1, 2u, 8u);
       ++i, started += kEventsPerBatch)
    workers.emplace_back(&trace, window).Start(started, end);
  for (uint64_t batch = 0; first + batch * kEventsPerBatch < end;
       ++batch, started += kEventsPerBatch) {
    Worker& worker = workers[batch % workers.size()];
    worker.done.get();
    WriteOut(worker.lines);
    worker.Start(started, end);
  }
  FlushOut();
  InexactCounts inexact;
  for (Worker& worker : workers) {
    worker.done.get();
    for (const auto& [key, count] : worker.inexact) inexact[key] += count;
  }
  WarnOfInexactLines(trace, inexact);
}

}  // namespace

Status PrintText(RecordingSet* recordings) {
  if (recordings->is_one()) {
    ASSIGN_OR_RETURN(const LoadedTrace trace, recordings->LoadOne());
    PrintEvents(*trace.model, trace.window);
    return {};
  }
  return recordings->ForEach(RecordingSet::Results::kLarge, [](LoadedTrace loaded) {
    return Sequel([trace = std::make_shared<LoadedTrace>(std::move(loaded))] {
      const std::string_view host = trace->model->FindMetadata("system_hostname");
      WriteOut(Printable(fmt::format("# trace: {}{}{}", trace->options.trace,
                                     host.empty() ? "" : ", host: ", host)) +
               "\n");
      PrintEvents(*trace->model, trace->window);
      return Status();
    });
  });
}

}  // namespace tracerd
