#include "daemon/client/output_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <map>
#include <optional>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// A trace shows what every user ran.
constexpr mode_t kTraceMode = 0600;

std::string DirectoryOf(const std::filesystem::path& path) {
  return path.has_parent_path() ? path.parent_path().string() : ".";
}

Status WithRemedy(const Status& status) {
  return Error("{}. Choose another output with -o", status.message());
}

// Nothing for a pipe or a device.
std::optional<off_t> RegularSize(const UniqueFd& file) {
  struct stat info {};
  if (fstat(file.get(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return info.st_size;
}

// The lock goes to the service with the descriptor, and ends when that is closed.
Result<UniqueFd> OpenUnshared(const std::string& path, int flags) {
  ASSIGN_OR_RETURN(UniqueFd file, OpenFile(path, O_WRONLY | O_CREAT | flags, kTraceMode));
  // A file system without locks can still hold a trace.
  if (RegularSize(file) && flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return Error("another recording is writing {}", path);
  return file;
}

}  // namespace

OutputFiles::~OutputFiles() {
  if (has_created_ && prepared_.valid()) unlink(naming_.path.c_str());
}

Status OutputFiles::Prepare() {
  if (naming_.path == "-") {
    if (naming_.is_numbered || naming_.has_snapshots)
      return Error("this recording writes several files, so -o must name a file");
    if (isatty(STDOUT_FILENO) != 0)
      return Error("standard output is a terminal. Redirect it, or name a file with -o");
    prepared_ = UniqueFd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    return prepared_.valid() ? Status() : ErrnoError("cannot write to standard output");
  }
  const std::string directory = DirectoryOf(naming_.path);
  if ((naming_.is_numbered || naming_.has_snapshots) && access(directory.c_str(), W_OK | X_OK) != 0)
    return WithRemedy(ErrnoError("cannot write to {}", directory));
  if (naming_.is_numbered) return {};

  Result<UniqueFd> file = OpenUnshared(naming_.path, O_EXCL);
  has_created_ = file.ok();
  if (!file.ok() && file.status().error_number() == EEXIST) {
    if (naming_.no_clobber) return Error("{} exists, and --no-clobber keeps it", naming_.path);
    file = OpenUnshared(naming_.path, 0);
  }
  if (!file.ok()) return WithRemedy(file.status());
  prepared_ = std::move(*file);
  return {};
}

Result<OutputFiles::File> OutputFiles::TakeTrace() {
  if (naming_.is_numbered) return TakeNumbered("");
  if (naming_.path == "-") return File{"standard output", std::move(prepared_)};
  if (const std::optional<off_t> size = RegularSize(prepared_)) {
    // ext4 writes a truncated file out when it is closed, even one that was empty.
    if (*size != 0 && ftruncate(prepared_.get(), 0) != 0)
      return ErrnoError("cannot empty {}", naming_.path);
    // FAT and Android's shared storage have no modes.
    fchmod(prepared_.get(), kTraceMode);
  }
  return File{naming_.path, std::move(prepared_)};
}

Result<OutputFiles::File> OutputFiles::TakeNumbered(const std::string& series) const {
  std::filesystem::path path = naming_.path;
  const std::string prefix = path.stem().string() + "." + series;
  const std::string suffix = path.extension();
  const auto name_of = [&](uint64_t number) {
    return fmt::format("{}{:04}{}", prefix, number, suffix);
  };

  std::map<uint64_t, std::string> existing;
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(DirectoryOf(path)));
  for (const std::string& name : names) {
    if (name.size() <= prefix.size() + suffix.size()) continue;
    const auto number = ParseNumber<uint64_t>(
        name.substr(prefix.size(), name.size() - prefix.size() - suffix.size()));
    if (number && name == name_of(*number)) existing[*number] = path.replace_filename(name);
  }

  File file;
  file.path = path.replace_filename(name_of(existing.empty() ? 1 : existing.rbegin()->first + 1));
  ASSIGN_OR_RETURN(file.fd, OpenUnshared(file.path, O_EXCL));
  for (; naming_.keep != 0 && existing.size() >= naming_.keep; existing.erase(existing.begin()))
    unlink(existing.begin()->second.c_str());
  return file;
}

}  // namespace tracerd
