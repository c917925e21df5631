#include "probes/probes_process.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <map>

#include "base/memory_protection.h"
#include "probes/atrace/atrace.h"
#include "probes/ftrace/ring_hub.h"
#include "probes/recording_probes.h"
#include "probes/sources.h"
#include "protos/trace_format.h"
#include "transport/channel.h"

namespace tracerd {
namespace {

class Probes {
 public:
  Probes(UniqueFd socket, std::string tracefs_directory)
      : tracefs_directory_(std::move(tracefs_directory)),
        channel_(
            &loop_, std::move(socket),
            [this](const std::string& message) { return OnRequest(message); },
            [this](const std::string&) { OnServiceGone(); }) {}

  void Run() {
    // What a dead probes process left goes at once, not with the next recording.
    if (OpenHub().ok()) hub_->ClearLeftovers();
    loop_.Run();
  }

 private:
  bool OnRequest(const std::string& message) {
    control::ProbesRequest request;
    if (!request.ParseFromString(message)) return false;
    const uint32_t id = request.recording();
    if (request.has_ping()) {
      control::ProbesReply reply;
      reply.set_pong(true);
      Send(id, reply);
    } else if (request.has_start()) {
      if (const Status started = Start(id, request.start()); !started.ok()) Remove(id, started);
    } else if (const auto found = recordings_.find(id); found != recordings_.end()) {
      request.has_flush() ? found->second->Flush() : found->second->Stop();
    }
    return true;
  }

  Status OpenHub() {
    if (hub_) return {};
    ASSIGN_OR_RETURN(std::unique_ptr<Tracefs> tracefs, OpenTracefs(tracefs_directory_));
    hub_ = MakeRingHub(&loop_, std::move(tracefs));
    return {};
  }

  Status Start(uint32_t id, const control::ProbesRequest::Start& start) {
    const UniqueFd memory = channel_.TakeDescriptor();
    ASSIGN_OR_RETURN(SharedRing ring, SharedRing::Map(memory.get(), channel_.TakeDescriptor()));
    ASSIGN_OR_RETURN(RecordingSettings settings, ResolveSettings(start.config()));
    if (settings.ftrace) {
      settings.ftrace->pid_namespace = start.origin().pid_namespace();
      settings.ftrace->command_pid = start.origin().command_pid();
    }
    if (settings.ftrace || settings.frozen) RETURN_IF_ERROR(OpenHub());
    const RecordingProbes::Hooks hooks{
        .send = [this, id](control::ProbesReply reply) { Send(id, std::move(reply)); },
        .on_end =
            [this, id](const Status& status) {
              loop_.Post([this, id, status] { Remove(id, status); });
            }};
    const uint32_t sequence =
        settings.frozen ? kRecoverySequence : kFirstProbesSequence + start.restarts();
    recordings_[id] = std::make_unique<RecordingProbes>(
        &loop_, settings, PacketSink(std::move(ring), sequence, settings.MainBuffer()), hooks);
    recordings_[id]->Start(ChooseSources(settings, start.origin()));
    return {};
  }

  SourceList ChooseSources(const RecordingSettings& settings, const control::Origin& origin) {
    if (settings.frozen) return FrozenSources(hub_.get());
    if (settings.ftrace && !hub_->tracefs().is_live()) return DumpSources(hub_.get());
    return LiveSources(hub_.get(), &atrace_, origin);
  }

  void Remove(uint32_t id, const Status& status) {
    recordings_.erase(id);
    WhenTracefsIsRestored([this, id, status] {
      control::ProbesReply reply;
      status.ok() ? reply.set_stopped(true) : reply.set_failed(status.message());
      Send(id, reply);
      malloc_trim(0);
    });
  }

  void OnServiceGone() {
    recordings_.clear();
    atrace_.WhenDone([this] { WhenTracefsIsRestored([this] { loop_.Quit(); }); });
  }

  void WhenTracefsIsRestored(const Callback& then) { hub_ ? hub_->WhenRestored(then) : then(); }

  void Send(uint32_t id, control::ProbesReply reply) {
    reply.set_recording(id);
    channel_.Send(reply.SerializeAsString());
    // Setting up has read much that is not needed again. So may a burst, since the last flush.
    if (reply.has_started() || reply.has_flushed()) malloc_trim(0);
  }

  const std::string tracefs_directory_;
  EventLoop loop_;
  Channel channel_;
  Atrace atrace_{&loop_};
  std::unique_ptr<RingHub> hub_;
  std::map<uint32_t, std::unique_ptr<RecordingProbes>> recordings_;
};

}  // namespace

void RunProbes(UniqueFd socket, const std::string& tracefs_directory) {
  prctl(PR_SET_NAME, "tracerd-probes");
  // Signals to the whole process group are for the service, which still needs the last events.
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE})
    std::signal(signal_number, SIG_IGN);
  // Each CPU of each instance takes a descriptor.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // Where it is allowed, this keeps the rings drained while every core is busy.
  setpriority(PRIO_PROCESS, 0, -10);
  // The service has the same rights, and tells the user if they are not enough.
  (void)ProtectFromMemoryPressure();
  // A heap for each worker would only add to an idle service's memory.
  mallopt(M_ARENA_MAX, 1);
  // A child that kept it open would hide this process's death from the service.
  fcntl(socket.get(), F_SETFD, FD_CLOEXEC);
  Probes(std::move(socket), tracefs_directory).Run();
}

}  // namespace tracerd
