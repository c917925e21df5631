#ifndef TRACERD_DAEMON_SERVICE_CONNECTION_H_
#define TRACERD_DAEMON_SERVICE_CONNECTION_H_

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>

#include "daemon/output/trace_writer.h"
#include "protos/control.pb.h"
#include "transport/channel.h"

namespace tracerd {

// The service's side of one client, with the files that the client has opened for it. Those are
// still finished after the client has gone.
class Connection {
 public:
  struct Callbacks {
    std::function<void(Connection*, const control::Request&)> on_request;
    // The client has gone, or a file has been closed.
    std::function<void(Connection*)> on_change;
  };

  Connection(EventLoop* loop, UniqueFd socket, uid_t uid, Callbacks callbacks);

  void Send(const control::Reply& reply);
  void SendError(const std::string& message);
  bool has_backlog() const { return channel_.has_backlog(); }

  // Asks the client for a descriptor.
  std::shared_ptr<TraceWriter> OpenFile(control::Reply::NeedOutput::Purpose purpose,
                                        const OutputSettings& settings,
                                        const std::string& trigger = "");
  size_t open_files() const { return files_.size(); }
  // The first failure of a trace or a segment. A snapshot that fails ends nothing.
  const Status& output_status() const { return output_status_; }

  uid_t uid() const { return uid_; }
  bool is_gone() const { return is_gone_; }

 private:
  bool OnMessage(const std::string& message);
  void OnClose(const std::string& refusal);
  void FailFiles(bool attached_too);

  EventLoop* const loop_;
  const uid_t uid_;
  const Callbacks callbacks_;
  Channel channel_;
  std::map<uint32_t, std::shared_ptr<TraceWriter>> files_;
  uint32_t files_opened_ = 0;
  Status output_status_;
  bool is_gone_ = false;
  Watch give_up_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_SERVICE_CONNECTION_H_
