#include "daemon/client/service_client.h"

#include <optional>
#include <utility>

#include "daemon/service/control_socket.h"

namespace tracerd {

ServiceClient::ServiceClient(EventLoop* loop, UniqueFd socket, OutputFiles* files, OnReply on_reply)
    : files_(files),
      on_reply_(std::move(on_reply)),
      channel_(
          loop, std::move(socket),
          [this](const std::string& message) { return OnMessage(message); },
          [this](const std::string& refusal) {
            control::Reply reply;
            reply.set_error(refusal.empty() ? "the service has gone" : refusal);
            on_reply_(reply);
          }) {}

std::string ServiceClient::TakePath(uint32_t file) {
  auto entry = paths_.extract(file);
  return entry ? std::move(entry.mapped()) : "";
}

bool ServiceClient::OnMessage(const std::string& message) {
  control::Reply reply;
  if (!reply.ParseFromString(message) || (reply.has_need_output() && files_ == nullptr))
    return false;
  if (reply.has_need_output()) {
    SendFile(reply.need_output());
  } else {
    on_reply_(reply);
  }
  return true;
}

void ServiceClient::SendFile(const control::Reply::NeedOutput& need) {
  const Result<OutputFiles::File> file =
      need.purpose() == control::Reply::NeedOutput::TRIGGERED_SNAPSHOT ? files_->TakeSnapshot()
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
    if (!answer) answer = reply;
    loop.Quit();
  });
  client.Send(request);
  loop.Run();
  control::Reply reply = answer.value_or(control::Reply());
  if (reply.has_error()) return Status(reply.error());
  return reply;
}

}  // namespace tracerd
