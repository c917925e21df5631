#include "probes/ftrace/tracefs/tracefs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>

#include "base/android.h"
#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// kallsyms, in a dump, is the largest file.
constexpr size_t kMaxFileSize = 64 << 20;

// What is in it is written to tracefs, so nobody else may be able to put anything there.
bool MakePrivateDirectory(const std::string& path) {
  mkdir(path.c_str(), 0700);
  struct stat info {};
  return lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == geteuid() &&
         (info.st_mode & (S_IWGRP | S_IWOTH)) == 0 && access(path.c_str(), W_OK) == 0;
}

class DirectoryTracefs : public Tracefs {
 public:
  DirectoryTracefs(std::string root, bool is_live) : root_(std::move(root)), is_live_(is_live) {}

  const std::string& root() const override { return root_; }
  bool is_live() const override { return is_live_; }
  bool is_android() const override { return is_android_; }
  std::string proc_directory() const override { return is_live_ ? "/proc" : root_; }
  Result<std::string> UndoDirectory() const override {
    mkdir("/run/tracerd", 0755);
    // For root, for Android's service, for Android's shell, and for other users.
    for (const char* parent : {"/run/tracerd", "/dev/socket/tracerd", "/data/local/tmp", "/tmp"}) {
      std::string directory = fmt::format("{}/tracerd-undo-{}", parent, geteuid());
      if (MakePrivateDirectory(directory)) return directory;
    }
    return Error("cannot make a directory in /run/tracerd, /data/local/tmp or /tmp");
  }

  bool Exists(const std::string& path) const override {
    return access(Full(path).c_str(), F_OK) == 0 || errno == EACCES;
  }
  Result<std::string> Read(const std::string& path) const override {
    return ReadFile(Full(path), kMaxFileSize);
  }
  Result<std::vector<std::string>> List(const std::string& path) const override {
    return ListDirectory(Full(path));
  }
  Result<UniqueFd> Open(const std::string& path) const override {
    return OpenFile(Full(path), O_RDONLY | O_NONBLOCK);
  }
  Result<UniqueFd> Lock(const std::string& path) override {
    ASSIGN_OR_RETURN(UniqueFd file, Open(path));
    if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) return ErrnoError("cannot lock {}", Full(path));
    return file;
  }

  Status Replace(const std::string& path, std::string_view text) override {
    return Write(path, text, O_TRUNC);
  }
  Status Append(const std::string& path, std::string_view text) override {
    return Write(path, text, O_APPEND);
  }
  Status MakeDirectory(const std::string& path) override {
    return mkdir(Full(path).c_str(), 0750) == 0 ? Status()
                                                : ErrnoError("cannot create {}", Full(path));
  }
  Status RemoveDirectory(const std::string& path) override {
    return rmdir(Full(path).c_str()) == 0 ? Status() : ErrnoError("cannot remove {}", Full(path));
  }

 private:
  std::string Full(const std::string& path) const { return root_ + "/" + path; }

  Status Write(const std::string& path, std::string_view text, int how) const {
    if (!is_live_) return Error("{} is a dump", root_);
    ASSIGN_OR_RETURN(const UniqueFd file, OpenFile(Full(path), O_WRONLY | how));
    return WriteAll(file.get(), text, Full(path));
  }

  const std::string root_;
  const bool is_live_;
  const bool is_android_ = is_live_ && IsAndroid();
};

Status Denied(const std::string& directory) {
  return Status(
      fmt::format("no permission to use {}. Run as root, or record through a service with --socket",
                  directory),
      EACCES);
}

Result<std::unique_ptr<Tracefs>> OpenDirectory(const std::string& directory) {
  struct statfs filesystem {};
  if (access((directory + "/events/header_page").c_str(), R_OK) != 0 ||
      statfs(directory.c_str(), &filesystem) != 0) {
    if (errno == EACCES) return Denied(directory);
    return ErrnoError("{} is neither tracefs nor a dump: cannot read its events/header_page",
                      directory);
  }
  const bool is_live = filesystem.f_type == TRACEFS_MAGIC || filesystem.f_type == DEBUGFS_MAGIC;
  return std::unique_ptr<Tracefs>(std::make_unique<DirectoryTracefs>(directory, is_live));
}

}  // namespace

Result<std::unique_ptr<Tracefs>> OpenTracefs(const std::string& directory) {
  if (!directory.empty()) return OpenDirectory(directory);
  auto tracefs = OpenDirectory("/sys/kernel/tracing");
  if (tracefs.ok() || tracefs.status().error_number() == EACCES) return tracefs;
  tracefs = OpenDirectory("/sys/kernel/debug/tracing");
  if (tracefs.ok()) return tracefs;
  return Error("tracefs is not mounted. As root, run: mount -t tracefs nodev /sys/kernel/tracing");
}

std::string DirectoryOfInstance(std::string_view name) {
  return fmt::format("instances/{}/", name);
}

bool IsBootMapped(const Tracefs& tracefs, const std::string& instance_directory) {
  return tracefs.Exists(instance_directory + "last_boot_info");
}

Result<std::vector<uint32_t>> ListCpus(const Tracefs& tracefs,
                                       const std::string& instance_directory) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   tracefs.List(instance_directory + "per_cpu"));
  std::vector<uint32_t> cpus;
  for (const std::string& name : names) {
    if (!name.starts_with("cpu")) continue;
    if (const auto cpu = ParseNumber<uint16_t>(name.substr(3))) cpus.push_back(*cpu);
  }
  std::ranges::sort(cpus);
  return cpus;
}

Result<PageLayout> ReadPageLayout(const Tracefs& tracefs, const std::string& directory) {
  ASSIGN_OR_RETURN(const std::string text, tracefs.Read(directory + "events/header_page"));
  return ParsePageLayout(text);
}

Result<EventFormat> ReadEventFormat(const Tracefs& tracefs, const EventName& event,
                                    uint32_t long_size) {
  ASSIGN_OR_RETURN(const std::string text, tracefs.Read(event.Directory() + "/format"));
  return ParseEventFormat(text, long_size);
}

}  // namespace tracerd
