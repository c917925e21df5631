#include "transport/channel.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <cstring>

#include "protos/varint.h"

namespace tracerd {
namespace {

constexpr size_t kMaxBacklog = 4 * Channel::kMaxMessageSize;
constexpr size_t kMaxDescriptors = 8;

// The union aligns the bytes for the header.
union ControlBuffer {
  cmsghdr header;
  char bytes[CMSG_SPACE(kMaxDescriptors * sizeof(int))];
};

// `control` must outlive the use of `message`.
void AttachDescriptors(const std::vector<UniqueFd>& descriptors, ControlBuffer* control,
                       msghdr* message) {
  const size_t size = descriptors.size() * sizeof(int);
  message->msg_control = control->bytes;
  message->msg_controllen = CMSG_SPACE(size);
  control->header.cmsg_level = SOL_SOCKET;
  control->header.cmsg_type = SCM_RIGHTS;
  control->header.cmsg_len = CMSG_LEN(size);
  char* slot = control->bytes + CMSG_LEN(0);
  for (const UniqueFd& descriptor : descriptors) {
    const int fd = descriptor.get();
    std::memcpy(slot, &fd, sizeof(fd));
    slot += sizeof(fd);
  }
}

}  // namespace

Result<SocketPair> MakeSocketPair() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return ErrnoError("cannot make a socket pair");
  return SocketPair{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

Channel::Channel(EventLoop* loop, UniqueFd socket, OnMessage on_message, OnClose on_close)
    : socket_(std::move(socket)),
      on_message_(std::move(on_message)),
      on_close_(std::move(on_close)),
      readable_(Watch::Readable(loop, socket_.get(), [this] { Receive(); })),
      writable_(Watch::Writable(loop, socket_.get(), [this] { SendBacklog(); })) {
  readable_.Start();
}

void Channel::Send(const std::string& message, const std::vector<int>& descriptors) {
  if (backlog_size_ > kMaxBacklog || descriptors.size() > kMaxDescriptors) {
    shutdown(socket_.get(), SHUT_RDWR);
    return;
  }
  const auto size = static_cast<uint32_t>(message.size());
  Outgoing& next = outgoing_.emplace_back();
  next.bytes.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(message);
  for (const int fd : descriptors) next.descriptors.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  backlog_size_ += next.bytes.size();
  SendBacklog();
}

void Channel::SendBacklog() {
  while (!outgoing_.empty()) {
    Outgoing& next = outgoing_.front();
    iovec data{next.bytes.data(), next.bytes.size()};
    msghdr header{};
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    ControlBuffer control{};
    if (!next.descriptors.empty()) AttachDescriptors(next.descriptors, &control, &header);
    const ssize_t sent = sendmsg(socket_.get(), &header, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR)) return writable_.Start();
    if (sent < 0) {
      // The reading side then sees the end, after whatever the peer had still sent.
      shutdown(socket_.get(), SHUT_RDWR);
      outgoing_.clear();
      break;
    }
    backlog_size_ -= sent;
    next.descriptors.clear();
    next.bytes.erase(0, sent);
    if (next.bytes.empty()) outgoing_.pop_front();
  }
  writable_.Stop();
}

void Channel::Receive() {
  char bytes[8192];
  iovec data{bytes, sizeof(bytes)};
  ControlBuffer control{};
  msghdr header{};
  header.msg_iov = &data;
  header.msg_iovlen = 1;
  header.msg_control = control.bytes;
  header.msg_controllen = sizeof(control.bytes);
  const ssize_t size = recvmsg(socket_.get(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) return Close("");
  if (header.msg_controllen != 0 && control.header.cmsg_type == SCM_RIGHTS) {
    for (size_t at = CMSG_LEN(0); at < control.header.cmsg_len; at += sizeof(int)) {
      descriptors_.emplace_back(LoadUnaligned<int>(control.bytes + at));
    }
  }
  incoming_.append(bytes, size);
  Deliver();
}

void Channel::Deliver() {
  while (incoming_.size() >= sizeof(uint32_t)) {
    const auto size = LoadUnaligned<uint32_t>(incoming_.data());
    if (size > kMaxMessageSize) {
      return Close(
          fmt::format("a message of {} bytes is over the limit of {}", size, kMaxMessageSize));
    }
    if (incoming_.size() < sizeof(size) + size) break;
    const std::string message = incoming_.substr(sizeof(size), size);
    incoming_.erase(0, sizeof(size) + size);
    if (!on_message_(message)) return Close("that is no control message that this tracerd knows");
  }
  if (descriptors_.size() > kMaxDescriptors) Close("descriptors came that nothing had asked for");
}

void Channel::Close(const std::string& refusal) {
  readable_.Stop();
  on_close_(refusal);
}

UniqueFd Channel::TakeDescriptor() {
  if (descriptors_.empty()) return {};
  UniqueFd oldest = std::move(descriptors_.front());
  descriptors_.pop_front();
  return oldest;
}

}  // namespace tracerd
