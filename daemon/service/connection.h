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
  // Someone is waiting for the files. From now on, one that takes nothing for too long fails.
  void LimitStalls();
  size_t open_files() const { return files_.size(); }
  // The first failure of a trace or a segment. A snapshot that fails ends nothing.
  const Status& output_status() const { return output_status_; }

  uid_t uid() const { return uid_; }
  bool is_gone() const { return is_gone_; }

 private:
  struct File {
    std::shared_ptr<TraceWriter> writer;
    uint64_t taken_at_last_check = 0;
    uint32_t stalled_seconds = 0;
  };

  bool OnMessage(const std::string& message);
  void OnClose(const std::string& refusal);
  void FailUnattachedFiles();
  void FailStalledFiles();

  EventLoop* const loop_;
  const uid_t uid_;
  const Callbacks callbacks_;
  Channel channel_;
  std::map<uint32_t, File> files_;
  uint32_t files_opened_ = 0;
  Status output_status_;
  bool is_gone_ = false;
  Watch unattached_check_;
  Watch stall_check_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_SERVICE_CONNECTION_H_
