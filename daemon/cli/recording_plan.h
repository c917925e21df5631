// Joins a config file and the command line's flags into one valid config.

#ifndef TRACERD_DAEMON_CLI_RECORDING_PLAN_H_
#define TRACERD_DAEMON_CLI_RECORDING_PLAN_H_

#include <string>
#include <vector>

#include "base/status.h"
#include "config/settings.h"
#include "daemon/cli/options.h"
#include "protos/control.pb.h"

namespace tracerd {

struct RecordingPlan {
  // A serialized TraceConfig.
  std::string config;
  RecordingSettings settings;
  std::vector<std::string> warnings;
  control::Origin origin;
  // The config's own `output_path`.
  std::string output_path;
  // For `-- COMMAND`, which is recorded even if no process is.
  bool keeps_command_lines = false;
  // A config with `activate_triggers` fires these and records nothing.
  std::vector<std::string> triggers_to_fire;
};

// `config_file` is empty for none, and "-" for standard input.
Result<RecordingPlan> PlanRecording(const std::string& config_file, bool is_binary,
                                    const ConfigFlags& flags);

// Narrows the kernel's events to one more process.
Status AddTracedProcess(uint32_t pid, RecordingPlan* plan);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_RECORDING_PLAN_H_
