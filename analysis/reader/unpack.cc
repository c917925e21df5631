#include "analysis/reader/unpack.h"

#include "analysis/reader/archive_reader.h"
#include "analysis/reader/decompress.h"
#include "analysis/reader/file_format.h"
#include "analysis/reader/limits.h"
#include "base/strings.h"
#include "protos/varint.h"

namespace tracerd {
namespace {

using Bytes = std::shared_ptr<TraceBytes>;
using Kind = ArchiveReader::Kind;

Status TooLarge(std::string_view packed) {
  return Error("unpacks to more than {}, the limit for its size",
               FormatBytes(MaxDecompressedSize(packed.size())));
}

Result<Bytes> KeepWhatCameOut(std::unique_ptr<Region> region, size_t size,
                              std::string_view damage) {
  if (size == 0 && !damage.empty()) return Error("can't be unpacked: {}", damage);
  return TraceBytes::Adopt(std::move(region), size, damage);
}

Result<Bytes> DecompressFile(Codec codec, std::string_view bytes) {
  auto region = std::make_unique<Region>();
  const Decompressed out =
      Decompress(codec, bytes, MaxDecompressedSize(bytes.size()), region.get());
  if (out.outcome == Decompressed::Outcome::kTooLarge) return TooLarge(bytes);
  return KeepWhatCameOut(std::move(region), out.bytes.size(), out.damage);
}

// Whether the directory at the end belongs to the member at the start, and not to an archive that
// was stored inside this one or joined to it.
bool IsOneWholeZip(std::string_view bytes) {
  ArchiveReader listed(bytes, Kind::kZipByDirectory);
  ArchiveReader first(bytes, Kind::kZipFromFront);
  return listed.NextMember() && first.NextMember() && listed.position() == first.position();
}

Kind KindOfArchive(std::string_view bytes) {
  if (RecognizeFormat(bytes) == FileFormat::kTar) return Kind::kTar;
  return IsOneWholeZip(bytes) ? Kind::kZipByDirectory : Kind::kZipFromFront;
}

bool IsTrace(std::string_view head) {
  const FileFormat format = RecognizeFormat(head);
  // Any text that starts with an empty line passes for Perfetto's format.
  if (format == FileFormat::kPerfetto) return !IsPlainText(head.substr(0, 64));
  return format == FileFormat::kTraceDat || format == FileFormat::kText ||
         format == FileFormat::kPackedAtrace || format == FileFormat::kHtml;
}

}  // namespace

Result<Bytes> UnpackFile(std::string_view bytes) {
  const FileFormat format = RecognizeFormat(bytes);
  if (format == FileFormat::kGzip) return DecompressFile(Codec::kDeflateOrGzip, bytes);
  if (format == FileFormat::kZstd) return DecompressFile(Codec::kZstdFile, bytes);
  ArchiveReader reader(bytes, Kind::kCompressedFile);
  auto region = std::make_unique<Region>();
  const size_t size = reader.NextMember() ? reader.Read(region.get(), 0) : 0;
  if (reader.is_too_large()) return TooLarge(bytes);
  const bool leaves_a_rest = reader.damage().empty() && reader.position() < bytes.size();
  return KeepWhatCameOut(std::move(region), size,
                         leaves_a_rest ? "something else follows its end" : reader.damage());
}

Result<Bytes> ExtractTrace(const TraceBytes& archive) {
  constexpr size_t kHeadSize = 64 << 10;
  ArchiveReader reader(archive.bytes(), KindOfArchive(archive.bytes()));
  std::unique_ptr<Region> trace;
  size_t trace_size = 0;
  std::string trace_name;
  std::string compressed_name;
  while (reader.NextMember()) {
    auto member = std::make_unique<Region>();
    const size_t head_size = reader.Read(member.get(), 0, kHeadSize);
    const std::string_view head(member->data(), head_size);
    if (IsCompressed(RecognizeFormat(head))) compressed_name = reader.member_name();
    if (!IsTrace(head)) continue;
    if (trace)
      return Error("is an archive of several traces, such as {} and {}: unpack it first",
                   trace_name, reader.member_name());
    trace = std::move(member);
    trace_size = reader.Read(trace.get(), head_size);
    trace_name = reader.member_name();
  }
  if (reader.is_too_large()) return TooLarge(archive.bytes());
  const std::string& damage = archive.is_incomplete() ? archive.damage() : reader.damage();
  if (!trace && damage.empty() && !compressed_name.empty())
    return Error("is an archive of compressed files, such as {}: unpack it first", compressed_name);
  if (!trace && damage.empty()) return Error("is an archive with no trace in it");
  return KeepWhatCameOut(std::move(trace), trace_size, damage);
}

// libarchive does not tell where an archive ends. So it is asked about each place where one may:
// after the closing record, whose last field is the size of a comment that follows.
std::optional<size_t> MeasureZip(std::string_view bytes) {
  constexpr std::string_view kSignature = "PK\x05\x06";
  constexpr size_t kRecordSize = 22;
  // Each try may read a whole directory.
  constexpr int kMostTries = 1000;
  size_t record = 0;
  for (int tries = 0; tries < kMostTries; ++tries) {
    record = bytes.find(kSignature, record + 1);
    if (record == std::string_view::npos || record + kRecordSize > bytes.size()) break;
    const std::string_view archive = bytes.substr(0, record + kRecordSize);
    if (IsOneWholeZip(archive))
      return archive.size() + LoadUnaligned<uint16_t>(archive.end() - sizeof(uint16_t));
  }
  return std::nullopt;
}

}  // namespace tracerd
