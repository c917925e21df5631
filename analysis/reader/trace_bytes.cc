#include "analysis/reader/trace_bytes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/reader/file_format.h"
#include "analysis/reader/unpack.h"
#include "base/files.h"

namespace tracerd {

Result<std::shared_ptr<TraceBytes>> TraceBytes::Open(const std::string& path) {
  const bool is_stdin = path == "-";
  UniqueFd file;
  if (!is_stdin) {
    ASSIGN_OR_RETURN(file, OpenFile(path, O_RDONLY));
  }
  const int fd = is_stdin ? STDIN_FILENO : file.get();
  auto trace = std::make_shared<TraceBytes>();
  struct stat status {};
  if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
    ASSIGN_OR_RETURN(trace->mapping_,
                     Mapping::Create(status.st_size, PROT_READ, MAP_PRIVATE, fd, path));
    trace->bytes_ = {trace->mapping_.data(), trace->mapping_.size()};
    if (!is_stdin) trace->path_ = path;
  } else {
    RETURN_IF_ERROR(trace->ReadStream(fd, path));
  }
  if (IsCompressed(RecognizeFormat(trace->bytes_))) {
    Result<std::shared_ptr<TraceBytes>> unpacked = UnpackFile(trace->bytes_);
    return unpacked.ok() ? unpacked : Error("{} {}", path, unpacked.status().message());
  }
  // One look can map megabytes, and a series opens all its files before it reads any.
  trace->ReleasePages();
  return trace;
}

std::shared_ptr<TraceBytes> TraceBytes::CopyOf(std::string_view bytes) {
  auto trace = std::make_shared<TraceBytes>();
  trace->bytes_ = trace->Keep(bytes);
  return trace;
}

std::shared_ptr<TraceBytes> TraceBytes::Adopt(std::unique_ptr<Region> region, size_t size,
                                              std::string_view damage) {
  auto trace = std::make_shared<TraceBytes>();
  trace->bytes_ = {region->data(), size};
  trace->damage_ = damage;
  trace->adopted_ = std::move(region);
  return trace;
}

std::shared_ptr<TraceBytes> TraceBytes::Join(std::vector<Piece> pieces) {
  auto trace = std::make_shared<TraceBytes>();
  trace->bytes_ = pieces.front().bytes;
  for (const Piece& piece : pieces) {
    trace->size_of_pieces_ += piece.bytes.size();
    if (piece.file->is_incomplete() && piece.bytes.end() == piece.file->bytes_.end())
      trace->damage_ = piece.file->damage_;
  }
  trace->pieces_ = std::move(pieces);
  return trace;
}

std::vector<std::string_view> TraceBytes::pieces() const {
  if (pieces_.empty()) return {bytes_};
  std::vector<std::string_view> views(pieces_.size());
  std::ranges::transform(pieces_, views.begin(), &Piece::bytes);
  return views;
}

size_t TraceBytes::size() const { return pieces_.empty() ? bytes_.size() : size_of_pieces_; }

Status TraceBytes::ReadStream(int fd, const std::string& name) {
  constexpr size_t kTrialSize = 16 << 20;
  Region& region = *(adopted_ = std::make_unique<Region>());
  bool is_on_trial = true;
  for (size_t size = 0;;) {
    if (size == region.size()) region.Grow(size + size / 2 + (1 << 20));
    const ssize_t got = read(fd, region.data() + size, region.size() - size);
    if (got < 0 && errno != EINTR) return ErrnoError("cannot read {}", name);
    size += std::max<ssize_t>(got, 0);
    bytes_ = {region.data(), size};
    if (got == 0) return {};
    // An endless stream of something else must not fill the disk.
    if (size > kTrialSize && std::exchange(is_on_trial, false) &&
        RecognizeFormat(bytes_) == FileFormat::kUnknown)
      return {};
  }
}

void TraceBytes::NoteRead(size_t size) {
  constexpr size_t kReleaseDistance = 4 << 20;
  read_since_release_ += size;
  if (read_since_release_ < kReleaseDistance) return;
  read_since_release_ = 0;
  ReleasePages();
}

void TraceBytes::BeginPiece(size_t number) {
  ReleasePages();
  current_piece_ = number;
}

void TraceBytes::ReleasePages() {
  constexpr size_t kPiecesInUse = 4;
  if (mapping_.data() != nullptr) madvise(mapping_.data(), mapping_.size(), MADV_DONTNEED);
  for (size_t back = 0; back < std::min({kPiecesInUse, current_piece_ + 1, pieces_.size()}); ++back)
    pieces_[current_piece_ - back].file->ReleasePages();
}

}  // namespace tracerd
