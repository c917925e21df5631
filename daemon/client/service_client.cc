#include "daemon/client/service_client.h"

#include <optional>
#include <utility>

#include "base/file_sync.h"
#include "daemon/service/control_socket.h"

namespace tracerd {
namespace {

constexpr uint32_t kMaxSilentSeconds = 15;
constexpr uint64_t kPingPeriodMs = 2000;

}  // namespace

ServiceClient::ServiceClient(EventLoop* loop, UniqueFd socket, OutputFiles* files, OnReply on_reply)
    : files_(files),
      on_reply_(std::move(on_reply)),
      channel_(
          loop, std::move(socket),
          [this](const std::string& message) { return OnMessage(message); },
          [this](const std::string& refusal) {
            ReportError(refusal.empty() ? "the service has gone" : refusal);
          }),
      ping_timer_(Watch::Timer(loop,
                               [this] {
                                 control::Request request;
                                 request.set_status(true);
                                 Send(request);
                               })),
      silence_(
          loop,
          [this] {
            ReportError(fmt::format("the service has not answered for {} s", kMaxSilentSeconds));
          }),
      syncs_(loop) {}

void ServiceClient::ReportLast(const control::Reply& reply) {
  syncs_.WhenDone([this, reply] { on_reply_(reply); });
}

void ServiceClient::ReportError(const std::string& message) {
  control::Reply reply;
  reply.set_error(message);
  ReportLast(reply);
}

void ServiceClient::LimitSilence() {
  ping_timer_.StartEvery(kPingPeriodMs);
  silence_.Start(kMaxSilentSeconds);
}

void ServiceClient::AllowSilence() {
  ping_timer_.Stop();
  silence_.Stop();
}

std::string ServiceClient::TakePath(uint32_t file) {
  auto entry = paths_.extract(file);
  return entry ? std::move(entry.mapped()) : "";
}

bool ServiceClient::OnMessage(const std::string& message) {
  control::Reply reply;
  if (!reply.ParseFromString(message) || (reply.has_need_output() && files_ == nullptr))
    return false;
  if (silence_.started()) silence_.Start(kMaxSilentSeconds);
  if (reply.has_need_output()) {
    wanted_.push_back(reply.need_output());
    SendWantedFiles();
  } else if (paths_.contains(reply.file_closed().file())) {
    OnFileClosed(reply);
  } else if (reply.has_finished() || reply.has_error()) {
    ReportLast(reply);
  } else {
    if (files_ != nullptr && (reply.has_started() || reply.has_progress()))
      files_->PrepareNextSnapshot();
    on_reply_(reply);
  }
  return true;
}

void ServiceClient::OnFileClosed(const control::Reply& reply) {
  const std::string path = paths_.at(reply.file_closed().file());
  const auto close = [this, path, reply](const Status& synced) {
    control::Reply result = reply;
    control::Reply::FileClosed* const file = result.mutable_file_closed();
    if (!synced.ok() && !file->has_error()) file->set_error(synced.message());
    if (const Status kept = files_->OnClosed(path, !file->has_error()); !kept.ok())
      file->set_error(kept.message());
    SendWantedFiles();
    on_reply_(result);
  };
  if (const std::optional<std::string> to_sync = files_->PathToSync(path)) {
    syncs_.Run([path = *to_sync] { return SyncFileAndName(path); }, close);
  } else {
    close({});
  }
}

void ServiceClient::SendWantedFiles() {
  for (; !wanted_.empty() && !files_->is_busy(); wanted_.pop_front()) SendFile(wanted_.front());
}

void ServiceClient::SendFile(const control::Reply::NeedOutput& need) {
  const Result<OutputFile> file = need.purpose() == control::Reply::NeedOutput::TRIGGERED_SNAPSHOT
                                      ? files_->TakeSnapshot()
                                      : files_->TakeTrace();
  control::Request request;
  request.mutable_output()->set_file(need.file());
  if (!file.ok()) {
    request.mutable_output()->set_error(file.status().message());
    return Send(request);
  }
  paths_[need.file()] = file->path;
  channel_.Send(request.SerializeAsString(), {file->fd.get()});
}

Result<control::Reply> AskService(const std::string& socket_path, const control::Request& request,
                                  OutputFiles* files) {
  ASSIGN_OR_RETURN(UniqueFd socket, ConnectToService(socket_path));
  EventLoop loop;
  std::optional<control::Reply> answer;
  ServiceClient client(&loop, std::move(socket), files, [&](const control::Reply& reply) {
    if (reply.has_status() && !request.has_status()) return;
    if (!answer) answer = reply;
    loop.Quit();
  });
  client.Send(request);
  client.LimitSilence();
  loop.Run();
  control::Reply reply = answer.value_or(control::Reply());
  if (reply.has_error()) return Status(reply.error());
  return reply;
}

}  // namespace tracerd
