#include "daemon/service/service.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "base/strings.h"

namespace tracerd {
namespace {

uint64_t MaxBufferMemory() {
  return std::min<uint64_t>(uint64_t{4} << 30,
                            uint64_t{1} * sysconf(_SC_PHYS_PAGES) * getpagesize() / 2);
}

bool MayControl(const Connection& client, const Recording& recording) {
  return client.uid() == 0 || client.uid() == recording.owner()->uid();
}

}  // namespace

Service::Service(EventLoop* loop, ProbesLauncher launch_probes)
    : loop_(loop),
      probes_(loop, std::move(launch_probes),
              {[this](const control::ProbesReply& reply) {
                 if (const auto found = recordings_.find(reply.recording());
                     found != recordings_.end())
                   found->second->OnProbesReply(reply);
               },
               [this](const std::string& how) {
                 for (const auto& entry : recordings_) entry.second->OnProbesDeath(how);
               }}),
      tidy_timer_(Watch::Timer(loop, [this] { Tidy(); })) {}

void Service::Accept(UniqueFd socket, uid_t uid) {
  auto connection = std::make_shared<Connection>(
      loop_, std::move(socket), uid,
      Connection::Callbacks{
          [this](Connection* from, const control::Request& request) { OnRequest(from, request); },
          [this](Connection*) { tidy_timer_.StartOnce(0); }});
  const size_t same_user =
      std::ranges::count_if(clients_, [&](const auto& entry) { return entry.first->uid() == uid; });
  if (same_user >= kMaxConnectionsOfUser)
    return connection->SendError(
        fmt::format("this user has {} connections, which is the limit", same_user));
  clients_[connection.get()].connection = connection;
}

void Service::OnRequest(Connection* from, const control::Request& request) {
  Status status;
  if (request.has_record()) status = Record(from, request.record(), request.origin());
  if (request.has_stop()) status = Stop(from, request);
  if (request.has_snapshot()) status = Snapshot(from, request.snapshot());
  if (request.has_trigger()) Trigger(from, request.trigger());
  if (request.has_status()) SendStatus(from);
  if (!status.ok()) from->SendError(status.message());
}

Status Service::Record(Connection* from, const std::string& config, const control::Origin& origin) {
  if (after_shutdown_) return Error("the service is shutting down");
  if (recordings_.size() >= kMaxRecordings)
    return Error("the service has {} recordings, which is its limit", recordings_.size());
  ASSIGN_OR_RETURN(RecordingSettings settings, ResolveSettings(config));
  uint64_t memory = settings.TotalBufferSize();
  for (const auto& [id, other] : recordings_) {
    if (other->owner() == from) return Error("this connection has a recording already");
    if (other->name() == settings.name)
      return Error("a recording named \"{}\" is running already", settings.name);
    memory += other->settings().TotalBufferSize();
  }
  if (memory > MaxBufferMemory())
    return Error("the recordings' buffers would take {}, over the limit of {}", FormatBytes(memory),
                 FormatBytes(MaxBufferMemory()));
  const uint32_t id = ++recordings_made_;
  recordings_[id] =
      std::make_unique<Recording>(loop_, &probes_, from, id, config, origin, std::move(settings),
                                  [this] { tidy_timer_.StartOnce(0); });
  probes_.SetWatched(true);
  recordings_[id]->Begin();
  return {};
}

Result<Recording*> Service::FindOwned(const Connection* from, const std::string& name) const {
  for (const auto& [id, recording] : recordings_) {
    if (name.empty() ? recording->owner() != from : recording->name() != name) continue;
    if (MayControl(*from, *recording)) return recording.get();
    return Error("\"{}\" belongs to user {}, and only its owner or root may do that", name,
                 recording->owner()->uid());
  }
  for (const Failure& failure : failures_) {
    if (failure.name == name && (from->uid() == 0 || from->uid() == failure.owner))
      return Error("the recording \"{}\" has failed: {}", name, failure.error);
  }
  return Error("there is no recording named \"{}\"", name);
}

Status Service::Stop(Connection* from, const control::Request& request) {
  const std::string& name = request.stop();
  const Result<Recording*> recording = FindOwned(from, name);
  // A client's own recording can have ended while its request was under way.
  if (!recording.ok()) return name.empty() ? Status() : recording.status();
  clients_[from].awaited = *recording;
  // A command's end hurries nobody, so its trace may wait for a pipe's reader as any output does.
  if (request.has_command_exit_status() && name.empty()) {
    (*recording)->NoteCommandExit(request.command_exit_status());
  } else {
    (*recording)->owner()->LimitStalls();
  }
  (*recording)->Stop();
  return {};
}

Status Service::Snapshot(Connection* from, const std::string& name) {
  ASSIGN_OR_RETURN(Recording* const recording, FindOwned(from, name));
  recording->PrepareSnapshot([recording, weak = std::weak_ptr(clients_[from].connection)](
                                 const Status& status) {
    const std::shared_ptr<Connection> client = weak.lock();
    if (!client) return;
    if (!status.ok()) return client->SendError(status.message());
    if (client->open_files() != 0)
      return client->SendError("this connection has a file open already");
    client->LimitStalls();
    recording->WriteSnapshot(
        client->OpenFile(control::Reply::NeedOutput::TRACE, recording->settings().output).get());
  });
  return {};
}

void Service::Trigger(Connection* from, const std::string& name) {
  control::Reply reply;
  reply.set_triggered(0);
  for (const auto& [id, recording] : recordings_) {
    const TriggerSettings* const trigger = recording->FindTrigger(name);
    if (trigger == nullptr) continue;
    if (!trigger->anyone_may_fire && !MayControl(*from, *recording)) {
      reply.set_refused_triggers(reply.refused_triggers() + 1);
    } else if (recording->Fire(name)) {
      reply.set_triggered(reply.triggered() + 1);
    }
  }
  from->Send(reply);
}

void Service::SendStatus(Connection* to) const {
  control::Reply reply;
  reply.mutable_status()->set_service_pid(getpid());
  reply.mutable_status()->set_probes_pid(probes_.pid());
  for (const auto& entry : recordings_)
    *reply.mutable_status()->add_recording() = entry.second->State(false);
  to->Send(reply);
}

void Service::Shutdown(Callback done) {
  after_shutdown_ = std::move(done);
  Tidy();
}

void Service::NoteEnd(const control::RecordingState& state) {
  std::erase_if(failures_, [&](const Failure& failure) { return failure.name == state.name(); });
  if (state.has_error()) failures_.push_back({state.name(), state.owner_uid(), state.error()});
  if (failures_.size() > kMaxRecordings) failures_.pop_front();
}

void Service::Tidy() {
  const size_t before = recordings_.size() + clients_.size();
  std::erase_if(recordings_, [&](const auto& entry) {
    Recording* const recording = entry.second.get();
    Connection* const owner = recording->owner();
    if (after_shutdown_) owner->LimitStalls();
    if (after_shutdown_ || owner->is_gone() || !owner->output_status().ok()) recording->Stop();
    if (!recording->has_ended() || owner->open_files() != 0) return false;
    control::Reply reply;
    *reply.mutable_finished() = recording->State(true);
    if (!owner->output_status().ok())
      reply.mutable_finished()->set_error("cannot write the trace: " +
                                          owner->output_status().message());
    NoteEnd(reply.finished());
    for (auto& [connection, client] : clients_) {
      if (connection != owner && client.awaited != recording) continue;
      client.connection->Send(reply);
      client.awaited = nullptr;
    }
    return true;
  });
  std::erase_if(clients_, [&](const auto& entry) {
    return entry.first->is_gone() && entry.first->open_files() == 0 &&
           std::ranges::none_of(recordings_, [&](const auto& recording) {
             return recording.second->owner() == entry.first;
           });
  });
  probes_.SetWatched(!recordings_.empty());
  if (recordings_.size() + clients_.size() != before) malloc_trim(0);
  if (after_shutdown_ && recordings_.empty()) after_shutdown_();
}

}  // namespace tracerd
