#include "daemon/cli/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>

#include "base/version.h"

namespace tracerd {
namespace {

constexpr const char* kExamples = R"(Examples:
  tracerd --config mem.pbtxt -o mem.pftrace         until Ctrl-C
  tracerd memory --once -o now.pftrace              what holds memory at this moment
  tracerd -t 10s memory sched/sched_switch 'kmem/*'
  tracerd memory --follow -- make -j8               one process tree
  tracerd memory --stacks                           which code holds the memory
  tracerd memory --heap --pid 1234                  what it has not freed
  tracerd memory --trigger-on oom/mark_victim       a flight recorder
  tracerd --persistent                              for `tracerd recover`, after a crash

Exit status: 0 done, 1 failed, 2 bad usage or config.)";

CLI::Option* AddDuration(CLI::App* app, const std::string& names, uint32_t* milliseconds,
                         const std::string& help, double least_ms = 1) {
  const std::map<std::string, double> seconds = {
      {"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86400}};
  const auto store = [=](const double& value) {
    if (!(value * 1000 >= least_ms && value * 1000 <= UINT32_MAX))
      throw CLI::ValidationError(names, "must be from 1ms to 49d");
    *milliseconds = static_cast<uint32_t>(std::llround(value * 1000));
  };
  return app->add_option_function<double>(names, store, help)
      ->transform(CLI::AsNumberWithUnit(seconds).description(""))
      ->type_name("TIME");
}

CLI::Option* AddSize(CLI::App* app, const std::string& names, uint64_t* bytes,
                     const std::string& help) {
  return app->add_option(names, *bytes, help)
      ->check(CLI::Range(uint64_t{1024}, uint64_t{1} << 40).description(""))
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
}

template <typename T>
CLI::Option* AddRepeatable(CLI::App* app, const std::string& names, std::vector<T>* values,
                           const std::string& type, const std::string& help) {
  return app->add_option(names, *values, help)->allow_extra_args(false)->type_name(type);
}

void AddSocket(CLI::App* app, Options* options) {
  app->add_option("--socket", options->socket, "The service's socket")
      ->envname("TRACERD_SOCKET")
      ->type_name("PATH");
}

void AddTracefs(CLI::App* app, Options* options) {
  app->add_option("--tracefs", options->tracefs, "Another mount point of tracefs, or a dump")
      ->type_name("DIR");
}

void AddOutput(CLI::App* app, Options* options) {
  app->add_option("-o,--out", options->output,
                  "The trace file (trace.pftrace); - is standard output")
      ->type_name("FILE");
  app->add_flag("--no-clobber", options->no_clobber, "Refuse to replace a file");
}

void AddQuiet(CLI::App* app, Options* options) {
  app->add_flag("-q,--quiet", options->quiet, "Print only warnings, losses and errors");
}

void AddInterval(CLI::App* app, const char* name, std::optional<uint64_t>* interval,
                 const char* help) {
  const auto to_bytes = [](std::string text) {
    if (CLI::detail::to_lower(text) == "off") return std::string("0");
    const bool is_size = CLI::AsSizeValue(false)(text).empty() && text.size() < 10;
    if (!is_size || !CLI::Range(16 << 10, 64 << 20)(text).empty())
      throw CLI::ValidationError("must be from 16kb to 64mb, or off");
    return text;
  };
  app->add_option_function<uint64_t>(
         name, [interval](uint64_t size) { *interval = size; }, help)
      ->transform(to_bytes)
      ->type_name("SIZE|off");
}

std::vector<CLI::Option*> AddFileFlags(CLI::App* app, ConfigFlags* flags) {
  return {
      app->add_option("--compress", flags->compression, "Compress the trace")
          ->check(CLI::IsMember({"zstd", "deflate", "none"})),
      AddSize(app, "--rotate-size", &flags->rotation_size, "Start a new file at SIZE"),
      AddDuration(app, "--rotate-time", &flags->rotation_period_ms, "Start a new file every TIME"),
      app->add_option("--keep", flags->keep_files, "Keep the last N rotated files or snapshots")
          ->type_name("N")};
}

void AddConfigFlags(CLI::App* app, ConfigFlags* flags) {
  app->add_option("events", flags->events,
                  "Categories and events: memory, sched/sched_switch, 'kmem/*'")
      ->type_name("");
  AddDuration(app, "-t,--time", &flags->duration_ms, "Stop after this long: 500ms, 10s, 2m, 1h");
  AddSize(app, "-b,--buffer", &flags->buffer_size, "Keep only the last SIZE of events: 32mb, 1gb");
  AddSize(app, "-s,--size", &flags->max_file_size, "Stream, and stop when the file reaches SIZE");
  AddRepeatable(app, "-a,--app", &flags->apps, "NAME", "Switch on an Android app's markers");
  app->add_option("--name", flags->name, "The name for `stop` and `snapshot`")->type_name("NAME");
  app->add_option("--reader", flags->reader, "How to read the kernel's rings (read)")
      ->check(CLI::IsMember({"read", "mmap"}));
  AddFileFlags(app, flags);
  CLI::Option* trigger =
      AddRepeatable(app, "--trigger-on", &flags->triggers, "'EVENT [if CONDITION]'",
                    "Save a snapshot when the event comes, and go on");
  AddDuration(app, "--after", &flags->after_trigger_ms, "The time to save after the event (1s)", 0)
      ->needs(trigger);
  app->add_option("--max-snapshots", flags->max_snapshots_per_day,
                  "The most for each trigger in 24 hours")
      ->type_name("N")
      ->needs(trigger);
  AddRepeatable(app, "--filter", &flags->filters, "'EVENT if FILTER'",
                "Have the kernel filter an event");
  CLI::Option* pid = AddRepeatable(app, "--pid", &flags->pids, "PID", "Record only this process");
  CLI::Option* follow = app->add_flag("--follow", flags->follow,
                                      "Record only the process tree of --pid or -- COMMAND");
  app->add_option("--cgroup", flags->cgroup, "Record only this cgroup and those below it")
      ->type_name("PATH")
      ->check([](const std::string& path) { return path.empty() ? "is empty" : ""; })
      ->excludes(pid, follow);
  AddInterval(app, "--page-sample", &flags->page_sample_size,
              "Follow one page in each SIZE of memory to its owner (256kb), or none");
  AddInterval(app, "--rss-step", &flags->rss_step,
              "With `memory`, record RSS when it has moved by SIZE (512kb), or every change");
  app->add_flag("--no-bpf", flags->no_bpf, "Do without BPF, at a higher cost");
  app->add_flag("--keep-command-lines", flags->keeps_command_lines,
                "Record command lines whole, with any passwords and tokens in them");
}

void AddStackFlags(CLI::App* app, ConfigFlags* flags) {
  app->add_flag("--stacks", flags->page_stacks,
                "Name the code that first touched the pages that are held");
  CLI::Option* heap = app->add_flag(
      "--heap", flags->heap,
      "Name the code whose malloc or new is not freed, in --pid or -- COMMAND. It slows them");
  app->add_flag("--kernel-heap", flags->kernel_heap, "The same, for kmalloc and the slab caches");
  app->add_option("--heap-sample", flags->heap_sample_size,
                  "For those two, sample one block in each SIZE (16kb)")
      ->check(CLI::Range(1 << 10, 64 << 20).description(""))
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  const auto drop_percent_sign = [](const std::string& text) {
    return text.ends_with('%') ? text.substr(0, text.size() - 1) : text;
  };
  app->add_option("--heap-budget", flags->heap_budget_percent,
                  "Let a process go if --heap takes more of its CPU time (25); 100 is never")
      ->check(CLI::Range(1, 100).description(""))
      ->transform(drop_percent_sign)
      ->type_name("PERCENT")
      ->needs(heap);
  AddRepeatable(app, "--stack-on", &flags->stack_events, "'EVENT [if FILTER]'",
                "Record the kernel's and the program's stack at the event");
}

void AddRecording(CLI::App* app, Options* options) {
  AddRepeatable(app, "-c,--config", &options->config_files, "FILE",
                "A Perfetto config; - is standard input")
      ->expected(1);
  CLI::Option* text = app->add_flag("--txt")->description("The config is text (the default)");
  app->add_flag("--binary", options->is_binary_config, "The config is a binary protobuf")
      ->excludes(text);
  AddOutput(app, options);
  AddConfigFlags(app, &options->config);
  AddStackFlags(app, &options->config);
  AddTracefs(app, options);
  AddSocket(app, options);
  app->add_flag("--dry-run", options->dry_run,
                "Validate, and print the events that would be enabled");
  app->add_flag("-d,-D,--background,--background-wait", options->background,
                "Once recording, print the PID and detach");
  app->add_flag("--pass-status", options->pass_status, "Exit with the status of -- COMMAND");
  CLI::Option* once = app->add_flag("--once", options->config.once,
                                    "With `memory`, write what holds it at this moment, and end");
  for (const char* other : {"--config", "--time", "--app", "--rotate-size", "--rotate-time",
                            "--trigger-on", "--filter", "--pid", "--follow", "--cgroup", "--stacks",
                            "--heap", "--kernel-heap", "--stack-on", "--tracefs"})
    once->excludes(other);
  CLI::Option* persistent =
      app->add_flag("--persistent", options->config.persistent,
                    "Record into the ring that outlives a crash, and write no file");
  for (const char* other : {"--once", "--buffer", "--compress"}) persistent->excludes(other);
  AddQuiet(app, options);
  app->add_flag_callback(
      "--query", [options] { options->command = Command::kStatus; }, "The same as `status`");
}

void AddSubcommands(CLI::App* app, Options* options) {
  const auto add = [&](const char* name, Command command, const char* help) {
    return app->add_subcommand(name, help)->callback([=] { options->command = command; });
  };
  const auto add_named = [&](const char* name, Command command, const char* help) {
    CLI::App* subcommand = add(name, command, help);
    subcommand->add_option("name", options->argument)
        ->required()
        ->check([](const std::string& value) { return value.empty() ? "is empty" : ""; });
    AddSocket(subcommand, options);
    return subcommand;
  };

  CLI::App* check = add("check", Command::kCheck, "Say what works here, and how to get the rest");
  AddTracefs(check, options);
  AddSocket(check, options);

  CLI::App* list = add("list", Command::kList, "Print this kernel's events and categories");
  list->add_option("pattern", options->argument, "A part of a name, or a pattern with *");
  AddTracefs(list, options);

  CLI::App* dump = add("dump", Command::kDump, "Write a copy of tracefs that can be replayed");
  dump->add_option("directory", options->argument, "A new or empty directory")->required();
  dump->add_option("events", options->config.events,
                   "What to record. With none, it copies every format");
  AddDuration(dump, "-t,--time", &options->config.duration_ms,
              "Record this long (1s, or until -- COMMAND ends)");
  AddSize(dump, "-b,--buffer", &options->config.buffer_size, "Each CPU's kernel buffer");
  dump->add_flag("--symbols", options->with_symbols, "Add the kernel's symbols");
  dump->add_flag("--text", options->with_text, "Add the kernel's own text for the same records");
  AddTracefs(dump, options);

  CLI::App* recover = add("recover", Command::kRecover,
                          "Make a trace of what --persistent recorded before the reboot");
  AddOutput(recover, options);
  recover->add_flag("--if-crashed", options->config.recovers_only_crash,
                    "Fail unless that boot ended in a crash");
  AddTracefs(recover, options);
  AddSocket(recover, options);
  AddQuiet(recover, options);

  CLI::App* serve = add("serve", Command::kServe, "Run the service");
  AddSocket(serve, options);
  serve->add_option("--group", options->group, "Admit this group as well as root")
      ->type_name("GROUP");
  CLI::Option* config = AddRepeatable(serve, "-c,--config", &options->config_files, "FILE",
                                      "Start this recording at once");
  serve
      ->add_option("--output-dir", options->output_directory,
                   "Where those recordings' files go (.)")
      ->type_name("DIR");
  serve->add_flag("--persistent", options->config.persistent,
                  "Also record as `tracerd --persistent` does");
  for (CLI::Option* flag : AddFileFlags(serve, &options->config)) flag->needs(config);
  AddTracefs(serve, options);

  CLI::App* status = add("status", Command::kStatus, "Print the service's recordings");
  status->add_flag("--json", options->json, "Print JSON");
  AddSocket(status, options);

  CLI::App* stop = add_named("stop", Command::kStop, "End a recording");
  CLI::Option* name = stop->get_option("name")->required(false);
  stop->add_flag("--all", options->stops_all, "End all that you may")->excludes(name);
  AddOutput(
      add_named("snapshot", Command::kSnapshot, "Save a recording's buffers, and let it go on"),
      options);
  add_named("trigger", Command::kTrigger, "Fire a trigger");
  AddTracefs(add("clean", Command::kClean, "Undo what a killed tracerd has left in the kernel"),
             options);
  // The service starts this one.
  add("probes", Command::kProbes, "")->group("")->add_option("tracefs", options->tracefs);
  // And the probes this one.
  add("unwinder", Command::kUnwinder, "")->group("");
}

}  // namespace

std::optional<int> ParseCommandLine(int argc, char** argv, Options* options) {
  char** const end = argv + argc;
  char** const separator = std::find(argv, end, std::string_view("--"));
  if (separator != end) options->workload.assign(separator + 1, end);

  CLI::App app("Records the kernel's trace events into a Perfetto trace.", "tracerd");
  app.footer(kExamples)->require_subcommand(0, 1);
  app.set_version_flag("--version", "tracerd " + std::string(kVersion));
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return "tracerd: " + std::string(error.what()) + "\nRun `tracerd --help` for the options.\n";
  });
  AddRecording(&app, options);
  AddSubcommands(&app, options);
  for (CLI::App* subcommand : app.get_subcommands({})) subcommand->footer("");
  try {
    app.parse(static_cast<int>(separator - argv), argv);
    if (options->command == Command::kStop && options->argument.empty() && !options->stops_all)
      throw CLI::ValidationError("name is required, or --all");
    if (separator != end && options->workload.empty())
      throw CLI::ValidationError("a command must follow --");
    if (separator != end && options->command != Command::kRecord &&
        options->command != Command::kDump)
      throw CLI::ValidationError("only a recording or `dump` runs a command");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitDone : kExitBadUsage;
  }
  return std::nullopt;
}

}  // namespace tracerd
