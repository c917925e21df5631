#include "analysis/reader/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <array>

#include "analysis/reader/limits.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// A step that meets damage gives nothing, so steps are small.
constexpr size_t kStepSize = 16 << 10;

// Anything but ARCHIVE_OK from a filter means that libarchive would run a program for it.
bool Enable(ArchiveReader::Kind kind, archive* reader) {
  if (kind == ArchiveReader::Kind::kZipByDirectory)
    return archive_read_support_format_zip_seekable(reader) == ARCHIVE_OK;
  if (kind == ArchiveReader::Kind::kZipFromFront)
    return archive_read_support_format_zip_streamable(reader) == ARCHIVE_OK;
  if (kind == ArchiveReader::Kind::kTar)
    return archive_read_support_format_tar(reader) == ARCHIVE_OK &&
           archive_read_set_options(reader, "read_concatenated_archives") == ARCHIVE_OK;
  return archive_read_support_filter_bzip2(reader) == ARCHIVE_OK &&
         archive_read_support_filter_lz4(reader) == ARCHIVE_OK &&
         archive_read_support_filter_xz(reader) == ARCHIVE_OK &&
         archive_read_support_format_raw(reader) == ARCHIVE_OK;
}

}  // namespace

ArchiveReader::ArchiveReader(std::string_view bytes, Kind kind)
    : archive_(archive_read_new(), archive_read_free), limit_(MaxDecompressedSize(bytes.size())) {
  if (!archive_) throw std::bad_alloc();
  if (!Enable(kind, archive_.get())) {
    damage_ = "this machine's libarchive was built without bzip2, lz4 or xz";
  } else if (archive_read_open_memory(archive_.get(), bytes.data(), bytes.size()) != ARCHIVE_OK) {
    NoteDamage();
  }
}

bool ArchiveReader::NextMember() {
  // libarchive would skip a member of unknown size with no limit, or by a guess at where it ends.
  if (member_ != nullptr && archive_entry_size_is_set(member_) == 0) {
    for (std::array<char, kStepSize> unwanted; ReadStep(unwanted.data()) != 0;) continue;
  }
  if (has_stopped()) return false;
  const int result = archive_read_next_header(archive_.get(), &member_);
  // It warns of a name that the locale cannot spell.
  if (result == ARCHIVE_OK || result == ARCHIVE_WARN) return true;
  if (result != ARCHIVE_EOF) NoteDamage();
  return false;
}

std::string ArchiveReader::member_name() const {
  const char* const name = archive_entry_pathname(member_);
  return name != nullptr ? Printable(name)
                         : fmt::format("member {}", archive_file_count(archive_.get()));
}

size_t ArchiveReader::Read(Region* out, size_t size, size_t enough) {
  while (size < enough) {
    if (out->size() < size + kStepSize) out->Grow(size + size / 2 + kStepSize);
    const size_t got = ReadStep(out->data() + size);
    if (got == 0) break;
    size += got;
  }
  return size;
}

size_t ArchiveReader::position() const {
  constexpr int kInput = -1;
  return archive_filter_bytes(archive_.get(), kInput);
}

size_t ArchiveReader::ReadStep(char* out) {
  if (has_stopped()) return 0;
  const la_ssize_t got = archive_read_data(archive_.get(), out, kStepSize);
  if (got < 0) {
    NoteDamage();
    return 0;
  }
  unpacked_size_ += got;
  return got;
}

void ArchiveReader::NoteDamage() {
  const char* const cause = archive_error_string(archive_.get());
  damage_ = cause != nullptr ? Printable(Trim(cause)) : "it is cut off";
}

}  // namespace tracerd
