// The bytes of a trace file, and those that come out of its compressed packets.

#ifndef TRACERD_ANALYSIS_READER_TRACE_BYTES_H_
#define TRACERD_ANALYSIS_READER_TRACE_BYTES_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/region.h"
#include "base/mapping.h"
#include "base/status.h"

namespace tracerd {

// Views of it last as long as it does.
class TraceBytes {
 public:
  // "-" is standard input. A compressed file is unpacked.
  static Result<std::shared_ptr<TraceBytes>> Open(const std::string& path);
  static std::shared_ptr<TraceBytes> CopyOf(std::string_view bytes);
  // The first `size` bytes of the region.
  static std::shared_ptr<TraceBytes> Adopt(std::unique_ptr<Region> region, size_t size,
                                           std::string_view damage = {});

  // One file of a series, or one stretch of a file.
  struct Piece {
    std::string_view bytes;
    std::shared_ptr<TraceBytes> file;
  };
  // Pieces in Perfetto's format as one trace, without a copy. bytes() is then only the first.
  static std::shared_ptr<TraceBytes> Join(std::vector<Piece> pieces);

  std::string_view bytes() const { return bytes_; }
  // Of a file that holds just these bytes. Empty if there is none.
  const std::string& path() const { return path_; }
  // All that there is to read, and its size.
  std::vector<std::string_view> pieces() const;
  size_t size() const;
  // The packed file was cut off or damaged, and how.
  bool is_incomplete() const { return !damage_.empty(); }
  const std::string& damage() const { return damage_; }

  // Returns a copy.
  std::string_view Keep(std::string_view bytes) { return kept_.Keep(bytes); }

  // Says that so much more was read. Now and then the file's pages go back to the page cache.
  void NoteRead(size_t size);
  // The pieces are read in their order, and a reader looks back only a few.
  void BeginPiece(size_t number);

 private:
  Status ReadStream(int fd, const std::string& name);
  void ReleasePages();

  Mapping mapping_;
  std::string_view bytes_;
  std::string path_;
  std::string damage_;
  std::unique_ptr<Region> adopted_;
  Arena kept_;
  size_t read_since_release_ = 0;
  std::vector<Piece> pieces_;
  size_t size_of_pieces_ = 0;
  size_t current_piece_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_BYTES_H_
