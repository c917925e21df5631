#include "daemon/client/output_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>

#include "base/files.h"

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
Result<UniqueFd> Lock(UniqueFd file, const std::string& path) {
  // A file system without locks can still hold a trace.
  if (RegularSize(file) && flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return Error("another recording is writing {}", path);
  return file;
}

Result<UniqueFd> OpenUnshared(const std::string& path, int flags) {
  ASSIGN_OR_RETURN(UniqueFd file, OpenFile(path, O_WRONLY | O_CREAT | flags, kTraceMode));
  return Lock(std::move(file), path);
}

Result<UniqueFd> CreateNew(const std::string& path) { return OpenUnshared(path, O_EXCL); }

}  // namespace

OutputFiles::~OutputFiles() {
  if (has_created_ && prepared_.valid()) unlink(naming_.path.c_str());
  if (!replacement_path_.empty()) unlink(replacement_path_.c_str());
}

Status OutputFiles::Prepare() {
  const bool has_series = naming_.is_numbered || naming_.snapshot_size != 0;
  if (naming_.path == "-") {
    if (has_series) return Error("this recording writes several files, so -o must name a file");
    if (isatty(STDOUT_FILENO) != 0)
      return Error("standard output is a terminal. Redirect it, or name a file with -o");
    prepared_ = UniqueFd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    return prepared_.valid() ? Status() : ErrnoError("cannot write to standard output");
  }
  if (const Status series = has_series ? PrepareSeries() : Status(); !series.ok())
    return WithRemedy(series);
  if (naming_.is_numbered) return {};

  Result<UniqueFd> file = CreateNew(naming_.path);
  has_created_ = file.ok();
  if (!file.ok() && file.status().error_number() == EEXIST) {
    if (naming_.no_clobber) return Error("{} exists, and --no-clobber keeps it", naming_.path);
    file = OpenUnshared(naming_.path, 0);
  }
  if (!file.ok()) return WithRemedy(file.status());
  prepared_ = std::move(*file);
  return {};
}

Status OutputFiles::PrepareSeries() {
  const std::string directory = DirectoryOf(naming_.path);
  if (access(directory.c_str(), W_OK | X_OK) != 0)
    return ErrnoError("cannot write to {}", directory);
  if (naming_.is_numbered) {
    ASSIGN_OR_RETURN(traces_, NumberedSeries::Open(naming_.path, "", naming_.keep));
  }
  if (naming_.snapshot_size == 0) return {};
  ASSIGN_OR_RETURN(snapshots_, NumberedSeries::Open(naming_.path, "snapshot-", naming_.keep));
  snapshot_room_.emplace(directory, naming_.snapshot_size);
  return {};
}

Result<OutputFile> OutputFiles::TakeTrace() {
  if (traces_) return traces_->CreateNext(CreateNew);
  if (naming_.path == "-") return OutputFile{"standard output", std::move(prepared_)};
  const std::optional<off_t> size = RegularSize(prepared_);
  if (size.value_or(0) != 0) {
    // A new file leaves the old one whole for those who have it open.
    Result<UniqueFd> replacement = OpenReplacement();
    if (replacement.ok() && (naming_.replaces_at_end || PutReplacementInPlace().ok()))
      return OutputFile{naming_.path, *std::move(replacement)};
    if (replacement.status().error_number() == ENOSPC) return replacement.status();
    // The directory is closed to this user, or the file is a mount point.
    if (ftruncate(prepared_.get(), 0) != 0) return ErrnoError("cannot empty {}", naming_.path);
  }
  // FAT and Android's shared storage have no modes.
  if (size) fchmod(prepared_.get(), kTraceMode);
  return OutputFile{naming_.path, std::move(prepared_)};
}

Result<UniqueFd> OutputFiles::OpenReplacement() {
  std::error_code error;
  replaced_path_ = std::filesystem::canonical(naming_.path, error);
  if (error) return Status::FromErrno("cannot find " + naming_.path, error.value());
  std::string path = DirectoryOf(replaced_path_) + "/.tracerd-XXXXXX";
  UniqueFd file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.valid()) return ErrnoError("cannot create a file beside {}", naming_.path);
  replacement_path_ = path;
  if (struct stat old{}; fstat(prepared_.get(), &old) == 0)
    std::ignore = fchown(file.get(), old.st_uid, old.st_gid);
  return Lock(std::move(file), naming_.path);
}

Status OutputFiles::PutReplacementInPlace() {
  const std::string replacement = std::exchange(replacement_path_, "");
  if (rename(replacement.c_str(), replaced_path_.c_str()) == 0) {
    prepared_.Reset();
    return {};
  }
  Status failure = ErrnoError("cannot replace {}", naming_.path);
  unlink(replacement.c_str());
  return failure;
}

void OutputFiles::PrepareNextSnapshot() {
  if (snapshot_room_ && open_snapshots_.empty()) snapshot_room_->Prepare();
}

Result<OutputFile> OutputFiles::TakeSnapshot() {
  if (!snapshots_ || !snapshot_room_) return Error("this recording takes no snapshots");
  ASSIGN_OR_RETURN(OutputFile file,
                   snapshots_->CreateNext([&room = *snapshot_room_](const std::string& path) {
                     Result<UniqueFd> prepared = room.Take(path);
                     return prepared.ok() ? Lock(*std::move(prepared), path) : CreateNew(path);
                   }));
  open_snapshots_.insert(file.path);
  return file;
}

Status OutputFiles::OnClosed(const std::string& path, bool is_whole) {
  if (open_snapshots_.erase(path) != 0) {
    SnapshotRoom::Trim(path);
    // The moment of the trigger comes last, so the start of a snapshot only keeps the disk full.
    is_whole ? snapshots_->OnWhole(path) : snapshots_->Remove(path);
    return {};
  }
  if (!is_whole) return {};
  if (traces_) traces_->OnWhole(path);
  return replacement_path_.empty() ? Status() : PutReplacementInPlace();
}

}  // namespace tracerd
