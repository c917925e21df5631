// tracerd's command line as plain data.

#ifndef TRACERD_DAEMON_CLI_OPTIONS_H_
#define TRACERD_DAEMON_CLI_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tracerd {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadUsage = 2;

enum class Command {
  kRecord,
  kCheck,
  kList,
  kDump,
  kRecover,
  kServe,
  kStatus,
  kStop,
  kClean,
  kSnapshot,
  kTrigger,
  kProbes,
  kUnwinder
};

// What flags add to a config, or override in it. Zero and empty stand for "not given".
struct ConfigFlags {
  // Categories and event patterns.
  std::vector<std::string> events;
  std::vector<std::string> apps;
  uint32_t duration_ms = 0;
  uint64_t buffer_size = 0;
  uint64_t max_file_size = 0;
  std::string name;
  // For a config that has no name of its own.
  std::string default_name;
  std::string reader;
  std::string compression;
  uint64_t rotation_size = 0;
  uint32_t rotation_period_ms = 0;
  uint32_t keep_files = 0;
  // Each is "EVENT" or "EVENT if CONDITION".
  std::vector<std::string> triggers;
  uint32_t after_trigger_ms = 1000;
  uint32_t max_snapshots_per_day = 0;
  // Each is "EVENT if FILTER".
  std::vector<std::string> filters;
  std::vector<uint32_t> pids;
  bool follow = false;
  std::string cgroup;
  // For these two, zero is "off".
  std::optional<uint64_t> page_sample_size;
  std::optional<uint64_t> rss_step;
  bool no_bpf = false;
  bool once = false;
  bool persistent = false;
  // It reads the last boot's ring, and records nothing.
  bool recovers = false;
  bool recovers_only_crash = false;
  bool keeps_command_lines = false;
  bool page_stacks = false;
  bool heap = false;
  bool kernel_heap = false;
  uint64_t heap_sample_size = 0;
  uint32_t heap_budget_percent = 0;
  // Each is "EVENT" or "EVENT if FILTER".
  std::vector<std::string> stack_events;

  bool wants_stacks_of_memory() const { return page_stacks || heap || kernel_heap; }
};

struct Options {
  Command command = Command::kRecord;
  // Only `serve` takes more than one.
  std::vector<std::string> config_files;
  bool is_binary_config = false;
  ConfigFlags config;
  // What follows "--".
  std::vector<std::string> workload;
  std::string output;
  std::string tracefs;
  std::string socket;
  // A subcommand's pattern, directory or name.
  std::string argument;
  std::string group;
  std::string output_directory = ".";
  bool dry_run = false;
  bool background = false;
  bool no_clobber = false;
  bool pass_status = false;
  bool quiet = false;
  bool json = false;
  bool stops_all = false;
  bool with_symbols = false;
  bool with_text = false;
};

// Returns an exit status if there is nothing to run: help or a mistake has then been printed.
std::optional<int> ParseCommandLine(int argc, char** argv, Options* options);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_OPTIONS_H_
