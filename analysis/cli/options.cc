#include "analysis/cli/options.h"

#include <CLI/CLI.hpp>
#include <vector>

#include "analysis/history/history_writer.h"
#include "base/clock.h"
#include "base/strings.h"
#include "base/typed_time.h"
#include "base/version.h"

namespace tracerd {
namespace {

using Command = QueryOptions::Command;

constexpr const char* kExamples = R"(Examples:
  tracerq now
  tracerq top --at "3h ago"
  tracerq report /var/lib/tracerd-history --from yesterday
  tracerq report mem.pftrace -o mem.html
  tracerq stalls stalls.pftrace --process render
  tracerq diff before.pftrace after.pftrace --fail-above 20mb
  tracerq query mem.pftrace "select name, max(value) from counters group by name"
  tracerq export --format pprof mem.pftrace -o heap.pb.gz
  tracerq text mem.pftrace | less
  tracerq report /var/lib/tracerd --from "2026-12-27 09:00" --to "2026-12-27 10:00"
  tracerq export --format sqlite 'hosts/*/mem.*.pftrace' -o fleet.db

Exit status: 0 done, 1 failed, 2 bad usage, 3 done but some files were skipped.)";

std::string RefuseEmpty(const std::string& text) { return text.empty() ? "is empty" : ""; }

void AddSymbols(CLI::App* app, QueryOptions* options) {
  const auto store = [options](const std::vector<std::string>& directories) {
    std::vector<std::string>& all = options->symbol_directories;
    all.insert(all.end(), directories.begin(), directories.end());
  };
  app->add_option_function<std::vector<std::string>>(
         "--symbols", store, "Name stripped code from the files below DIR, by build ID")
      ->type_name("DIR")
      ->allow_extra_args(false);
}

void AddTraces(CLI::App* command, bool takes_several, QueryOptions* options) {
  CLI::Option* const traces =
      command
          ->add_option(
              "TRACE", options->traces,
              "A trace, a directory of them, a quoted pattern or a history. - is standard input")
          ->required();
  if (!takes_several) traces->expected(1)->allow_extra_args(false);
}

void AddFlagsForSeveral(CLI::App* command, QueryOptions* options) {
  command->add_flag("--per-trace", options->is_per_trace,
                    "Answer as for several recordings, even if there is only one");
  command->add_option("-j,--jobs", options->jobs, "Read so many recordings at once")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

CLI::App* AddCommand(CLI::App* app, const char* name, const char* help, Command command,
                     QueryOptions* options) {
  CLI::App* const added = app->add_subcommand(name, help);
  added->callback([=] { options->command = command; })->footer("");
  AddTraces(added, command != Command::kQuery && command != Command::kDiff, options);
  if (command != Command::kDiff) AddFlagsForSeveral(added, options);
  AddSymbols(added, options);
  return added;
}

void AddFormat(CLI::App* command, const std::map<std::string, ResultFormat>& formats,
               const char* help, QueryOptions* options) {
  command
      ->add_option_function<std::string>(
          "--format", [=](const std::string& name) { options->format = formats.at(name); }, help)
      ->check(CLI::IsMember(formats));
}

std::map<std::string, ResultFormat> TextOrJson() {
  return {{"text", ResultFormat::kTable}, {"json", ResultFormat::kJson}};
}

void AddAll(CLI::App* command, QueryOptions* options) {
  command->add_flag("--all", options->shows_all, "Print everything, and not only a screenful");
}

void AddDefine(CLI::App* command, QueryOptions* options) {
  const auto store = [options](const std::vector<std::pair<std::string, uint64_t>>& values) {
    options->kernel_variables.insert(values.begin(), values.end());
  };
  command
      ->add_option_function<std::vector<std::pair<std::string, uint64_t>>>(
          "-D,--define", store,
          "A value for a kernel variable that formats use, such as vmemmap_base")
      ->delimiter('=')
      ->type_name("NAME=NUMBER")
      ->allow_extra_args(false);
}

void AddRules(CLI::App* command, QueryOptions* options) {
  command
      ->add_option_function<std::string>(
          "--rules", [options](const std::string& path) { options->rules_path = path; },
          "Make slices and counters of more events, as FILE says")
      ->type_name("FILE");
}

int64_t Now() { return static_cast<int64_t>(ClockNanos(CLOCK_REALTIME)); }

// CLI11 calls them in this order, whichever the user has put first.
void AddTimes(CLI::App* command, QueryOptions* options) {
  using Time = std::optional<int64_t>;
  const auto add = [&](const char* flag, Time* wall_time, Time* time, const char* help) {
    const auto store = [=](const std::string& text) {
      *wall_time = ParseTypedTime(text, Now(), options->from_wall_time);
      if (!*wall_time) *time = ParseTypedDuration(text);
      if (*wall_time || *time) return;
      throw CLI::ValidationError(
          flag, Printable(text) +
                    " is not a time since the trace's start, such as 1.5s, 200ms or 2m, " +
                    "nor a date, such as 2026-12-27T09:30, 09:30, yesterday or \"2h ago\"");
    };
    command->add_option_function<std::string>(flag, store, help)->type_name("TIME");
  };
  add("--from", &options->from_wall_time, &options->window.from_time,
      "Only from then: 1.5s after the start, \"2h ago\", 09:30, yesterday, or 2026-12-27T09:30Z");
  add("--to", &options->to_wall_time, &options->window.to_time, "Only until then");
}

void CheckTimes(const QueryOptions& options) {
  const WindowRequest& window = options.window;
  if ((window.from_time || window.to_time) && (options.from_wall_time || options.to_wall_time))
    throw CLI::ValidationError("--to", "must be a date if --from is, and only then");
  if ((window.to_time && *window.to_time <= window.from_time.value_or(0)) ||
      (options.to_wall_time && options.to_wall_time <= options.from_wall_time))
    throw CLI::ValidationError("--to", "must be later than --from, or than the start");
}

void AddProcessesAndCgroup(CLI::App* command, QueryOptions* options) {
  WindowRequest* const window = &options->window;
  command
      ->add_option("--process", window->processes,
                   "Only the processes of this name, pattern or ID. It may be repeated")
      ->type_name("NAME|PID")
      ->allow_extra_args(false);
  command
      ->add_option("--cgroup", window->cgroup,
                   "Only this cgroup and those below it: a path, a unit or a container")
      ->check(RefuseEmpty)
      ->type_name("PATH");
}

void AddWindow(CLI::App* command, QueryOptions* options) {
  AddProcessesAndCgroup(command, options);
  AddTimes(command, options);
}

void AddNow(CLI::App* app, QueryOptions* options) {
  CLI::App* const now = app->add_subcommand("now", "Say what holds memory at this moment");
  now->callback([=] { options->command = Command::kNow; })->footer("");
  now->add_option(
         "TRACE", options->traces,
         "In place of this moment, the end of a trace, such as one of `tracerd memory --once`")
      ->expected(1)
      ->allow_extra_args(false);
  now->add_option("-o,--output", options->output, "Also write a page")->type_name("OUT.html");
  AddFormat(now, TextOrJson(), "Of standard output. The default is text", options);
  AddAll(now, options);
  AddProcessesAndCgroup(now, options);
}

CLI::App* AddHistoryCommand(CLI::App* app, const char* name, const char* help, Command command,
                            QueryOptions* options) {
  CLI::App* const added = app->add_subcommand(name, help);
  added->callback([=] { options->command = command; })->footer("");
  added
      ->add_option("HISTORY,--history", options->history,
                   fmt::format("The history's directory ({})", history::kDefaultDirectory))
      ->check(RefuseEmpty)
      ->type_name("DIR");
  return added;
}

void AddTop(CLI::App* app, QueryOptions* options) {
  const auto store = [options](const std::string& text) {
    options->at_time = ParseTypedTime(text, Now());
    if (!options->at_time)
      throw CLI::ValidationError(
          "--at", Printable(text) +
                      " is not a time such as \"3h ago\", 09:30, yesterday or 2026-12-27T09:30");
  };
  AddHistoryCommand(app, "top", "Show who holds memory, live or in the past", Command::kTop,
                    options)
      ->add_option_function<std::string>(
          "--at", store, "Start at \"3h ago\", 09:30, yesterday, or 2026-12-27T09:30")
      ->type_name("TIME");
}

void AddWatch(CLI::App* app, QueryOptions* options) {
  CLI::App* const command =
      AddHistoryCommand(app, "watch", "Keep a history of memory, kills and leaks, until stopped",
                        Command::kWatch, options);
  WatchOptions* const watch = &options->watch;
  const auto store_size = [watch](int64_t size) {
    if (size < history::kLeastMaxSize)
      throw CLI::ValidationError("--max-size",
                                 "must be at least " + FormatBytes(history::kLeastMaxSize));
    watch->max_size = size;
  };
  command
      ->add_option_function<int64_t>("--max-size", store_size,
                                     "Drop the oldest to stay below SIZE (1gb)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  command
      ->add_option("--metrics", watch->metrics_file,
                   "Keep metrics in FILE, for node_exporter's textfile collector")
      ->check(RefuseEmpty)
      ->type_name("FILE");
  command
      ->add_option("--listen", watch->address,
                   "Serve metrics to anyone who can reach ADDRESS: 9835 on loopback, or IP:PORT")
      ->check(RefuseEmpty)
      ->type_name("ADDRESS");
  command
      ->add_option("--on-finding", watch->hook,
                   "Run a shell command for each kill and leak, with its JSON on standard input")
      ->check(RefuseEmpty)
      ->type_name("COMMAND");
}

void AddLimit(CLI::App* command, const char* help, QueryOptions* options) {
  // CLI11 would take -1 for the largest size, and every trace would pass.
  const auto refuse_negative = [](const std::string& text) {
    return Trim(text).starts_with('-') ? "a size cannot be negative" : "";
  };
  command
      ->add_option_function<uint64_t>(
          "--fail-above", [options](uint64_t size) { options->limit_bytes = size; }, help)
      ->transform(CLI::AsSizeValue(false).description(""))
      ->transform(CLI::Validator(refuse_negative, ""))
      ->type_name("SIZE");
}

void AddExport(CLI::App* app, QueryOptions* options) {
  CLI::App* const command =
      AddCommand(app, "export", "Write the tables, the trace or its call stacks for other tools",
                 Command::kExport, options);
  command->add_option("--format", options->export_format, "The file's format")
      ->check(CLI::IsMember({"sqlite", "csv", "perfetto", "pprof", "folded"}))
      ->required();
  command
      ->add_option("-o,--output", options->output,
                   "A file, or a folder for csv and for several recordings' files")
      ->type_name("PATH");
  command->add_option("--table", options->tables, "Only this table. It may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command
      ->add_option("--kind", options->stack_kind,
                   "Which stacks. The default is the first of these that it has")
      ->check(CLI::IsMember({"heap", "kernel", "pages", "samples"}));
  command->add_flag("--peak", options->is_at_peak,
                    "What each process held at its peak, and not at its end");
  command->add_flag("--keep-command-lines", options->keeps_command_lines,
                    "Mask no passwords and tokens that the trace's command lines have");
  AddRules(command, options);
  AddWindow(command, options);
}

void CheckExport(const QueryOptions& options) {
  if (!options.exports_tables()) {
    if (!options.tables.empty() || options.rules_path)
      throw CLI::ValidationError("--table and --rules", "are for sqlite and csv");
    return;
  }
  if (options.output.empty() || options.output == "-")
    throw CLI::ValidationError("-o", "must name a file for sqlite, and a folder for csv");
  if (!options.window.processes.empty() || !options.window.cgroup.empty() ||
      !options.stack_kind.empty() || options.is_at_peak)
    throw CLI::ValidationError("--process, --cgroup, --kind and --peak",
                               "are not for tables. `tracerq query` picks rows");
}

}  // namespace

std::optional<int> ParseQueryCommandLine(int argc, char** argv, QueryOptions* options) {
  CLI::App app("Answers questions about a kernel trace, or about this machine's memory now.",
               "tracerq");
  app.set_version_flag("--version", std::string("tracerq ") + std::string(kVersion));
  app.footer(kExamples)->require_subcommand(1);
  AddNow(&app, options);
  AddTop(&app, options);
  AddWatch(&app, options);

  CLI::App* const query = AddCommand(&app, "query", "Run SQL", Command::kQuery, options);
  query->add_option_function<std::string>(
      "SQL", [options](const std::string& sql) { options->sql = sql; },
      "Without it: standard input, or a prompt on a terminal");
  AddFormat(
      query,
      {{"table", ResultFormat::kTable}, {"csv", ResultFormat::kCsv}, {"json", ResultFormat::kJson}},
      "The default is table", options);
  AddRules(query, options);
  AddDefine(query, options);
  AddTimes(query, options);
  CLI::App* const text =
      AddCommand(&app, "text", "Print the events as the kernel would", Command::kText, options);
  AddDefine(text, options);
  AddTimes(text, options);
  AddCommand(&app, "info", "Show what is in a trace, and what was lost", Command::kInfo, options);

  CLI::App* const report =
      AddCommand(&app, "report", "Say where the memory went", Command::kReport, options);
  report->add_option("-o,--output", options->output, "Also write a page with charts")
      ->type_name("OUT.html");
  AddFormat(report, TextOrJson(), "Of standard output. The default is text", options);
  AddAll(report, options);
  AddWindow(report, options);
  AddLimit(report, "Exit with status 1 if the total peaked higher, or the trace can't tell",
           options);

  report
      ->add_option("--fail-on", options->failing_kinds,
                   "Exit with status 1 if there is such a finding, or the trace can't tell")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"kill", "leak"}).description(""))
      ->type_name("kill,leak");
  CLI::App* const stalls =
      AddCommand(&app, "stalls", "Say where the time went", Command::kStalls, options);
  stalls->add_option("-o,--output", options->output, "Also write a page with timelines")
      ->type_name("OUT.html");
  AddFormat(stalls, TextOrJson(), "Of standard output. The default is text", options);
  AddAll(stalls, options);
  AddWindow(stalls, options);
  stalls
      ->add_option("--slice", options->window.slice_pattern,
                   "Say where the time went in the slices whose names have this text or pattern")
      ->check(RefuseEmpty)
      ->type_name("PATTERN");

  CLI::App* const diff = AddCommand(&app, "diff", "Compare two traces' memory, program by program",
                                    Command::kDiff, options);
  diff->add_option(
      "AFTER", options->second_trace,
      "The trace to compare with the first. Without it, a history's --from with its --to");
  diff->add_option("-o,--output", options->output, "Also write a page")->type_name("OUT.html");
  AddFormat(diff, TextOrJson(), "Of standard output. The default is text", options);
  AddAll(diff, options);
  AddWindow(diff, options);
  AddLimit(diff,
           "Exit with status 1 if a program or the total grew by more, or the traces can't tell",
           options);
  AddExport(&app, options);
  AddSymbols(&app, options);

  try {
    app.parse(argc, argv);
    if (options->command == Command::kQuery && options->traces.front() == "-" && !options->sql)
      throw CLI::ValidationError("SQL",
                                 "is needed as an argument when the trace is standard input");
    if (options->command == Command::kDiff && options->second_trace.empty() &&
        !history::FindHistory(options->traces.front()))
      throw CLI::RequiredError("AFTER");
    CheckTimes(*options);
    if (options->command == Command::kExport) CheckExport(*options);
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && !app.remaining().empty())
      app.failure_message([](const CLI::App* self, const CLI::Error&) {
        return Printable(self->remaining()[0]) +
               " is not a command: use now, top, watch, query, text, info, report, stalls, diff or "
               "export\n";
      });
    return app.exit(error) == 0 ? kExitDone : kExitBadUsage;
  }
  return std::nullopt;
}

}  // namespace tracerd
