#include "test/releases/released_client.h"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <chrono>
#include <cstring>

#include "base/files.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

namespace pb = google::protobuf;

constexpr std::chrono::seconds kPatience{20};

void Require(bool condition, const std::string& failure) {
  if (!condition) throw std::runtime_error(failure);
}

// interface_test holds today's TraceConfig to the release's field numbers.
std::string SerializeConfig(const std::string& text) {
  const ProtoFile schema(".", "protos/trace_config.proto");
  pb::DynamicMessageFactory factory;
  const std::unique_ptr<pb::Message> config(
      factory.GetPrototype(&schema.Message("perfetto.protos.TraceConfig"))->New());
  Require(pb::TextFormat::ParseFromString(text, config.get()), "no TraceConfig: " + text);
  return config->SerializeAsString();
}

}  // namespace

ReleasedClient::ReleasedClient(const std::string& release_directory, const std::string& socket_path)
    : protocol_(release_directory, "control.proto"),
      socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const timeval timeout{.tv_sec = kPatience.count()};
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  Require(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0,
          "cannot connect to " + socket_path);
}

std::unique_ptr<pb::Message> ReleasedClient::NewMessage(const std::string& name) {
  const pb::Descriptor& type = protocol_.Message("tracerd.control." + name);
  return std::unique_ptr<pb::Message>(factory_.GetPrototype(&type)->New());
}

void ReleasedClient::Send(const std::string& request, int descriptor) {
  const std::unique_ptr<pb::Message> message = NewMessage("Request");
  Require(pb::TextFormat::ParseFromString(request, message.get()), "no Request: " + request);
  SendMessage(*message, descriptor);
}

void ReleasedClient::Record(const std::string& config) {
  const std::unique_ptr<pb::Message> message = NewMessage("Request");
  const pb::FieldDescriptor* field = message->GetDescriptor()->FindFieldByName("record");
  message->GetReflection()->SetString(message.get(), field, SerializeConfig(config));
  SendMessage(*message, -1);
}

ProtoView ReleasedClient::GiveOutput(const std::string& path) {
  ProtoView need = Receive("need_output").Message("need_output");
  const UniqueFd file = OrThrow(OpenFile(path, O_WRONLY | O_CREAT | O_EXCL));
  Send(fmt::format("output {{ file: {} }}", need.Int("file")), file.get());
  return need;
}

// A message follows its size, a little-endian uint32.
void ReleasedClient::SendMessage(const pb::Message& request, int descriptor) {
  const std::string body = request.SerializeAsString();
  const uint32_t size = htole32(body.size());
  std::string frame = std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + body;

  iovec data{frame.data(), frame.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(descriptor))] = {};
  if (descriptor >= 0) {
    header.msg_control = control;
    header.msg_controllen = sizeof(control);
    cmsghdr* const rights = CMSG_FIRSTHDR(&header);
    *rights = {CMSG_LEN(sizeof(descriptor)), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof(descriptor));
  }
  Require(sendmsg(socket_.get(), &header, MSG_NOSIGNAL) == std::ssize(frame), "cannot send");
}

ProtoView ReleasedClient::Receive(const std::string& kind) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (std::chrono::steady_clock::now() < deadline) {
    ProtoView reply = ReceiveAny();
    if (reply.Has(kind)) return reply;
    Require(reply.Has("progress"),
            fmt::format("expected {}, and got {}", kind, reply.message().ShortDebugString()));
  }
  throw std::runtime_error(fmt::format("expected {}, and got only progress", kind));
}

ProtoView ReleasedClient::ReceiveAny() {
  uint32_t size = 0;
  ReceiveBytes(sizeof(size)).copy(reinterpret_cast<char*>(&size), sizeof(size));
  std::unique_ptr<pb::Message> reply = NewMessage("Reply");
  Require(reply->ParseFromString(ReceiveBytes(le32toh(size))), "the service sent no Reply");
  return ProtoView(std::move(reply));
}

std::string ReleasedClient::ReceiveBytes(size_t size) {
  std::string bytes(size, '\0');
  Require(size == 0 || recv(socket_.get(), bytes.data(), size, MSG_WAITALL) == std::ssize(bytes),
          "the service has gone, or does not answer");
  return bytes;
}

}  // namespace tracerd
