#ifndef TRACERD_TRANSPORT_CHANNEL_H_
#define TRACERD_TRANSPORT_CHANNEL_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

// One end of a control connection: sized messages and descriptors over a Unix stream socket. It
// never blocks. Its callbacks must not destroy it; they post that to the loop.
class Channel {
 public:
  static constexpr size_t kMaxMessageSize = 1 << 20;

  // Returns false for a message that makes no sense, which closes the channel.
  using OnMessage = std::function<bool(const std::string& message)>;
  // `refusal` is empty if the peer has simply gone. A last message can still be sent.
  using OnClose = std::function<void(const std::string& refusal)>;

  Channel(EventLoop* loop, UniqueFd socket, OnMessage on_message, OnClose on_close);

  // Sends copies of the descriptors. It cuts the connection if there are more than eight, or if the
  // peer has let too much pile up.
  void Send(const std::string& message, const std::vector<int>& descriptors = {});
  bool has_backlog() const { return !outgoing_.empty(); }

  // The oldest descriptor that has arrived, or an invalid one.
  UniqueFd TakeDescriptor();

 private:
  struct Outgoing {
    std::string bytes;
    std::vector<UniqueFd> descriptors;
  };

  void Receive();
  void Deliver();
  void SendBacklog();
  void Close(const std::string& refusal);

  UniqueFd socket_;
  OnMessage on_message_;
  OnClose on_close_;
  Watch readable_;
  Watch writable_;
  std::string incoming_;
  std::deque<UniqueFd> descriptors_;
  std::deque<Outgoing> outgoing_;
  size_t backlog_size_ = 0;
};

struct SocketPair {
  UniqueFd near;
  UniqueFd far;
};

Result<SocketPair> MakeSocketPair();

}  // namespace tracerd

#endif  // TRACERD_TRANSPORT_CHANNEL_H_
