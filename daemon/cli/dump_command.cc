// `tracerd dump`: copies tracefs into a directory that can be replayed.

#include <csignal>

#include "base/event_loop.h"
#include "base/strings.h"
#include "config/categories.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/summary.h"
#include "daemon/cli/workload.h"
#include "probes/ftrace/tracefs/dump_writer.h"

namespace tracerd {
namespace {

constexpr uint32_t kDefaultDumpMs = 1000;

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

Status DumpTracefs(const Options& options) {
  std::unique_ptr<Workload> workload;
  if (!options.workload.empty()) {
    ASSIGN_OR_RETURN(workload, Workload::Hold(options.workload, false));
  }
  EventLoop loop;
  std::vector<Watch> signals;
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    signals.emplace_back(Watch::Signal(&loop, number, [&] { loop.Quit(); })).Start();

  DumpRequest request{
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
  ASSIGN_OR_RETURN(const DumpSummary summary, WriteDump(tracefs.get(), request));
  std::string text = fmt::format("wrote {}: {}, {}", options.argument,
                                 FormatCount(summary.formats, "format", "formats"),
                                 FormatCount(summary.pages, "page", "pages"));
  for (const std::string& line : summary.unavailable) text += "\n  Left out: " + line;
  Say(text);
  return {};
}

}  // namespace

int Dump(const Options& options) { return ExitStatus(DumpTracefs(options)); }

}  // namespace tracerd
