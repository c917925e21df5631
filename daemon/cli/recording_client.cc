#include "daemon/cli/recording_client.h"

#include <unistd.h>

#include <utility>

#include "base/files.h"
#include "base/strings.h"
#include "daemon/cli/summary.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

RecordingClient::RecordingClient(EventLoop* loop, UniqueFd socket, const RecordingPlan& plan,
                                 OutputFiles* files, Style style, Hooks hooks)
    : style_(std::move(style)),
      hooks_(std::move(hooks)),
      client_(loop, std::move(socket), files,
              [this](const control::Reply& reply) { OnReply(reply); }),
      is_of_one_moment_(plan.settings.memory && plan.settings.memory->is_once),
      duration_ms_(plan.settings.duration_ms),
      due_to_end_(Watch::Timer(loop, [this] { client_.LimitSilence(); })) {
  control::Request request;
  request.set_record(plan.config);
  *request.mutable_origin() = plan.origin;
  request.mutable_origin()->set_pid_namespace(Procfs().OwnPidNamespace());
  client_.Send(request);
  client_.LimitSilence();
}

void RecordingClient::Stop(std::optional<int> command_status) {
  is_stopping_ = true;
  control::Request request;
  request.set_stop("");
  if (command_status) request.set_command_exit_status(*command_status);
  client_.Send(request);
  client_.LimitSilence();
}

void RecordingClient::OnReply(const control::Reply& reply) {
  if (has_ended_ || reply.has_status()) return;
  ShowProgress(reply.has_progress() ? DescribeProgress(reply.progress()) : "");
  for (const auto* state : {&reply.started(), &reply.progress(), &reply.finished()})
    SayNewWarnings(state->setup());
  if (reply.has_error()) End(reply.error());
  if (reply.has_file_closed()) OnFileClosed(reply.file_closed());
  if (reply.has_finished()) Finish(reply.finished());
  if (reply.has_started()) {
    const control::Setup& setup = reply.started().setup();
    if (!style_.warning.empty() && !setup.is_replay()) Say("warning: " + style_.warning);
    if (!style_.quiet && !is_of_one_moment_) {
      Say(fmt::format("{} {}{}{}", setup.is_replay() ? "replaying" : "recording",
                      FormatCount(setup.enabled_events(), "kind of event", "kinds of event"),
                      setup.has_persistent_ring() ? " into the ring that outlives a crash" : "",
                      style_.shows_progress && !setup.is_replay() ? ". Ctrl-C stops" : ""));
    }
    Ready();
  }
  if (reply.progress().phase() == "waiting") {
    ShowProgress("");
    if (!style_.quiet) Say("waiting for a trigger");
    Ready();
  }
}

void RecordingClient::SayNewWarnings(const control::Setup& setup) {
  for (; warnings_said_ < setup.warning_size(); ++warnings_said_) {
    ShowProgress("");
    Say("warning: " + setup.warning(warnings_said_));
  }
}

void RecordingClient::Ready() {
  if (std::exchange(is_ready_, true)) return;
  // Giving up would end the recording, and a machine in trouble can stall for long.
  if (!is_stopping_) client_.AllowSilence();
  if (duration_ms_ != 0) due_to_end_.StartOnce(duration_ms_);
  hooks_.on_ready();
}

void RecordingClient::OnFileClosed(const control::Reply::FileClosed& file) {
  const std::string path = client_.TakePath(file.file());
  if (!file.has_trigger()) {
    if (first_path_.empty()) first_path_ = path;
    // One that was never opened has none.
    if (!path.empty()) last_path_ = path;
    // The service knows of its own errors, but not of a failed sync.
    if (file.has_error() && file_error_.empty()) {
      file_error_ = file.error();
      if (!is_stopping_) Stop();
    }
  } else if (file.has_error()) {
    has_failed_snapshot_ = true;
    Say(fmt::format("{} fired, but its snapshot failed: {}", file.trigger(), file.error()));
  } else if (!style_.quiet) {
    Say(fmt::format("{} fired: saved {} ({})", file.trigger(), path, FormatBytes(file.bytes())));
  }
}

void RecordingClient::Finish(const control::RecordingState& state) {
  std::vector<std::string> lines = DescribeLosses(state);
  if (!style_.quiet) {
    for (std::string& line : DescribeSetup(state.setup())) lines.push_back(std::move(line));
  }
  if (!last_path_.empty() && (!style_.quiet || !lines.empty())) {
    lines.insert(lines.begin(), fmt::format("wrote {}{}: {}",
                                            first_path_ == last_path_ ? "" : first_path_ + " to ",
                                            last_path_, DescribeProgress(state)));
  }
  if (!lines.empty()) Say(Join(lines, "\n  "));
  End(state.has_error() ? state.error() : file_error_);
}

void RecordingClient::End(const std::string& error) {
  has_ended_ = true;
  due_to_end_.Stop();
  client_.AllowSilence();
  if (!error.empty()) Say(error);
  hooks_.on_end(error.empty() && !has_failed_snapshot_);
}

void RecordingClient::ShowProgress(const std::string& line) {
  if (!style_.shows_progress || (line.empty() && !has_progress_line_)) return;
  has_progress_line_ = !line.empty();
  (void)WriteAll(STDERR_FILENO, "\r\x1b[K" + line, "");
}

OutputFiles::Naming NamingFor(const RecordingSettings& settings, std::string path) {
  // State and the packets' own bytes come on top of the buffers.
  const uint64_t snapshot_size = settings.TotalBufferSize() + (1 << 20);
  return {.path = std::move(path),
          .is_numbered = settings.output.rotates(),
          .snapshot_size = settings.trigger_mode == TriggerMode::kSnapshot ? snapshot_size : 0,
          .keep = settings.output.keep_files,
          .is_synced = settings.frozen.has_value()};
}

}  // namespace tracerd
