// The commands that look at tracefs without a service.

#include <csignal>

#include "base/event_loop.h"
#include "base/process.h"
#include "base/strings.h"
#include "config/categories.h"
#include "daemon/commands.h"
#include "daemon/summary.h"
#include "daemon/workload.h"
#include "probes/atrace.h"
#include "probes/ftrace/event_selection.h"
#include "probes/ftrace/snapshot_writer.h"

namespace tracerd {
namespace {

constexpr uint32_t kDefaultDumpMs = 1000;

Result<std::string> ListMatches(const Options& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Tracefs> tracefs, OpenTracefs(options.tracefs));
  const std::string pattern = options.argument.find('*') == std::string::npos
                                  ? "*" + options.argument + "*"
                                  : options.argument;
  ASSIGN_OR_RETURN(const std::vector<EventName> events, MatchEvents(*tracefs, "*/*"));
  std::string text;
  for (const Category& category : AllCategories()) {
    if (!MatchesGlob(pattern, std::string(category.name))) continue;
    FtraceSettings settings;
    settings.categories.emplace_back(category.name);
    const EventSelection selection = SelectEvents(*tracefs, settings, false);
    if (!selection.events.empty())
      text += fmt::format("{:<24} category of {}\n", category.name,
                          FormatCount(selection.events.size(), "event", "events"));
  }
  for (const EventName& event : events) {
    if (MatchesGlob(pattern, event.FullName()) || MatchesGlob(pattern, event.name))
      text += Printable(event.FullName()) + "\n";
  }
  if (text.empty()) return Error("no event or category matches \"{}\"", options.argument);
  return text;
}

// Until the time is up, the workload ends or a signal comes.
Status WaitForDump(EventLoop* loop, uint32_t duration_ms, Workload* workload) {
  Watch timer = Watch::Timer(loop, [&] { loop->Quit(); });
  Watch child = Watch::Signal(loop, SIGCHLD, [&] {
    if (workload != nullptr && workload->Reap(false)) loop->Quit();
  });
  child.Start();
  if (workload != nullptr) RETURN_IF_ERROR(workload->Release());
  if (duration_ms != 0 || workload == nullptr)
    timer.StartOnce(duration_ms != 0 ? duration_ms : kDefaultDumpMs);
  loop->Run();
  return {};
}

Status WriteDump(const Options& options) {
  std::unique_ptr<Workload> workload;
  if (!options.workload.empty()) {
    ASSIGN_OR_RETURN(workload, Workload::Hold(options.workload, false));
  }
  EventLoop loop;
  std::vector<Watch> signals;
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    signals.emplace_back(Watch::Signal(&loop, number, [&] { loop.Quit(); })).Start();

  SnapshotRequest request{
      .directory = options.argument,
      .settings = {},
      .with_symbols = options.with_symbols,
      .with_text = options.with_text,
      .wait = [&] { return WaitForDump(&loop, options.config.duration_ms, workload.get()); }};
  for (const std::string& name : options.config.events)
    (FindCategory(name) != nullptr ? request.settings.categories : request.settings.events)
        .push_back(name);
  request.settings.kernel.buffer_size_kb = static_cast<uint32_t>(options.config.buffer_size >> 10);

  ASSIGN_OR_RETURN(const std::unique_ptr<Tracefs> tracefs, OpenTracefs(options.tracefs));
  ASSIGN_OR_RETURN(const SnapshotSummary summary, WriteSnapshot(tracefs.get(), request));
  std::string text = fmt::format("wrote {}: {}, {}", options.argument,
                                 FormatCount(summary.formats, "format", "formats"),
                                 FormatCount(summary.pages, "page", "pages"));
  for (const std::string& line : summary.unavailable) text += "\n  Left out: " + line;
  Say(text);
  return {};
}

}  // namespace

int DryRun(const Options& options, const RecordingPlan& plan) {
  std::string events;
  if (plan.settings.ftrace) {
    const Result<std::unique_ptr<Tracefs>> tracefs = OpenTracefs(options.tracefs);
    if (!tracefs.ok()) {
      Say("the config is valid, but its events can't be looked up: " + tracefs.status().message());
      return kExitDone;
    }
    const EventSelection selection =
        SelectEvents(**tracefs, *plan.settings.ftrace, Atrace::IsAvailable());
    for (const EventName& event : selection.events) events += Printable(event.FullName()) + "\n";
    for (const UnavailableEvent& event : selection.unavailable)
      Say(fmt::format("would not enable {}: {}", event.name, event.reason));
  }
  Say("the config is valid");
  return PrintResult(events);
}

int List(const Options& options) {
  const Result<std::string> text = ListMatches(options);
  if (!text.ok()) return ExitStatus(text.status());
  // `tracerd list | head` is no error.
  std::signal(SIGPIPE, SIG_DFL);
  return PrintResult(*text);
}

int Dump(const Options& options) { return ExitStatus(WriteDump(options)); }

}  // namespace tracerd
