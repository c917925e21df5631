// Runs the service, with the recordings that start with it.

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <list>
#include <optional>

#include "base/memory_protection.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/recording_client.h"
#include "daemon/cli/recover_command.h"
#include "daemon/cli/summary.h"
#include "daemon/service/control_socket.h"
#include "daemon/service/service.h"

namespace tracerd {
namespace {

struct BootRecording {
  RecordingPlan plan;
  std::optional<OutputFiles> files;
  std::optional<RecordingClient> client;
  bool has_started = false;
};

Status Plan(const std::string& config_file, const Options& options, BootRecording* recording) {
  const std::string stem = std::filesystem::path(config_file).stem();
  const ConfigFlags flags{.default_name = stem,
                          .compression = options.config.compression,
                          .rotation_size = options.config.rotation_size,
                          .rotation_period_ms = options.config.rotation_period_ms,
                          .keep_files = options.config.keep_files};
  ASSIGN_OR_RETURN(recording->plan, PlanRecording(config_file, false, flags));
  if (!recording->plan.triggers_to_fire.empty())
    return Error("{} fires triggers, and records nothing", config_file);
  for (const std::string& warning : recording->plan.warnings)
    Say(fmt::format("warning: {}: {}", config_file, warning));
  const std::string& path = recording->plan.output_path;
  // Several recordings would mix there.
  if (path == "-") return Error("{}: with `serve`, output_path must name a file", config_file);
  OutputFiles::Naming naming =
      NamingFor(recording->plan.settings,
                path.empty() ? fmt::format("{}/{}.pftrace", options.output_directory, stem) : path);
  // A restart must not replace the trace of what went wrong.
  naming.is_numbered = true;
  recording->files.emplace(naming);
  return {};
}

// A crash loop must not fill the disk.
constexpr uint32_t kCrashTracesKept = 10;

Status PlanRecovery(const Options& options, BootRecording* recovery) {
  ASSIGN_OR_RETURN(recovery->plan, PlanRecording("", false, {.recovers = true}));
  OutputFiles::Naming naming =
      NamingFor(recovery->plan.settings, options.output_directory + "/crash.pftrace");
  naming.is_numbered = true;
  naming.keep = kCrashTracesKept;
  return recovery->files.emplace(naming).Prepare();
}

Status PlanPersistent(BootRecording* recording) {
  ASSIGN_OR_RETURN(recording->plan, PlanRecording("", false, {.persistent = true}));
  recording->files.emplace(OutputFiles::Naming());
  return {};
}

class Server {
 public:
  explicit Server(const Options& options)
      : options_(options), service_(&loop_, LaunchOwnProbes(options.tracefs)) {}

  int Run() {
    for (const std::string& file : options_.config_files) {
      if (const Status planned = Plan(file, options_, &recordings_.emplace_back()); !planned.ok())
        return ExitStatus(planned, kExitBadUsage);
    }
    if (options_.config.persistent) {
      if (const Status planned = PlanPersistent(&recordings_.emplace_back()); !planned.ok())
        return ExitStatus(planned, kExitBadUsage);
    }
    if (const Status started = Start(); !started.ok()) return ExitStatus(started);
    loop_.Run();
    return exit_status_;
  }

 private:
  Status Start() {
    if (const Status protection = ProtectFromMemoryPressure(); !protection.ok())
      Say("warning: " + protection.message());
    for (BootRecording& recording : recordings_) {
      if (!recording.plan.settings.is_persistent()) RETURN_IF_ERROR(recording.files->Prepare());
    }
    const std::optional<std::string> crash = FindUnrecoveredCrash(options_.tracefs);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      signals_.push_back(Watch::Signal(&loop_, number, [this] { Shutdown(); }));
      signals_.back().Start();
    }
    ASSIGN_OR_RETURN(listener_, Listener::Open(&loop_, SocketPath(options_), options_.group,
                                               [this](UniqueFd socket, uid_t uid) {
                                                 service_.Accept(std::move(socket), uid);
                                               }));
    RETURN_IF_ERROR(service_.Start());
    if (const Status begun = crash ? Recover(*crash) : Status(); !begun.ok())
      Say("warning: cannot make a trace of the last boot's crash: " + begun.message());
    for (BootRecording& recording : recordings_) {
      const auto on_ready = [this, &recording] {
        recording.has_started = true;
        OnReady();
      };
      const auto on_end = [this, &recording](bool succeeded) {
        // A fallback kernel has no such ring, and that must not cost the history too.
        const bool is_forgiven = !recording.has_started && recording.plan.settings.is_persistent();
        if (is_forgiven) {
          Say("warning: the service goes on, but a crash will leave no trace");
          OnReady();
        }
        OnEnd(succeeded || is_forgiven);
      };
      RETURN_IF_ERROR(Begin(&recording, {on_ready, on_end}));
    }
    OnReady();
    return {};
  }

  Status Begin(BootRecording* recording, RecordingClient::Hooks hooks) {
    ASSIGN_OR_RETURN(SocketPair sockets, MakeSocketPair());
    service_.Accept(std::move(sockets.far), geteuid());
    ++running_;
    recording->client.emplace(&loop_, std::move(sockets.near), recording->plan, &*recording->files,
                              RecordingClient::Style{}, std::move(hooks));
    return {};
  }

  // If it fails, the service goes on, and its next start tries again.
  Status Recover(const std::string& directory) {
    RETURN_IF_ERROR(PlanRecovery(options_, &recovery_));
    const auto on_end = [this, directory](bool succeeded) {
      if (succeeded) ExitStatus(MarkRecovered(directory));
      OnEnd(/*succeeded=*/true);
    };
    return Begin(&recovery_, {[] {}, on_end});
  }

  // Called once for the socket and once for each recording.
  void OnReady() {
    if (++ready_ != recordings_.size() + 1) return;
    Say("serving on " + SocketPath(options_));
    NotifyReady();
  }

  void OnEnd(bool succeeded) {
    --running_;
    // Init must learn that a recording could not start. One that fails later spares the others.
    if (!succeeded && ready_ <= recordings_.size()) {
      exit_status_ = kExitFailed;
      Shutdown();
    }
    if (has_shut_down_ && running_ == 0) loop_.Quit();
  }

  void Shutdown() {
    listener_.reset();
    loop_.Post([this] {
      service_.Shutdown([this] {
        has_shut_down_ = true;
        if (running_ == 0) loop_.Quit();
      });
    });
  }

  const Options& options_;
  EventLoop loop_;
  std::vector<Watch> signals_;
  Service service_;
  std::unique_ptr<Listener> listener_;
  std::list<BootRecording> recordings_;
  BootRecording recovery_;
  size_t running_ = 0;
  size_t ready_ = 0;
  bool has_shut_down_ = false;
  int exit_status_ = kExitDone;
};

}  // namespace

int Serve(const Options& options) { return Server(options).Run(); }

}  // namespace tracerd
