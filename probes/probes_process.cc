#include "probes/probes_process.h"

#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <map>

#include "probes/atrace/atrace.h"
#include "probes/recording_probes.h"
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
            [this](const std::string&) { loop_.Quit(); }) {}

  ~Probes() {
    while (!recordings_.empty()) Remove(recordings_.begin()->first);
  }

  void Run() {
    // What a dead probes process left goes at once, not with the next recording.
    if (OpenHub().ok() && hub_->tracefs().is_live()) hub_->muxer().BeginSetUp();
    loop_.Run();
  }

 private:
  bool OnRequest(const std::string& message) {
    control::ProbesRequest request;
    if (!request.ParseFromString(message)) return false;
    const uint32_t id = request.recording();
    control::ProbesReply reply;
    if (request.has_start()) {
      if (const Status started = Start(id, request.start()); !started.ok()) {
        Remove(id);
        reply.set_failed(started.message());
        Send(id, reply);
      }
      return true;
    }
    const auto found = recordings_.find(id);
    if (found == recordings_.end()) return true;
    if (request.has_flush()) {
      found->second->Flush();
      reply.set_flushed(true);
      found->second->Reply(reply);
    } else {
      found->second->Stop();
      found->second->Reply({});
      Remove(id);
      reply.set_stopped(true);
      Send(id, reply);
    }
    return true;
  }

  Status OpenHub() {
    if (hub_) return {};
    ASSIGN_OR_RETURN(std::unique_ptr<Tracefs> tracefs, OpenTracefs(tracefs_directory_));
    hub_.emplace(&loop_, std::move(tracefs));
    return {};
  }

  Status Start(uint32_t id, const control::ProbesRequest::Start& start) {
    const UniqueFd memory = channel_.TakeDescriptor();
    ASSIGN_OR_RETURN(SharedRing ring, SharedRing::Map(memory.get(), channel_.TakeDescriptor()));
    ASSIGN_OR_RETURN(const RecordingSettings settings, ResolveSettings(start.config()));
    if (settings.ftrace) RETURN_IF_ERROR(OpenHub());
    const bool has_atrace = settings.ftrace && hub_->tracefs().is_live() && Atrace::IsAvailable();
    auto& recording = recordings_[id] = std::make_unique<RecordingProbes>(
        &loop_, settings, std::move(ring), kFirstProbesSequence + start.restarts(),
        [this, id](control::ProbesReply reply) { Send(id, std::move(reply)); });
    control::ProbesReply reply;
    ASSIGN_OR_RETURN(*reply.mutable_started(),
                     recording->Start(settings.ftrace ? &*hub_ : nullptr, has_atrace));
    if (const Status markers = has_atrace ? atrace_.Add(id, *settings.ftrace) : Status();
        !markers.ok()) {
      reply.mutable_started()->add_note("app markers are off: " + markers.message());
    }
    recording->Reply(reply);
    recording->ReadInitialState();
    malloc_trim(0);
    return {};
  }

  void Remove(uint32_t id) {
    atrace_.Remove(id);
    recordings_.erase(id);
    malloc_trim(0);
  }

  void Send(uint32_t id, control::ProbesReply reply) {
    reply.set_recording(id);
    channel_.Send(reply.SerializeAsString());
  }

  const std::string tracefs_directory_;
  EventLoop loop_;
  Channel channel_;
  Atrace atrace_;
  std::optional<RingHub> hub_;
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
  Probes(std::move(socket), tracefs_directory).Run();
}

}  // namespace tracerd
