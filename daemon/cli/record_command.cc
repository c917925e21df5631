// Records once, through a running service or one of its own.

#include <unistd.h>

#include <csignal>
#include <optional>

#include "base/credentials/credentials.h"
#include "base/memory_protection.h"
#include "base/process.h"
#include "daemon/cli/background.h"
#include "daemon/cli/command_files.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/memory_preset.h"
#include "daemon/cli/recording_client.h"
#include "daemon/cli/summary.h"
#include "daemon/cli/workload.h"
#include "daemon/service/control_socket.h"
#include "daemon/service/service.h"
#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {
namespace {

void DescribeCommand(const std::vector<std::string>& words, control::Origin* origin) {
  // It heads every file, and a linker's command line can be longer than a control message.
  size_t room = 4096;
  for (const std::string& word : words) {
    origin->add_command(word.substr(0, room));
    if (word.size() >= room) return origin->add_command("...");
    room -= word.size() + 1;
  }
}

class Recorder {
 public:
  Recorder(const Options& options, RecordingPlan plan, const std::string& output)
      : options_(options), plan_(std::move(plan)), output_(output), files_([&] {
          OutputFiles::Naming naming = NamingFor(plan_.settings, output);
          naming.no_clobber = options.no_clobber;
          return naming;
        }()) {}

  int Run() {
    if (const Status started = Start(); !started.ok()) return ExitStatus(started);
    loop_.Run();
    if (!options_.pass_status || exit_status_ != kExitDone) return exit_status_;
    if (command_status_) return *command_status_;
    Say("the recording is over, so " + options_.workload[0] + " is ended");
    return ShellStatusOf(workload_->Terminate());
  }

 private:
  Status Start() {
    if (!options_.workload.empty()) {
      ASSIGN_OR_RETURN(workload_, Workload::Hold(options_.workload, output_ == "-"));
      if (options_.config.follow) RETURN_IF_ERROR(AddTracedProcess(workload_->pid(), &plan_));
      plan_.origin.set_command_pid(workload_->pid());
      DescribeCommand(
          plan_.keeps_command_lines ? options_.workload : MaskCredentials(options_.workload),
          &plan_.origin);
      if (plan_.settings.memory && plan_.settings.memory->heap)
        DescribeCommandFiles(options_.workload[0], &plan_.origin);
    }
    // After the command's fork, which would inherit it.
    const Status protection = ProtectFromMemoryPressure();
    // Opening a FIFO blocks, and Ctrl-C must still end that.
    if (!plan_.settings.is_persistent()) RETURN_IF_ERROR(files_.Prepare());
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      // nohup has asked for that.
      if (number == SIGHUP && std::signal(number, SIG_IGN) == SIG_IGN) continue;
      signals_.push_back(Watch::Signal(&loop_, number, [this, number] { OnStopSignal(number); }));
    }
    signals_.push_back(Watch::Signal(&loop_, SIGCHLD, [this] { CheckWorkload(); }));
    for (Watch& signal : signals_) signal.Start();

    ASSIGN_OR_RETURN(UniqueFd socket, Connect());
    // Another process's service can finish a single file without its client.
    const bool must_survive = service_ || plan_.settings.output.rotates() ||
                              plan_.settings.trigger_mode == TriggerMode::kSnapshot;
    const RecordingClient::Style style{
        .quiet = options_.quiet,
        .shows_progress = !options_.quiet && isatty(STDERR_FILENO) != 0,
        .warning = must_survive && !options_.config.once ? protection.message() : ""};
    client_.emplace(&loop_, std::move(socket), plan_, &files_, style,
                    RecordingClient::Hooks{[this] { OnReady(); },
                                           [this](bool succeeded) {
                                             if (!succeeded) exit_status_ = kExitFailed;
                                             loop_.Quit();
                                           }});
    return {};
  }

  // The service's sandbox can refuse perf events and uprobes, which root itself may use. A
  // recording that is to be found through the service still goes there.
  bool IsBetterOffAlone() const {
    const RecordingSettings& settings = plan_.settings;
    const bool is_sought = !options_.socket.empty() || !settings.name.empty() ||
                           !settings.triggers.empty() || options_.background;
    return geteuid() == 0 && settings.WantsStacks() && !is_sought;
  }

  Result<UniqueFd> Connect() {
    if (options_.tracefs.empty() && !IsBetterOffAlone()) {
      Result<UniqueFd> socket = ConnectToService(SocketPath(options_));
      if (socket.ok() || !options_.socket.empty()) return socket;
      const bool is_refused_by_both = !options_.config.once &&
                                      socket.status().error_number() == EACCES &&
                                      OpenTracefs("").status().error_number() == EACCES;
      if (is_refused_by_both) return socket;
    }
    ASSIGN_OR_RETURN(SocketPair sockets, MakeSocketPair());
    service_.emplace(&loop_, LaunchOwnProbes(options_.tracefs));
    RETURN_IF_ERROR(service_->Start());
    service_->Accept(std::move(sockets.far), geteuid());
    return std::move(sockets.near);
  }

  void OnReady() {
    const Status released = workload_ && !is_stopping_ ? workload_->Release() : Status();
    if (!released.ok()) return OnCommandCannotRun(released);
    if (const Status replaced = files_.ReplaceEarlierTrace(); !replaced.ok()) {
      exit_status_ = ExitStatus(replaced);
      return client_->Stop();
    }
    if (options_.background) Detach();
  }

  void OnCommandCannotRun(const Status& error) {
    // As in a shell.
    command_status_ = error.error_number() == ENOENT ? 127 : 126;
    exit_status_ = ExitStatus(error, options_.pass_status ? *command_status_ : kExitFailed);
    if (files_.KeepEarlierTrace()) {
      Say("the earlier " + output_ + " is kept");
      return loop_.Quit();
    }
    client_->Stop(command_status_);
  }

  void CheckWorkload() {
    const std::optional<int> status = workload_ ? workload_->Reap(false) : std::nullopt;
    if (!status) return;
    if (*status != 0 && !is_stopping_) Say(options_.workload[0] + " " + DescribeExit(*status));
    command_status_ = ShellStatusOf(*status);
    client_->Stop(command_status_);
  }

  // `timeout` and terminals deliver one signal twice, so only a later Ctrl-C is impatience.
  void OnStopSignal(int number) {
    if (!is_stopping_) {
      is_stopping_ = true;
      patience_.StartOnce(kPatienceMs);
      client_->Stop();
    } else if (number == SIGINT && !patience_.started()) {
      Say("interrupted again, so the trace is incomplete");
      // The probes process restores tracefs when this one has gone.
      _exit(kExitFailed);
    }
  }

  static constexpr uint64_t kPatienceMs = 1000;

  const Options& options_;
  RecordingPlan plan_;
  const std::string output_;
  OutputFiles files_;
  EventLoop loop_;
  std::unique_ptr<Workload> workload_;
  std::vector<Watch> signals_;
  Watch patience_ = Watch::Timer(&loop_, [] {});
  std::optional<Service> service_;
  std::optional<RecordingClient> client_;
  bool is_stopping_ = false;
  int exit_status_ = kExitDone;
  std::optional<int> command_status_;
};

Status CheckUsage(const Options& options) {
  const ConfigFlags& flags = options.config;
  if (options.config_files.empty() && flags.events.empty() && flags.apps.empty() &&
      flags.triggers.empty() && flags.stack_events.empty() && !flags.wants_stacks_of_memory() &&
      !flags.persistent && !flags.recovers)
    return Error(
        "name a config with --config, or categories and events to record.\nRun `tracerd --help` "
        "for the options.");
  const bool is_only_memory = flags.events.size() == 1 && flags.events[0] == kMemoryPresetName;
  if (flags.once && (!is_only_memory || !options.workload.empty()))
    return Error("--once goes with `memory` alone, and runs no command");
  if (flags.follow && flags.pids.empty() && options.workload.empty())
    return Error("--follow needs --pid or -- COMMAND");
  if (options.pass_status && (options.workload.empty() || options.background))
    return Error("--pass-status needs -- COMMAND, and cannot go with --background");
  if (options.background && options.output == "-") return Error("--background needs a file for -o");
  return {};
}

}  // namespace

int RecordOnce(const Options& options) {
  if (const Status usage = CheckUsage(options); !usage.ok())
    return ExitStatus(usage, kExitBadUsage);
  Result<RecordingPlan> plan =
      PlanRecording(options.config_files.empty() ? "" : options.config_files[0],
                    options.is_binary_config, options.config);
  if (!plan.ok()) return ExitStatus(plan.status(), kExitBadUsage);
  for (const std::string& warning : plan->warnings) Say("warning: " + warning);
  const RecordingSettings& settings = plan->settings;
  if (settings.memory && settings.memory->heap && settings.ftrace->kernel.pids.empty() &&
      options.workload.empty())
    return ExitStatus(Error("--heap needs --pid or -- COMMAND: it would slow every process down"),
                      kExitBadUsage);
  if (options.config.keep_files != 0 && !settings.output.rotates() &&
      settings.trigger_mode != TriggerMode::kSnapshot)
    Say("warning: --keep has no effect without --rotate-size, --rotate-time or --trigger-on");
  if (settings.is_persistent() && !options.output.empty())
    return ExitStatus(Error("a persistent recording writes no file. `tracerd recover -o FILE` "
                            "does, after a reboot"),
                      kExitBadUsage);
  if (options.dry_run) return DryRun(options, *plan);

  if (!plan->triggers_to_fire.empty()) {
    int worst = kExitDone;
    for (const std::string& name : plan->triggers_to_fire)
      worst = std::max(worst, FireTrigger(options, name));
    return worst;
  }

  std::string output = options.output.empty() ? plan->output_path : options.output;
  if (output.empty()) output = OutputFiles::kDefaultPath;
  if (const Status forked = options.background ? ForkIntoBackground() : Status(); !forked.ok())
    return ExitStatus(forked);
  return Recorder(options, std::move(*plan), output).Run();
}

}  // namespace tracerd
