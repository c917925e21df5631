// `tracerd list`: this kernel's events and categories.

#include <csignal>

#include "base/strings.h"
#include "config/categories.h"
#include "daemon/cli/commands.h"
#include "probes/ftrace/tracefs/event_selection.h"

namespace tracerd {
namespace {

Result<std::string> ListMatches(const Options& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Tracefs> tracefs, OpenTracefs(options.tracefs));
  const std::string pattern = options.argument.find('*') == std::string::npos
                                  ? "*" + options.argument + "*"
                                  : options.argument;
  ASSIGN_OR_RETURN(const std::vector<EventName> events, MatchEvents(*tracefs, "*/*"));
  std::string text;
  for (const EventCategory& category : AllCategories()) {
    if (!MatchesGlob(pattern, category.name)) continue;
    FtraceSettings settings;
    settings.categories.emplace_back(category.name);
    const EventSelection selection = SelectEvents(*tracefs, settings);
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

}  // namespace

int List(const Options& options) {
  const Result<std::string> text = ListMatches(options);
  if (!text.ok()) return ExitStatus(text.status());
  // `tracerd list | head` is no error.
  std::signal(SIGPIPE, SIG_DFL);
  return PrintResult(*text);
}

}  // namespace tracerd
