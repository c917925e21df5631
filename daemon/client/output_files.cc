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
  std::error_code ignored;
  const std::string prepared = fmt::format("/proc/self/fd/{}", prepared_.get());
  if (has_created_ && RegularSize(prepared_) == 0 &&
      std::filesystem::equivalent(prepared, naming_.path, ignored))
    unlink(naming_.path.c_str());
}

Status OutputFiles::Prepare() {
  if (naming_.path == "-") return PrepareStream();
  const bool has_series = naming_.is_numbered || naming_.snapshot_size != 0;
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

Status OutputFiles::PrepareStream() {
  if (naming_.snapshot_size != 0)
    return Error("each triggered snapshot is a file of its own, so -o must name a file");
  if (naming_.is_numbered && naming_.keep != 0)
    return Error("--keep (keep_files in a config) removes old files, so -o must name a file");
  if (isatty(STDOUT_FILENO) != 0)
    return Error("standard output is a terminal. Redirect it, or name a file with -o");
  prepared_ = UniqueFd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  return prepared_.valid() ? Status() : ErrnoError("cannot write to standard output");
}

Result<OutputFile> OutputFiles::TakeStream() {
  // A reader would take the next file for the rest of half a packet.
  if (stream_ != Stream::kFree) return Error("the file before it on standard output is not whole");
  UniqueFd file = naming_.is_numbered ? UniqueFd(fcntl(prepared_.get(), F_DUPFD_CLOEXEC, 0))
                                      : std::move(prepared_);
  stream_ = file.valid() ? Stream::kBusy : Stream::kBroken;
  if (!file.valid()) return ErrnoError("cannot write to standard output");
  return OutputFile{"standard output", std::move(file)};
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
  if (naming_.path == "-") return TakeStream();
  const std::optional<off_t> size = RegularSize(prepared_);
  if (!size) return OutputFile{naming_.path, std::move(prepared_)};

  if (*size != 0 || IsPlanted(naming_.path, prepared_.get())) {
    ASSIGN_OR_RETURN(replacement_, FileReplacement::Begin(naming_.path, prepared_.get()));
  }
  if (replacement_) {
    ASSIGN_OR_RETURN(UniqueFd file, Lock(replacement_->TakeFile(), naming_.path));
    if (replaces_at_once_) RETURN_IF_ERROR(ReplaceEarlierTrace());
    return OutputFile{naming_.path, std::move(file)};
  }
  // ext4 writes a truncated file out when it is closed, even one that was empty.
  if (*size != 0 && ftruncate(prepared_.get(), 0) != 0)
    return ErrnoError("cannot empty {}", naming_.path);
  // FAT and Android's shared storage have no modes.
  fchmod(prepared_.get(), kTraceMode);
  return OutputFile{naming_.path, std::move(prepared_)};
}

Status OutputFiles::ReplaceEarlierTrace() {
  replaces_at_once_ = true;
  if (!replacement_) return {};
  Status replaced = std::exchange(replacement_, nullptr)->PutInPlace();
  prepared_.Reset();
  return replaced;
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

std::optional<std::string> OutputFiles::PathToSync(const std::string& path) const {
  const bool is_in_series = traces_ || open_snapshots_.contains(path);
  if (is_in_series) return naming_.keep == 0 ? std::nullopt : std::optional(path);
  if (replacement_) return replacement_->temporary_path();
  return naming_.is_synced && naming_.path != "-" ? std::optional(path) : std::nullopt;
}

Status OutputFiles::OnClosed(const std::string& path, bool is_whole) {
  if (is_busy()) stream_ = is_whole ? Stream::kFree : Stream::kBroken;
  if (open_snapshots_.erase(path) != 0) {
    SnapshotRoom::Trim(path);
    // The moment of the trigger comes last, so the start of a snapshot only keeps the disk full.
    is_whole ? snapshots_->OnWhole(path) : snapshots_->Remove(path);
    return {};
  }
  if (traces_) is_whole ? traces_->OnWhole(path) : traces_->OnCutShort(path);
  return is_whole ? ReplaceEarlierTrace() : Status();
}

}  // namespace tracerd
