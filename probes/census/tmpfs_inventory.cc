#include "probes/census/tmpfs_inventory.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "probes/census/tmpfs_walk.h"

namespace tracerd {
namespace {

bool MayMount(const Procfs& proc) {
  const std::string status = proc.Read("/proc/self/status");
  const uint64_t capabilities = ParseNumber<uint64_t>(ValueOf(status, "CapEff"), 16).value_or(0);
  return (capabilities & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0;
}

// A mount cannot be unmounted while it is open. So one that takes long to walk is swapped for a
// copy that is attached nowhere. The kernel makes those only of this process's own namespace.
UniqueFd SwapForCopyIfCrowded(const Procfs& proc, UniqueFd top) {
  // Fewer take about a millisecond, and to drop a copy interrupts every CPU.
  constexpr uint64_t kCrowd = 1000;
  struct statfs usage {};
  const bool is_counted = fstatfs(top.get(), &usage) == 0 && usage.f_files != 0;
  if (is_counted && usage.f_files - usage.f_ffree < kCrowd) return top;
  // The unit's filter of system calls would answer the attempt with SIGSYS.
  if (!MayMount(proc)) return top;
  UniqueFd copy(static_cast<int>(
      syscall(SYS_open_tree, top.get(), "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC)));
  return copy.valid() ? std::move(copy) : std::move(top);
}

bool HasRoomForAnItem(const Mount& mount) {
  constexpr std::string_view kSizeKey = "size=";
  for (const std::string_view option : Split(mount.options, ",")) {
    if (!option.starts_with(kSizeKey)) continue;
    // It is in KiB, and zero is no limit.
    const uint64_t size = LeadingNumber(option.substr(kSizeKey.size())) << 10;
    return size == 0 || size >= kSmallestItem;
  }
  return true;
}

void NoteOmission(const TmpfsMount& mount, const Status& cause, Inventory* inventory) {
  if (cause.ok() || !HasRoomForAnItem(mount.listed)) return;
  inventory->notes_on_mounts.insert(
      Printable(fmt::format("Inventories lack files of a tmpfs at {}: {}.",
                            mount.name.substr(0, kMaxItemNameSize), cause.message())));
}

bool IsShownByAny(const std::vector<const TmpfsMount*>& mounts, const TmpfsMount& part) {
  return std::ranges::any_of(mounts, [&](const TmpfsMount* mount) {
    return PathBelow(mount->listed.root, part.listed.root).has_value();
  });
}

// `choices` are the mounts of one tmpfs. Returns false if `deadline` came first.
bool AddOneTmpfs(const Procfs& proc, const TmpfsMounts& mounts,
                 std::vector<const TmpfsMount*> choices, uint64_t deleted_size, uint64_t deadline,
                 Inventory* inventory) {
  // A mount of a directory comes before those of its parts, which it makes needless.
  std::ranges::stable_sort(choices, {},
                           [](const auto* mount) { return mount->listed.root.size(); });
  std::vector<const TmpfsMount*> handled;
  std::vector<std::pair<const TmpfsMount*, Status>> failures;
  bool is_in_time = true;
  for (const TmpfsMount* const mount : choices) {
    if (IsShownByAny(handled, *mount)) continue;
    Result<UniqueFd> opened = mounts.Open(*mount);
    if (!opened.ok()) {
      failures.emplace_back(mount, opened.status());
      continue;
    }
    const UniqueFd top = SwapForCopyIfCrowded(proc, *std::move(opened));
    const WalkOutcome outcome = AddTmpfsFiles(*mount, top.get(), deleted_size, deadline, inventory);
    is_in_time &= !outcome.is_late;
    NoteOmission(*mount, outcome.omission, inventory);
    handled.push_back(mount);
  }
  for (const auto& [mount, cause] : failures) {
    if (IsShownByAny(handled, *mount)) continue;
    inventory->unreached_devices.insert(mount->listed.device);
    if (cause.error_number() == ENOENT) continue;
    NoteOmission(*mount, cause, inventory);
    handled.push_back(mount);
  }
  return is_in_time;
}

}  // namespace

bool AddEachTmpfs(const Procfs& proc, const TmpfsMounts& mounts,
                  const std::map<uint64_t, uint64_t>& deleted_sizes, uint64_t deadline,
                  Inventory* inventory) {
  bool is_in_time = true;
  size_t left = mounts.by_device().size();
  for (const auto& [device, choices] : mounts.by_device()) {
    // Each but the last has half of the time that is left, so a crowded one does not hide the
    // others.
    const uint64_t now = BootNanos();
    const uint64_t share = (std::max(deadline, now) - now) / std::min<size_t>(left--, 2);
    const uint64_t deleted_size = deleted_sizes.contains(device) ? deleted_sizes.at(device) : 0;
    is_in_time &= AddOneTmpfs(proc, mounts, choices, deleted_size, now + share, inventory);
  }
  return is_in_time;
}

}  // namespace tracerd
