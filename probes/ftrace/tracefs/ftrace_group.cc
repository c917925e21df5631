#include "probes/ftrace/tracefs/ftrace_group.h"

#include <algorithm>

#include "base/strings.h"
#include "probes/ftrace/tracefs/kernel_changes.h"

namespace tracerd {
namespace {

struct TracerRecord {
  const char* name_pattern;
  // The usual one is first.
  std::string_view tracers;
};

constexpr TracerRecord kTracerRecords[] = {
    {"function", "function irqsoff preemptoff preemptirqsoff wakeup wakeup_rt wakeup_dl"},
    {"func_repeats", "function"},
    {"f*graph_*", "function_graph irqsoff preemptoff preemptirqsoff wakeup wakeup_rt wakeup_dl"},
    {"context_switch", "wakeup wakeup_rt wakeup_dl"},
    {"wakeup", "wakeup wakeup_rt wakeup_dl"},
    {"mmiotrace_*", "mmiotrace"},
};

// The others, such as hwlat and osnoise, bear their tracer's name.
std::vector<std::string_view> TracersThatWrite(const std::string& name) {
  for (const TracerRecord& record : kTracerRecords) {
    if (MatchesGlob(record.name_pattern, name)) return Split(record.tracers);
  }
  return {name};
}

// Empty if it can't be read.
std::string SettingOf(const Tracefs& tracefs, const std::string& path) {
  return SettingIn(tracefs.Read(path).value_or(""));
}

Status CheckTracePrintk(const Tracefs& tracefs, const std::string& directory) {
  if (SettingOf(tracefs, "options/trace_printk") == "0")
    return Error("trace_printk is switched off by {}/options/trace_printk", tracefs.root());
  for (const std::string& name : tracefs.List("instances").value_or({})) {
    const std::string other = "instances/" + name + "/";
    if (other != directory && SettingOf(tracefs, other + kPrintkDestination) == "1")
      return Error("trace_printk writes to one instance at a time, and {} has it", name);
  }
  return {};
}

Status CheckOption(const Tracefs& tracefs, const std::string& directory,
                   const std::string& option) {
  if (SettingOf(tracefs, directory + "options/" + option) == "1") return {};
  return Error("it is written only if tracefs_options enables \"{}\"", option);
}

Status CheckTracer(const Tracefs& tracefs, const std::string& directory, const std::string& name) {
  const std::vector<std::string_view> tracers = TracersThatWrite(name);
  if (std::ranges::count(tracers, SettingOf(tracefs, directory + "current_tracer")) != 0) return {};
  if (tracers.front() == "function_graph")
    return Error("it is written only with enable_function_graph");
  return Error(
      "only the kernel's {} tracer writes it. Start that, and record with preserve_ftrace_buffer",
      tracers.front());
}

}  // namespace

bool IsMarker(const EventName& event) {
  return event.group == "ftrace" && (event.name == "print" || event.name == "raw_data");
}

bool IsTracePrintk(const EventName& event) {
  return event.group == "ftrace" && (event.name == "bprint" || event.name == "bputs");
}

Status CheckRecordCanArrive(const Tracefs& tracefs, const std::string& directory,
                            const KernelSettings& settings, const EventName& event) {
  if (event.group != "ftrace" || IsMarker(event)) return {};
  if (IsTracePrintk(event)) return CheckTracePrintk(tracefs, directory);
  if (event.name == "user_stack") return CheckOption(tracefs, directory, "userstacktrace");
  if (event.name != "kernel_stack") return CheckTracer(tracefs, directory, event.name);
  if (settings.stacks_when_blocked) return {};
  // Where others set things up too, a trigger of theirs can ask for stacks.
  const bool may_have_triggers = settings.preserve_buffer || !settings.instance_name.empty();
  return may_have_triggers ? Status() : CheckOption(tracefs, directory, "stacktrace");
}

}  // namespace tracerd
