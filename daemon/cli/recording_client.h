// Sees one recording through a service, and reports on it on standard error.

#ifndef TRACERD_DAEMON_CLI_RECORDING_CLIENT_H_
#define TRACERD_DAEMON_CLI_RECORDING_CLIENT_H_

#include <functional>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "daemon/cli/recording_plan.h"
#include "daemon/client/output_files.h"
#include "daemon/client/service_client.h"

namespace tracerd {

class RecordingClient {
 public:
  struct Hooks {
    // The recording runs, or waits for its start trigger.
    Callback on_ready;
    // Called once, after the summary.
    std::function<void(bool succeeded)> on_end;
  };

  struct Style {
    bool quiet = false;
    bool shows_progress = false;
    // It is said when a recording of the running kernel starts.
    std::string warning;
  };

  RecordingClient(EventLoop* loop, UniqueFd socket, const RecordingPlan& plan, OutputFiles* files,
                  Style style, Hooks hooks);

  // `command_status` is given if the reason is that the command has ended.
  void Stop(std::optional<int> command_status = std::nullopt);

 private:
  void OnReply(const control::Reply& reply);
  void OnFileClosed(const control::Reply::FileClosed& file);
  void Finish(const control::RecordingState& state);
  void End(const std::string& error);
  void SayNewWarnings(const control::Setup& setup);
  void Ready();
  void ShowProgress(const std::string& line);

  const Style style_;
  const Hooks hooks_;
  ServiceClient client_;
  const bool is_of_one_moment_;
  const uint32_t duration_ms_;
  Watch due_to_end_;
  std::string first_path_;
  std::string last_path_;
  std::string file_error_;
  bool is_ready_ = false;
  bool is_stopping_ = false;
  int warnings_said_ = 0;
  bool has_ended_ = false;
  bool has_failed_snapshot_ = false;
  bool has_progress_line_ = false;
};

OutputFiles::Naming NamingFor(const RecordingSettings& settings, std::string path);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_RECORDING_CLIENT_H_
