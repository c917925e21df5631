#include "probes/ftrace/tracefs/muxer.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "probes/ftrace/tracefs/event_selection.h"
#include "probes/ftrace/tracefs/other_tracers.h"

namespace tracerd {
namespace {

// The name of the instance that "tracerd-PID-N" or "tracerd_PID_N..." belongs to.
std::optional<std::string> OwnerOf(std::string_view name) {
  const std::vector<std::string_view> parts = Split(name, "-_/");
  if (parts.size() < 3 || parts[0] != "tracerd" || !ParseNumber<uint32_t>(parts[1]) ||
      !ParseNumber<uint32_t>(parts[2]))
    return std::nullopt;
  return fmt::format("tracerd-{}-{}", parts[1], parts[2]);
}

// Sizes are wishes, and no reason to refuse a place at the top level.
bool CanShareTopLevel(KernelSettings ours, const KernelSettings& theirs) {
  ours.buffer_size_kb = theirs.buffer_size_kb;
  ours.buffer_size_is_lower_bound = theirs.buffer_size_is_lower_bound;
  ours.drain_buffer_percent = theirs.drain_buffer_percent;
  return ours == theirs;
}

}  // namespace

UniqueFd Muxer::BeginSetUp() {
  for (int attempt = 0; attempt < 400; ++attempt) {
    Result<UniqueFd> lock = tracefs_->Lock("instances");
    // Android's shell may not open that directory, and an instance has none. The logs have locks
    // of their own.
    const int error = lock.status().error_number();
    if (error == EACCES || error == ENOENT) UndoChangesOfTheDead(tracefs_);
    if (lock.ok()) ClearLeftovers();
    if (error != EWOULDBLOCK) return std::move(lock).value_or({});
    usleep(5000);
  }
  return {};
}

void Muxer::ClearLeftovers() {
  UndoChangesOfTheDead(tracefs_);
  // The rest is known by its name: what has no log here, such as another container's.
  // The kernel refuses to remove an instance that its owner holds open, and an event that is on.
  std::set<std::string> alive;
  for (const std::string& name : tracefs_->List("instances").value_or({})) {
    if (OwnerOf(name) != name) continue;
    const std::string path = "instances/" + name;
    // A histogram trigger holds its instance too, so a dead owner's must go first.
    if (tracefs_->Lock(path + "/tracing_on").ok())
      (void)tracefs_->Replace(path + "/" + kRssEvent.Directory() + "/trigger", "");
    if (!tracefs_->RemoveDirectory(path).ok()) alive.insert(name);
  }
  for (const auto& [file, removal] :
       {std::pair{"kprobe_events", "-:"}, {"synthetic_events", "!"}}) {
    const std::string definitions = tracefs_->Read(file).value_or("");
    for (const std::string_view line : Split(definitions, "\n")) {
      std::string_view event = line.substr(0, line.find_first_of(" \t"));
      event.remove_prefix(event.find(':') + 1);
      const std::optional<std::string> owner = OwnerOf(event);
      if (owner && !alive.contains(*owner))
        (void)tracefs_->Append(file, fmt::format("{}{}\n", removal, event));
    }
  }
}

std::string Muxer::NewName() {
  std::string name;
  // A process in another PID namespace can have our number.
  do {
    name = fmt::format("tracerd-{}-{}", getpid(), names_made_++);
  } while (names_made_ % 64 != 0 && tracefs_->Exists("instances/" + name));
  return name;
}

Result<std::shared_ptr<Instance>> Muxer::Acquire(const KernelSettings& settings,
                                                 const Procfs& proc) {
  std::erase_if(instances_, [](const auto& instance) { return instance.expired(); });
  for (const auto& weak : instances_) {
    if (auto instance = weak.lock();
        instance->settings() == settings && !instance->directory().empty())
      return instance;
  }
  ASSIGN_OR_RETURN(std::shared_ptr<Instance> instance, SetUp(settings, proc));
  instances_.push_back(instance);
  return instance;
}

Result<std::shared_ptr<Instance>> Muxer::CreateUnshared(const KernelSettings& settings) {
  return Instance::Create(tracefs_, NewName(), settings, {});
}

Result<std::shared_ptr<Instance>> Muxer::BorrowUnshared(const KernelSettings& settings,
                                                        const Procfs& proc) {
  return Instance::Borrow(tracefs_, DirectoryOfInstance(settings.instance_name), NewName(),
                          settings, proc);
}

Result<std::shared_ptr<Instance>> Muxer::SetUp(const KernelSettings& settings, const Procfs& proc) {
  if (!settings.instance_name.empty()) {
    if (tracefs_->Exists(DirectoryOfInstance(settings.instance_name)))
      return BorrowUnshared(settings, proc);
    return Instance::Create(tracefs_, NewName(), settings, proc);
  }
  if (settings.preserve_buffer) return BorrowTopLevel(settings, proc);
  auto created = Instance::Create(tracefs_, NewName(), settings, proc);
  const int error = created.status().error_number();
  const bool is_denied = error == EACCES || error == EPERM;
  // Instances have had function graphs only since 6.10.
  if (!is_denied && error != ENOTSUP && (error != ENOENT || tracefs_->Exists("instances")))
    return created;
  auto top_level = BorrowTopLevel(settings, proc);
  if (is_denied && top_level.status().error_number() == EACCES) {
    return Error("{}. Run as root, or record through a service with --socket",
                 top_level.status().message());
  }
  return top_level;
}

Result<std::shared_ptr<Instance>> Muxer::BorrowTopLevel(const KernelSettings& settings,
                                                        const Procfs& proc) {
  for (const auto& weak : instances_) {
    auto instance = weak.lock();
    if (instance && instance->directory().empty() &&
        CanShareTopLevel(settings, instance->settings()))
      return instance;
  }
  return Instance::Borrow(tracefs_, "", NewName(), settings, proc);
}

Result<std::shared_ptr<Instance>> Muxer::AcquireForMarkers(const KernelSettings& settings) {
  KernelSettings markers;
  markers.buffer_size_kb = settings.buffer_size_kb;
  markers.monotonic_raw_clock = settings.monotonic_raw_clock;
  Result<std::shared_ptr<Instance>> instance = BorrowTopLevel(markers, {});
  const bool can_wait = IsContested(*tracefs_, "") && FindOtherUse(*tracefs_, "");
  if (!instance.ok() && can_wait) {
    // If another tracerd has it, the first error says so better.
    if (auto awaited = Instance::AwaitTopLevel(tracefs_, NewName(), markers); awaited.ok())
      instance = std::move(awaited);
  }
  if (instance.ok()) instances_.push_back(*instance);
  return instance;
}

}  // namespace tracerd
