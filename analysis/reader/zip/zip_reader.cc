#include "analysis/reader/zip/zip_reader.h"

#include <zip.h>

#include <string>
#include <vector>

#include "analysis/reader/file_format.h"
#include "analysis/reader/limits.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

Status ZipError(zip_error_t* error) {
  return Error("is a zip archive that can't be read: {}", zip_error_strerror(error));
}

Result<Archive> OpenArchive(std::string_view bytes) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* const source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  Archive archive(zip_open_from_source(source, ZIP_RDONLY, &error), zip_discard);
  if (archive != nullptr) return archive;
  zip_source_free(source);
  Status failure = ZipError(&error);
  zip_error_fini(&error);
  return failure;
}

// It may read somewhat more than `enough`.
Result<std::shared_ptr<TraceBytes>> ReadMember(zip_t* archive, uint64_t index, uint64_t enough) {
  constexpr size_t kStepSize = 64 << 10;
  const Member member(zip_fopen_index(archive, index, 0), zip_fclose);
  if (member == nullptr) return ZipError(zip_get_error(archive));
  auto region = std::make_unique<Region>();
  size_t size = 0;
  for (int64_t got = 1; got > 0 && size <= enough; size += got) {
    if (region->size() < size + kStepSize) region->Grow(size + size / 2 + kStepSize);
    got = zip_fread(member.get(), region->data() + size, kStepSize);
    if (got < 0) return ZipError(zip_file_get_error(member.get()));
  }
  return TraceBytes::Adopt(std::move(region), size);
}

bool IsTrace(std::string_view head) {
  const FileFormat format = RecognizeFormat(head);
  // Any text that starts with an empty line passes for Perfetto's format.
  if (format == FileFormat::kPerfetto) return !IsPlainText(head.substr(0, 64));
  return format == FileFormat::kTraceDat || format == FileFormat::kText ||
         format == FileFormat::kUtf16Text || format == FileFormat::kPackedAtrace ||
         format == FileFormat::kHtml;
}

}  // namespace

Result<std::shared_ptr<TraceBytes>> UnzipTrace(std::string_view bytes) {
  ASSIGN_OR_RETURN(const Archive archive, OpenArchive(bytes));
  const auto name_of = [&](int64_t index) {
    const char* const name = zip_get_name(archive.get(), index, 0);
    return Printable(name == nullptr ? "?" : name);
  };
  std::optional<int64_t> found;
  for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
    ASSIGN_OR_RETURN(const std::shared_ptr<TraceBytes> head, ReadMember(archive.get(), index, 0));
    if (!IsTrace(head->bytes())) continue;
    if (found)
      return Error("is a zip archive of several traces, such as {} and {}: unpack it first",
                   name_of(*found), name_of(index));
    found = index;
  }
  if (!found) return Error("is a zip archive with no trace in it");
  const uint64_t limit = MaxDecompressedSize(bytes.size());
  ASSIGN_OR_RETURN(std::shared_ptr<TraceBytes> trace, ReadMember(archive.get(), *found, limit));
  if (trace->bytes().size() > limit)
    return Error("unpacks to more than {}, the limit for its size", FormatBytes(limit));
  return trace;
}

}  // namespace tracerd
