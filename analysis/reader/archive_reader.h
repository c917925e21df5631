// libarchive, on bytes in memory.

#ifndef TRACERD_ANALYSIS_READER_ARCHIVE_READER_H_
#define TRACERD_ANALYSIS_READER_ARCHIVE_READER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "analysis/model/region.h"

struct archive;
struct archive_entry;

namespace tracerd {

// Goes through an archive's members. It stops for good at damage, or at the limit on what is
// unpacked.
class ArchiveReader {
 public:
  enum class Kind {
    // An archive of one member.
    kCompressedFile,
    kTar,
    kZipByDirectory,
    // For one that has lost the directory at its end.
    kZipFromFront,
  };

  ArchiveReader(std::string_view bytes, Kind kind);

  bool NextMember();
  std::string member_name() const;
  // Goes on with the member, whose first `size` bytes are in `out`, until it ends or at least
  // `enough` are there. Returns how many are.
  size_t Read(Region* out, size_t size, size_t enough = SIZE_MAX);

  // How far it is in the packed bytes.
  size_t position() const;
  // Empty if it has met none.
  const std::string& damage() const { return damage_; }
  bool is_too_large() const { return unpacked_size_ > limit_; }

 private:
  bool has_stopped() const { return !damage_.empty() || is_too_large(); }
  // Returns zero at the member's end.
  size_t ReadStep(char* out);
  void NoteDamage();

  const std::unique_ptr<archive, int (*)(archive*)> archive_;
  archive_entry* member_ = nullptr;
  const uint64_t limit_;
  uint64_t unpacked_size_ = 0;
  std::string damage_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_ARCHIVE_READER_H_
