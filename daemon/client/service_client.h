// A client's end of a connection to the service.

#ifndef TRACERD_DAEMON_CLIENT_SERVICE_CLIENT_H_
#define TRACERD_DAEMON_CLIENT_SERVICE_CLIENT_H_

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "base/countdown.h"
#include "base/event_loop.h"
#include "base/worker.h"
#include "daemon/client/output_files.h"
#include "protos/control.pb.h"
#include "transport/channel.h"

namespace tracerd {

// It answers the service's requests for files. A lost connection arrives as an error reply.
//
// A file that pushes out an older one is synced first, on a worker. The news of its closing waits
// for that, and so does the end of the recording. Requests for the next files do not.
// They wait only for standard output, which takes one file at a time.
class ServiceClient {
 public:
  using OnReply = std::function<void(const control::Reply&)>;

  // `files` is null for requests that write none.
  ServiceClient(EventLoop* loop, UniqueFd socket, OutputFiles* files, OnReply on_reply);

  void Send(const control::Request& request) { channel_.Send(request.SerializeAsString()); }

  // From now on, a service that shows no sign of life counts as lost. Replies with a status may
  // come that nobody has asked for.
  void LimitSilence();
  void AllowSilence();

  // The path of a file that the service has just closed.
  std::string TakePath(uint32_t file);

 private:
  bool OnMessage(const std::string& message);
  void OnFileClosed(const control::Reply& reply);
  void ReportLast(const control::Reply& reply);
  void ReportError(const std::string& message);
  void SendWantedFiles();
  void SendFile(const control::Reply::NeedOutput& need);

  OutputFiles* const files_;
  const OnReply on_reply_;
  std::map<uint32_t, std::string> paths_;
  // The service asks for only so many files ahead.
  std::deque<control::Reply::NeedOutput> wanted_;
  Channel channel_;
  Watch ping_timer_;
  Countdown silence_;
  Worker syncs_;
};

// Puts one request to the service, and waits for its answer. `files` is for a request that makes
// the service write one.
Result<control::Reply> AskService(const std::string& socket_path, const control::Request& request,
                                  OutputFiles* files = nullptr);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLIENT_SERVICE_CLIENT_H_
