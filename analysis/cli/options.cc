#include "analysis/cli/options.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <vector>

#include "base/strings.h"
#include "base/version.h"

namespace tracerd {
namespace {

using Command = QueryOptions::Command;

constexpr const char* kExamples = R"(Examples:
  tracerq report mem.pftrace -o mem.html
  tracerq stalls stalls.pftrace --process render
  tracerq diff before.pftrace after.pftrace --fail-above 20mb
  tracerq query mem.pftrace "select name, max(value) from counters group by name"
  tracerq export --format pprof mem.pftrace -o heap.pb.gz
  tracerq text mem.pftrace | less

Exit status: 0 done, 1 failed, 2 bad usage.)";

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

CLI::App* AddCommand(CLI::App* app, const char* name, const char* help, Command command,
                     QueryOptions* options) {
  CLI::App* const added = app->add_subcommand(name, help);
  added->callback([=] { options->command = command; })->footer("");
  added
      ->add_option("TRACE", options->trace,
                   "A trace of tracerd's or Perfetto's. - is standard input")
      ->required();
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

// "1.5s", "200ms" or "2m", in nanoseconds. A bare number is seconds, as a report shows them.
int64_t ParseTime(const char* flag, const std::string& text) {
  constexpr std::pair<std::string_view, double> kUnits[] = {
      {"", 1e9}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
  constexpr double kLongest = 0x1p62;
  double count = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, count, std::chars_format::fixed);
  for (const auto& [unit, nanos] : kUnits) {
    const bool is_time = error == std::errc() && Trim({stop, end}) == unit && count >= 0;
    if (is_time && count * nanos < kLongest) return std::llround(count * nanos);
  }
  throw CLI::ValidationError(
      flag, Printable(text) + " is not a time since the trace's start, such as 1.5s, 200ms or 2m");
}

void AddFocus(CLI::App* command, FocusRequest* focus) {
  command
      ->add_option("--process", focus->processes,
                   "Only the processes of this name or ID. It may be repeated")
      ->type_name("NAME|PID")
      ->allow_extra_args(false);
  command
      ->add_option("--cgroup", focus->cgroup,
                   "Only this cgroup and those below it: a path, a unit or a container")
      ->check([](const std::string& path) { return path.empty() ? "is empty" : ""; })
      ->type_name("PATH");
  const auto add_time = [&](const char* flag, std::optional<int64_t>* time, const char* help) {
    command
        ->add_option_function<std::string>(
            flag, [=](const std::string& text) { *time = ParseTime(flag, text); }, help)
        ->type_name("TIME");
  };
  add_time("--from", &focus->from_time, "Only from this long after the start, such as 1.5s");
  add_time("--to", &focus->to_time, "Only until this long after the start");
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
  CLI::App* const command = AddCommand(
      app, "export", "Write the call stacks for pprof or a flame graph", Command::kExport, options);
  command->add_option("--format", options->export_format, "The file's format")
      ->check(CLI::IsMember({"pprof", "folded", "perfetto"}))
      ->required();
  command->add_option("-o,--output", options->output, "The default is standard output")
      ->type_name("FILE");
  command
      ->add_option("--kind", options->stack_kind,
                   "Which stacks. The default is the first of these that it has")
      ->check(CLI::IsMember({"heap", "kernel", "pages", "samples"}));
  command->add_flag("--peak", options->is_at_peak,
                    "What each process held at its peak, and not at its end");
  AddFocus(command, &options->focus);
}

}  // namespace

std::optional<int> ParseQueryCommandLine(int argc, char** argv, QueryOptions* options) {
  CLI::App app("Answers questions about a kernel trace.", "tracerq");
  app.set_version_flag("--version", std::string("tracerq ") + std::string(kVersion));
  app.footer(kExamples)->require_subcommand(1);
  const std::map<std::string, ResultFormat> text_or_json = {{"text", ResultFormat::kTable},
                                                            {"json", ResultFormat::kJson}};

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
  AddDefine(
      AddCommand(&app, "text", "Print the events as the kernel would", Command::kText, options),
      options);
  AddCommand(&app, "info", "Show what is in a trace, and what was lost", Command::kInfo, options);

  CLI::App* const report =
      AddCommand(&app, "report", "Say where the memory went", Command::kReport, options);
  report->add_option("-o,--output", options->output, "Also write a page with charts")
      ->type_name("OUT.html");
  AddFormat(report, text_or_json, "Of standard output. The default is text", options);
  AddFocus(report, &options->focus);
  AddLimit(report, "Exit with status 1 if the total peaked higher, or the trace can't tell",
           options);

  CLI::App* const stalls =
      AddCommand(&app, "stalls", "Say where the time went", Command::kStalls, options);
  stalls->add_option("-o,--output", options->output, "Also write a page with timelines")
      ->type_name("OUT.html");
  AddFormat(stalls, text_or_json, "Of standard output. The default is text", options);
  AddFocus(stalls, &options->focus);

  CLI::App* const diff = AddCommand(&app, "diff", "Compare two traces' memory, program by program",
                                    Command::kDiff, options);
  diff->add_option("AFTER", options->second_trace, "The trace to compare with the first")
      ->required();
  AddFormat(diff, text_or_json, "The default is text", options);
  AddFocus(diff, &options->focus);
  AddLimit(diff,
           "Exit with status 1 if a program or the total grew by more, or the traces can't tell",
           options);
  AddExport(&app, options);
  AddSymbols(&app, options);

  try {
    app.parse(argc, argv);
    if (options->trace == "-" && options->command == Command::kQuery && !options->sql)
      throw CLI::ValidationError("SQL",
                                 "is needed as an argument when the trace is standard input");
    const FocusRequest& focus = options->focus;
    if (focus.to_time && *focus.to_time <= focus.from_time.value_or(0))
      throw CLI::ValidationError("--to", "must be later than --from, and than the start");
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && !app.remaining().empty())
      app.failure_message([](const CLI::App* self, const CLI::Error&) {
        return Printable(self->remaining()[0]) +
               " is not a command: use query, text, info, report, stalls, diff or export\n";
      });
    return app.exit(error) == 0 ? kExitDone : kExitBadUsage;
  }
  return std::nullopt;
}

}  // namespace tracerd
