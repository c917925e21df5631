// `tracerd --dry-run`: checks a config, and lists the events that it would enable.

#include "base/strings.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/summary.h"
#include "probes/ftrace/tracefs/event_selection.h"

namespace tracerd {

int DryRun(const Options& options, const RecordingPlan& plan) {
  std::string events;
  if (plan.settings.ftrace) {
    const Result<std::unique_ptr<Tracefs>> tracefs = OpenTracefs(options.tracefs);
    if (!tracefs.ok()) {
      Say("the config is valid, but its events can't be looked up: " + tracefs.status().message());
      return kExitDone;
    }
    const EventSelection selection = SelectEvents(**tracefs, *plan.settings.ftrace);
    for (const EventName& event : selection.events) events += Printable(event.FullName()) + "\n";
    for (const UnavailableEvent& event : selection.unavailable)
      Say(fmt::format("would not enable {}: {}", event.name, event.reason));
  }
  Say("the config is valid");
  return PrintResult(events);
}

}  // namespace tracerd
