#include "probes/ftrace/tracefs/instance.h"

#include <unistd.h>

#include <algorithm>

#include "base/strings.h"
#include "probes/ftrace/tracefs/event_selection.h"
#include "probes/ftrace/tracefs/ftrace_group.h"
#include "probes/ftrace/tracefs/other_tracers.h"

namespace tracerd {
namespace {

constexpr uint64_t kDefaultSubBufferKb = 32;
constexpr const char* kCopyMarkers = "options/copy_trace_marker";

uint64_t MemoryKb() { return uint64_t{1} * sysconf(_SC_PHYS_PAGES) * (getpagesize() / 1024); }

bool Offers(const Tracefs& tracefs, const std::string& path, std::string_view word) {
  const std::string choices = tracefs.Read(path).value_or("");
  return std::ranges::count(Split(choices, " []\n"), word) != 0;
}

Status InUse(const std::string& place, const std::string& sign) {
  return Error(
      "another tracer is using {}: {}. Stop it. If it has died, run `tracerd clean`, "
      "or reset that setting",
      place, sign);
}

}  // namespace

Instance::Instance(Tracefs* tracefs, std::string directory, std::string name,
                   KernelSettings settings, bool is_borrowed)
    : tracefs_(tracefs),
      directory_(std::move(directory)),
      name_(std::move(name)),
      settings_(std::move(settings)),
      is_borrowed_(is_borrowed),
      changes_(std::make_unique<KernelChanges>(tracefs, directory_)) {}

Result<std::shared_ptr<Instance>> Instance::Create(Tracefs* tracefs, const std::string& name,
                                                   const KernelSettings& settings,
                                                   const Procfs& proc) {
  const std::string path =
      "instances/" + (settings.instance_name.empty() ? name : settings.instance_name);
  auto instance = std::make_shared<Instance>(tracefs, path + "/", name, settings, false);
  RETURN_IF_ERROR(instance->changes_->MakeDirectory(path));
  ASSIGN_OR_RETURN(instance->claim_, tracefs->Lock(path + "/tracing_on"));
  const Status configured = instance->Configure(proc);
  // One refused setting must not pass for instances being denied.
  if (!configured.ok())
    return configured.error_number() == ENOTSUP ? configured : Error("{}", configured.message());
  return instance;
}

Result<std::shared_ptr<Instance>> Instance::Borrow(Tracefs* tracefs, const std::string& directory,
                                                   const std::string& name,
                                                   const KernelSettings& settings,
                                                   const Procfs& proc) {
  const std::string place = tracefs->root() + "/" + directory;
  Result<UniqueFd> claim = tracefs->Lock(directory + "tracing_on");
  if (claim.status().error_number() == EWOULDBLOCK)
    return Error("another recording is using {}", place);
  RETURN_IF_ERROR(claim.status());
  if (const auto use = FindOtherUse(*tracefs, directory); use && !settings.preserve_buffer)
    return InUse(place, *use);
  auto instance = std::make_shared<Instance>(tracefs, directory, name, settings, true);
  instance->claim_ = *std::move(claim);
  RETURN_IF_ERROR(instance->Configure(proc));
  return instance;
}

Result<std::shared_ptr<Instance>> Instance::AwaitTopLevel(Tracefs* tracefs, const std::string& name,
                                                          const KernelSettings& settings) {
  auto instance = std::make_shared<Instance>(tracefs, "", name, settings, true);
  ASSIGN_OR_RETURN(instance->claim_, tracefs->Lock("tracing_on"));
  instance->own_ring_size_ = "none yet";
  instance->clock_ = instance->ChooseClock();
  return instance;
}

Instance::~Instance() {
  // An instance that is open cannot be removed.
  if (!is_borrowed_) claim_.Reset();
  if (IsTakenOver() && !AreRingsShrunk(*tracefs_)) changes_->Abandon();
  changes_.reset();
}

// Perfetto refuses to start beside a function graph.
bool Instance::GivesWay() const {
  return IsContested(*tracefs_, directory_) && !settings_.function_graph;
}

bool Instance::IsTakenOver() const {
  return !own_ring_size_.empty() &&
         tracefs_->Read("buffer_size_kb").value_or(own_ring_size_) != own_ring_size_;
}

Status Instance::TakeBack() {
  if (!defined_.empty()) return Error("its events would have new IDs");
  UndoAll();
  Status status = SetUpAgain();
  if (!status.ok()) UndoAll();
  return status;
}

void Instance::UndoAll() {
  changes_.reset();
  changes_ = std::make_unique<KernelChanges>(tracefs_, directory_);
}

Status Instance::SetUpAgain() {
  RETURN_IF_ERROR(Configure({}));
  if (androids_rss_step_ != 0)
    RETURN_IF_ERROR(FireAndroidsRssEvent(std::exchange(androids_rss_step_, 0)).status());
  for (const auto& [file, used] : switches_) {
    if (used.references != 0 && !file.empty()) RETURN_IF_ERROR(SwitchOn(used.event));
  }
  return SetTracing(is_tracing_);
}

Status Instance::Set(const std::string& file, const std::string& value) {
  return is_borrowed_ ? changes_->Set(directory_ + file, value)
                      : tracefs_->Replace(directory_ + file, value);
}

Status Instance::SetTracing(bool is_on) {
  is_tracing_ = is_on;
  return IsTakenOver() ? Status() : Set("tracing_on", is_on ? "1" : "0");
}

Status Instance::Configure(const Procfs& proc) {
  // Resizing the rings or setting their clock would empty them.
  if (!settings_.preserve_buffer || !is_borrowed_) {
    // Resizing a ring that is off makes the kernel wait for a grace period.
    if (is_borrowed_) RETURN_IF_ERROR(Set("tracing_on", "0"));
    RETURN_IF_ERROR(ConfigureRings());
    if (GivesWay()) own_ring_size_ = tracefs_->Read("buffer_size_kb").value_or("");
    if (!is_borrowed_) RETURN_IF_ERROR(Set("tracing_on", "0"));
    RETURN_IF_ERROR(ConfigureClock());
    if (is_borrowed_) RETURN_IF_ERROR(tracefs_->Replace(directory_ + "trace", ""));
  }
  RETURN_IF_ERROR(ReadClock());
  // Without it, the timer alone drains the rings.
  (void)Set("buffer_percent", std::to_string(settings_.drain_buffer_percent));
  if (!settings_.cpu_mask.empty()) RETURN_IF_ERROR(Set("tracing_cpumask", settings_.cpu_mask));
  RETURN_IF_ERROR(ConfigureOptions());
  RETURN_IF_ERROR(ConfigureThreads(proc));
  return settings_.function_graph ? ConfigureFunctionGraph(*settings_.function_graph) : Status();
}

Status Instance::ConfigureRings() {
  // The boot argument has fixed their size.
  if (IsBootMapped(*tracefs_, directory_)) return {};
  const uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
  const uint64_t default_kb = std::clamp<uint64_t>(MemoryKb() / 64 / cpus, 1 << 10, 8 << 10);
  uint64_t size_kb = settings_.buffer_size_kb;
  if (size_kb == 0 || settings_.buffer_size_is_lower_bound) size_kb = std::max(size_kb, default_kb);
  if (size_kb * cpus > MemoryKb() / 2) {
    return Error("kernel rings of {} on {} are over the limit, half of this machine's memory",
                 FormatBytes(size_kb << 10), FormatCount(cpus, "CPU"));
  }
  if (GivesWay()) size_kb += kMarkOfOwnRingsKb;
  const auto set_sub_buffers = [&](uint64_t kb) {
    // The kernel reallocates the rings for this, so it comes before they grow.
    RETURN_IF_ERROR(Set("buffer_subbuf_size_kb", std::to_string(kb)));
    return Set("buffer_size_kb", std::to_string(size_kb));
  };
  if (settings_.sub_buffer_size_kb != 0) return set_sub_buffers(settings_.sub_buffer_size_kb);
  if (!is_borrowed_ && size_kb >= 32 * kDefaultSubBufferKb &&
      tracefs_->Exists(directory_ + "buffer_subbuf_size_kb")) {
    if (set_sub_buffers(kDefaultSubBufferKb).ok()) return {};
    // Fragmented memory may have only single pages, and some kernels refuse any change.
    (void)Set("buffer_subbuf_size_kb", std::to_string(getpagesize() / 1024));
  }
  return Set("buffer_size_kb", std::to_string(size_kb));
}

std::string Instance::ChooseClock() const {
  if (settings_.monotonic_raw_clock) return "mono_raw";
  // Later kernels put such a ring's last clock back as they boot, unless that is their default, and
  // so erase the first CPU's events. Those that say "text delta" forget the clock.
  if (IsBootMapped(*tracefs_, directory_) &&
      !tracefs_->Read(directory_ + "last_boot_info").value_or("").starts_with("text delta"))
    return "local";
  for (const char* clock : {"boot", "global"}) {
    if (Offers(*tracefs_, directory_ + "trace_clock", clock)) return clock;
  }
  return "";
}

Status Instance::ConfigureClock() {
  const std::string clock = ChooseClock();
  if (clock.empty()) return {};
  // To put the clock back would erase what is meant for the next boot.
  if (IsBootMapped(*tracefs_, directory_))
    return tracefs_->Replace(directory_ + "trace_clock", clock);
  return Set("trace_clock", clock);
}

Status Instance::ReadClock() {
  // The others count cycles, ticks or events, and the kernel does not say how long those are.
  constexpr std::string_view kInNanoseconds[] = {"local", "global",   "perf", "mono",
                                                 "boot",  "mono_raw", "tai"};
  const std::string file = directory_ + "trace_clock";
  clock_ = SettingIn(tracefs_->Read(file).value_or("local"), file);
  if (std::ranges::count(kInNanoseconds, clock_) != 0) return {};
  return Error(
      "{}/{} is {}, which does not count nanoseconds, so its events cannot be given their times. "
      "Record without preserve_ftrace_buffer, or have the buffer filled on the clock \"boot\"",
      tracefs_->root(), file, clock_);
}

Status Instance::ConfigureOptions() {
  if (!is_borrowed_) {
    // An instance inherits the top level's options. Each kernel has only some of these.
    for (const char* option : {"record-cmd", "record-tgid", "stacktrace", "userstacktrace",
                               "event-fork", "function-fork", "pause-on-trace"}) {
      (void)Set(fmt::format("options/{}", option), "0");
    }
    (void)Set("options/markers", "1");
  }
  (void)Set("options/overwrite", "1");
  for (const auto& [option, is_on] : settings_.options) {
    if (!tracefs_->Exists(directory_ + "options/" + option))
      return Error("this kernel has no tracefs option \"{}\"", option);
    RETURN_IF_ERROR(Set("options/" + option, is_on ? "1" : "0"));
  }
  return {};
}

Status Instance::ConfigureThreads(const Procfs& proc) {
  std::vector<std::string> tids;
  tids.reserve(settings_.tids.size());
  for (const uint32_t tid : settings_.tids) tids.push_back(std::to_string(tid));
  for (const uint32_t pid : settings_.pids) {
    const std::vector<int32_t> threads =
        proc.ListThreadsOfTree(static_cast<int32_t>(pid), settings_.follow_forks);
    if (threads.empty()) return Error("there is no process {}", pid);
    for (const int32_t tid : threads) tids.push_back(std::to_string(tid));
  }
  if (tids.empty()) return {};
  if (settings_.follow_forks) RETURN_IF_ERROR(Set("options/event-fork", "1"));
  if (settings_.function_graph) {
    if (settings_.follow_forks) RETURN_IF_ERROR(Set("options/function-fork", "1"));
    RETURN_IF_ERROR(Set("set_ftrace_pid", Join(tids, "\n") + "\n"));
  }
  return Set("set_event_pid", Join(tids, "\n") + "\n");
}

Status Instance::ConfigureFunctionGraph(const FunctionGraphSettings& graph) {
  if (!Offers(*tracefs_, directory_ + "available_tracers", "function_graph")) {
    return Status("this kernel has no function_graph tracer", ENOTSUP);
  }
  const auto explain = [](const Status& status, std::string_view field) {
    return status.error_number() == EINVAL
               ? Error("one of {} matches no function that the kernel can trace", field)
               : status;
  };
  // The roots and the depth hold for the whole kernel.
  if (!SettingIn(tracefs_->Read("set_graph_function").value_or("")).empty() ||
      SettingIn(tracefs_->Read("max_graph_depth").value_or("0")) != "0") {
    return Error("another function graph has set set_graph_function or max_graph_depth");
  }
  if (!graph.filters.empty())
    RETURN_IF_ERROR(
        explain(Set("set_ftrace_filter", Join(graph.filters, "\n") + "\n"), "function_filters"));
  if (!graph.roots.empty())
    RETURN_IF_ERROR(explain(changes_->Set("set_graph_function", Join(graph.roots, "\n") + "\n"),
                            "function_graph_roots"));
  if (graph.max_depth != 0)
    RETURN_IF_ERROR(changes_->Set("max_graph_depth", std::to_string(graph.max_depth)));
  return changes_->Set(directory_ + "current_tracer", "function_graph");
}

bool Instance::Receives(const EventName& event) const {
  if (directory_.empty()) return true;
  if (IsTracePrintk(event)) return tracefs_->Exists(directory_ + kPrintkDestination);
  return !IsMarker(event) || !settings_.instance_name.empty() ||
         tracefs_->Exists(directory_ + kCopyMarkers);
}

std::vector<std::string> Instance::Notes(bool wants_markers) const {
  std::vector<std::string> notes;
  const bool is_named = !settings_.instance_name.empty();
  if (wants_markers && is_named && !tracefs_->Exists(directory_ + kCopyMarkers)) {
    notes.push_back(
        fmt::format("with instance_name, this kernel gives only the markers written to "
                    "{0}/{1}trace_marker. Those "
                    "written to {0}/trace_marker, as apps do, are not recorded",
                    tracefs_->root(), directory_));
  }
  // One that bears a tracerd's name is known by that.
  if ((is_borrowed_ || is_named) && !changes_->log_status().ok()) {
    notes.push_back("if tracerd is killed, the next one cannot restore tracefs: " +
                    changes_->log_status().message());
  }
  return notes;
}

std::string Instance::SwitchOf(const EventName& event) const {
  if (event.group != "ftrace") return event.Directory() + "/enable";
  if (IsTracePrintk(event) && !directory_.empty()) return kPrintkDestination;
  const bool copies =
      IsMarker(event) && !directory_.empty() && tracefs_->Exists(directory_ + kCopyMarkers);
  return copies ? kCopyMarkers : "";
}

Status Instance::ApplyFilters(const EventName& event) {
  std::vector<std::string> filters;
  for (const auto& [pattern, filter] : settings_.filters) {
    if (event.Matches(pattern)) filters.push_back("(" + filter + ")");
  }
  // The probes fire it to look up process IDs: see traced_task_ids.h.
  if (event == kScoreUpdateEvent && !is_borrowed_)
    filters.emplace_back(R"(COMM != "tracerd-probes")");
  if (filters.empty()) return {};
  const std::string file = event.Directory() + "/filter";
  Status set = Set(file, Join(filters, " && "));
  if (set.error_number() != EINVAL) return set;
  const std::string report = tracefs_->Read(directory_ + file).value_or("");
  const size_t start = report.find("parse_error: ");
  return Error(
      "the kernel refuses its filter {}: {}", Join(filters, " && "),
      start == std::string::npos ? "not valid" : Trim(std::string_view(report).substr(start + 13)));
}

Status Instance::SwitchOn(const EventName& event) {
  const std::string file = SwitchOf(event);
  Switch& used = switches_[file];
  RETURN_IF_ERROR(ApplyFilters(event));
  used.was_on_before =
      is_borrowed_ && SettingIn(tracefs_->Read(directory_ + file).value_or("0")) == "1";
  // An event that was defined here must be off before it can be removed.
  const bool is_defined =
      std::ranges::any_of(defined_, [&](const auto& entry) { return entry.second == event; });
  Status switched = is_defined ? changes_->Set(directory_ + file, "1") : Set(file, "1");
  if (switched.error_number() != EACCES) return switched;
  // Android's userdebug builds let anyone switch any event there.
  const std::string line = event.group + ":" + event.name;
  used.goes_through_set_event = changes_->AddLine(directory_ + "set_event", line, "!" + line).ok();
  return used.goes_through_set_event ? Status() : switched;
}

Status Instance::AddStackTrigger() {
  if (has_stack_trigger_) return {};
  // In every kernel, 2 is the bit of TASK_UNINTERRUPTIBLE.
  RETURN_IF_ERROR(changes_->AddLine(directory_ + "events/sched/sched_switch/trigger",
                                    "stacktrace if prev_state & 2", "!stacktrace"));
  has_stack_trigger_ = true;
  return {};
}

Status Instance::Enable(const EventName& event) {
  if (settings_.stacks_when_blocked && event == EventName{"ftrace", "kernel_stack"})
    RETURN_IF_ERROR(AddStackTrigger());
  const std::string file = SwitchOf(event);
  if (!file.empty() && IsTakenOver()) return InUse(tracefs_->root(), "it has set buffer_size_kb");
  RETURN_IF_ERROR(CheckRecordCanArrive(*tracefs_, directory_, settings_, event));
  Switch& used = switches_[file];
  used.event = event;
  if (used.references == 0 && !file.empty()) RETURN_IF_ERROR(SwitchOn(event));
  ++used.references;
  return {};
}

void Instance::Disable(const EventName& event) {
  const std::string file = SwitchOf(event);
  Switch& used = switches_[file];
  --used.references;
  if (used.references != 0 || file.empty() || used.was_on_before || IsTakenOver()) return;
  if (used.goes_through_set_event) {
    (void)tracefs_->Append(directory_ + "set_event",
                           fmt::format("!{}:{}\n", event.group, event.name));
  } else {
    (void)tracefs_->Replace(directory_ + file, "0");
  }
}

std::string Instance::EventPrefix() const {
  std::string prefix = name_;
  std::ranges::replace(prefix, '-', '_');
  return prefix;
}

Result<EventName> Instance::DefineKprobe(bool on_return, const std::string& definition) {
  const std::string key = (on_return ? "r " : "p ") + definition;
  if (defined_.contains(key)) return defined_[key];
  const EventName event{EventPrefix(), fmt::format("probe{}", defined_.size())};
  // A return probe misses the calls beyond this many at once.
  const Status added = changes_->AddLine(
      "kprobe_events",
      fmt::format("{}:{} {}", on_return ? "r1024" : "p", event.FullName(), definition),
      "-:" + event.FullName());
  if (added.error_number() == EINVAL || added.error_number() == ENOENT)
    return Error("the kernel has no such function that it can probe");
  RETURN_IF_ERROR(added);
  return defined_[key] = event;
}

Result<EventName> Instance::DefineThrottledRss(uint64_t step) {
  if (IsContested(*tracefs_, directory_) &&
      tracefs_->Exists(kThrottledRssEvent.Directory() + "/format"))
    return FireAndroidsRssEvent(step);
  const std::string key = fmt::format("rss{}", step >> 10);
  if (defined_.contains(key)) return defined_[key];
  // Under a name of its own, no other tracer's trigger can fire it.
  const EventName event{"synthetic", EventPrefix() + "_" + key};
  const std::string definition =
      event.name + " unsigned int mm_id; unsigned int curr; int member; long size";
  RETURN_IF_ERROR(changes_->AddLine("synthetic_events", definition, "!" + event.name));
  RETURN_IF_ERROR(AddRssTrigger(event, step));
  return defined_[key] = event;
}

// Android's init defines it, and it is the only synthetic event that the shell may enable. Whoever
// wants it makes the trigger.
Result<EventName> Instance::FireAndroidsRssEvent(uint64_t step) {
  if (androids_rss_step_ == step) return kThrottledRssEvent;
  ASSIGN_OR_RETURN(const std::string triggers, tracefs_->Read(kRssEvent.Directory() + "/trigger"));
  if (triggers.find(kThrottledRssEvent.name) != std::string::npos || IsTakenOver())
    return Error("{} has a trigger already", kThrottledRssEvent.FullName());
  RETURN_IF_ERROR(AddRssTrigger(kThrottledRssEvent, step));
  androids_rss_step_ = step;
  return kThrottledRssEvent;
}

Status Instance::AddRssTrigger(const EventName& event, uint64_t step) {
  // The histogram never evicts a key, so it needs room for many address spaces. Readers go by a
  // space's first event as its owner's, and its first as another's. So `curr` is a key, and the
  // buckets count from one, because a new key begins at zero.
  const std::string trigger = fmt::format(
      "hist:keys=mm_id,member,curr:bucket=size/{}+1:size=65536:"
      "onchange($bucket).trace({},mm_id,curr,member,size)",
      step, event.name);
  return changes_->AddLine(directory_ + kRssEvent.Directory() + "/trigger", trigger, "!" + trigger);
}

}  // namespace tracerd
