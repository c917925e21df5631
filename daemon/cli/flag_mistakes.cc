#include "daemon/cli/flag_mistakes.h"

namespace tracerd {

std::string DescribeMistake(const ConfigMistake& mistake, const ConfigFlags& flags) {
  struct Source {
    std::string_view field;
    std::string_view flag;
    bool is_given;
  };
  const Source sources[] = {
      {"ftrace_events", "the event", !flags.events.empty()},
      {"atrace_apps", "--app", !flags.apps.empty()},
      {"size_kb", "--buffer", flags.buffer_size != 0},
      {"max_file_size_bytes", "--size", flags.max_file_size != 0},
      {"unique_session_name", "--name", !flags.name.empty()},
      {"size_bytes", "--rotate-size", flags.rotation_size != 0},
      {"period_ms", "--rotate-time", flags.rotation_period_ms != 0},
      {"kernel_event", "--trigger-on", !flags.triggers.empty()},
      {"condition", "the condition of --trigger-on", !flags.triggers.empty()},
      {"event", "--filter", !flags.filters.empty()},
      {"page_stacks", "--stacks", flags.page_stacks},
      {"name", "--stack-on", !flags.stack_events.empty()},
      {"persistent", "--persistent", flags.persistent},
      {"cgroup_to_trace", "--cgroup", !flags.cgroup.empty()},
  };
  for (const Source& source : sources) {
    if (source.is_given && source.field == mistake.field)
      return std::string(source.flag) + mistake.text.substr(mistake.field.size());
  }
  return mistake.text;
}

}  // namespace tracerd
