#include "probes/persistent/ring_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/file_sync.h"
#include "base/files.h"
#include "base/strings.h"
#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

constexpr std::string_view kRescuedPrefix = "rescued.";
constexpr const char* kBootFile = "boot";
constexpr size_t kMaxBootFileSize = 64 << 20;
constexpr int kEarlierCrashesKept = 3;

// The symbols' addresses, and all that the ring holds, are for root alone.
Status MakePrivateDirectories(const std::filesystem::path& path) {
  std::error_code ignored;
  if (path.empty() || std::filesystem::is_directory(path, ignored)) return {};
  RETURN_IF_ERROR(MakePrivateDirectories(path.parent_path()));
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    return ErrnoError("cannot create {}", path.string());
  return SyncFileAndName(path);
}

uint32_t NumberOf(std::string_view rescued) {
  return ParseNumber<uint32_t>(rescued.substr(rescued.rfind('.') + 1)).value_or(0);
}

void RemoveDirectory(const std::string& directory) {
  std::error_code ignored;
  std::filesystem::remove_all(directory, ignored);
}

}  // namespace

RingStore::RingStore(std::string_view instance) {
  const char* const chosen = std::getenv("TRACERD_STATE_DIR");
  // Hidden, so that tracerq does not look for traces in it.
  directory_ =
      fmt::format("{}/.rings/{}", chosen != nullptr ? chosen : "/var/lib/tracerd", instance);
}

Result<UniqueFd> RingStore::Lock() const {
  RETURN_IF_ERROR(MakePrivateDirectories(directory_));
  ASSIGN_OR_RETURN(UniqueFd lock, OpenFile(directory_, O_RDONLY | O_DIRECTORY));
  if (flock(lock.get(), LOCK_EX) != 0) return ErrnoError("cannot lock {}", directory_);
  return lock;
}

std::vector<std::string> RingStore::ListRescued() const {
  std::vector<std::string> rescued;
  for (const std::string& name : ListDirectory(directory_).value_or({})) {
    if (name.starts_with(kRescuedPrefix) && NumberOf(name) != 0)
      rescued.push_back(fmt::format("{}/{}", directory_, name));
  }
  std::ranges::sort(rescued, std::greater(), NumberOf);
  return rescued;
}

Status RingStore::MarkRescued() const {
  const std::vector<std::string> earlier = ListRescued();
  const std::string rescued = fmt::format("{}/{}{:04}", directory_, kRescuedPrefix,
                                          earlier.empty() ? 1 : NumberOf(earlier.front()) + 1);
  if (rename(armed().c_str(), rescued.c_str()) != 0) return ErrnoError("cannot make {}", rescued);
  RETURN_IF_ERROR(SyncFileAndName(rescued));
  int crashes = 0;
  for (const std::string& directory : earlier) {
    const bool has_crashed = ReadSavedBoot(directory).value_or({}).has_crashed();
    if (!has_crashed || ++crashes > kEarlierCrashesKept) RemoveDirectory(directory);
  }
  return {};
}

Result<persistent::SavedBoot> ReadSavedBoot(const std::string& directory) {
  const std::string path = fmt::format("{}/{}", directory, kBootFile);
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, kMaxBootFileSize));
  persistent::SavedBoot boot;
  if (!boot.ParseFromString(bytes) || boot.ring_size() == 0) return Error("{} is damaged", path);
  return boot;
}

Status WriteSavedBoot(const std::string& directory, const persistent::SavedBoot& boot) {
  return SaveFile(directory, kBootFile, boot.SerializeAsString());
}

Status SaveFile(const std::string& directory, const std::string& name, std::string_view bytes) {
  const std::filesystem::path path = std::filesystem::path(directory) / name;
  const std::string unfinished = path.string() + ".new";
  RETURN_IF_ERROR(MakePrivateDirectories(path.parent_path()));
  RETURN_IF_ERROR(WriteFile(unfinished, bytes, 0600));
  RETURN_IF_ERROR(SyncFileAndName(unfinished));
  if (rename(unfinished.c_str(), path.c_str()) != 0)
    return ErrnoError("cannot write {}", path.string());
  return SyncFileAndName(path);
}

Result<persistent::SavedBoot> BeginSavedBoot(const Tracefs& tracefs, std::string_view instance,
                                             const std::string& directory) {
  const std::string place = DirectoryOfInstance(instance);
  ASSIGN_OR_RETURN(const std::string layout, tracefs.Read(place + "events/header_page"));
  ASSIGN_OR_RETURN(const std::string size_kb, tracefs.Read(place + "buffer_size_kb"));
  ASSIGN_OR_RETURN(const std::string raw_marker, tracefs.Read("events/ftrace/raw_data/format"));
  RemoveDirectory(directory);
  RETURN_IF_ERROR(SaveFile(directory, "events/header_page", layout));
  persistent::SavedBoot boot;
  boot.set_kernel_release(std::string(Trim(Procfs().Read("/proc/sys/kernel/osrelease"))));
  boot.set_ring_size(static_cast<uint64_t>(LeadingNumber(size_kb)) << 10);
  boot.set_raw_marker_format(raw_marker);
  return boot;
}

}  // namespace tracerd
