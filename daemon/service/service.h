#ifndef TRACERD_DAEMON_SERVICE_SERVICE_H_
#define TRACERD_DAEMON_SERVICE_SERVICE_H_

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "daemon/service/recording.h"

namespace tracerd {

// Carries out its clients' requests. It runs on the loop that it is given.
class Service {
 public:
  static constexpr size_t kMaxRecordings = 16;
  static constexpr size_t kMaxConnectionsOfUser = 64;

  Service(EventLoop* loop, ProbesLauncher launch_probes);

  Status Start() { return probes_.Start(); }
  // For a client that has been admitted.
  void Accept(UniqueFd socket, uid_t uid);
  // Ends every recording, and calls back when their files are written.
  void Shutdown(Callback done);

 private:
  struct Client {
    std::shared_ptr<Connection> connection;
    // A recording that this client has asked to stop.
    const Recording* awaited = nullptr;
  };

  struct Failure {
    std::string name;
    uid_t owner = 0;
    std::string error;
  };

  void OnRequest(Connection* from, const control::Request& request);
  Status Record(Connection* from, const std::string& config, const control::Origin& origin);
  Status Stop(Connection* from, const control::Request& request);
  Status Snapshot(Connection* from, const std::string& name);
  void Trigger(Connection* from, const std::string& name);
  void SendStatus(Connection* to) const;
  Result<Recording*> FindOwned(const Connection* from, const std::string& name) const;
  void NoteEnd(const control::RecordingState& state);
  void Tidy();

  EventLoop* const loop_;
  ProbesLink probes_;
  std::map<const Connection*, Client> clients_;
  std::map<uint32_t, std::unique_ptr<Recording>> recordings_;
  // The latest. A recording in the background has no one to tell until its name is asked for.
  std::deque<Failure> failures_;
  uint32_t recordings_made_ = 0;
  Callback after_shutdown_;
  Watch tidy_timer_;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_SERVICE_SERVICE_H_
