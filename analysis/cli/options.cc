#include "analysis/cli/options.h"

#include <CLI/CLI.hpp>
#include <vector>

#include "base/strings.h"
#include "base/version.h"

namespace tracerd {
namespace {

using Command = QueryOptions::Command;

constexpr const char* kExamples = R"(Examples:
  tracerq report mem.pftrace -o mem.html
  tracerq query mem.pftrace "select name, max(value) from counters group by name"
  tracerq text mem.pftrace | less

Exit status: 0 done, 1 failed, 2 bad usage.)";

CLI::App* AddCommand(CLI::App* app, const char* name, const char* help, Command command,
                     QueryOptions* options) {
  CLI::App* const added = app->add_subcommand(name, help);
  added->callback([=] { options->command = command; })->footer("");
  added
      ->add_option("TRACE", options->trace,
                   "A trace of tracerd's or Perfetto's. - is standard input")
      ->required();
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

  CLI::App* const diff = AddCommand(&app, "diff", "Compare two traces' memory by process name",
                                    Command::kDiff, options);
  diff->add_option("AFTER", options->second_trace, "The trace to compare with the first")
      ->required();
  AddFormat(diff, text_or_json, "The default is text", options);
  diff->add_option_function<uint64_t>(
          "--fail-above", [options](uint64_t size) { options->allowed_growth = size; },
          "Exit with status 1 if anything grew by more")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");

  try {
    app.parse(argc, argv);
    if (options->trace == "-" && options->command == Command::kQuery && !options->sql)
      throw CLI::ValidationError("SQL",
                                 "is needed as an argument when the trace is standard input");
  } catch (const CLI::ParseError& error) {
    if (app.get_subcommands().empty() && !app.remaining().empty())
      app.failure_message([](const CLI::App* self, const CLI::Error&) {
        return Printable(self->remaining()[0]) +
               " is not a command: use query, text, info, report or diff\n";
      });
    return app.exit(error) == 0 ? kExitDone : kExitBadUsage;
  }
  return std::nullopt;
}

}  // namespace tracerd
