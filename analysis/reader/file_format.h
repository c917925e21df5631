// Tells a file's format from its first bytes. Its name is never looked at.

#ifndef TRACERD_ANALYSIS_READER_FILE_FORMAT_H_
#define TRACERD_ANALYSIS_READER_FILE_FORMAT_H_

#include <string_view>

namespace tracerd {

inline constexpr std::string_view kTextHeader = "# tracer: ";
inline constexpr std::string_view kTraceDatMagic = "\x17\x08\x44tracing";
// In a systrace page, one of these comes before the text. Old pages have the second.
inline constexpr std::string_view kSystraceScript = "<script class=\"trace-data\"";
inline constexpr std::string_view kSystraceVariable = "var linuxPerfData = \"";

enum class FileFormat {
  kUnknown,
  kPerfetto,
  kTraceDat,
  // The kernel's, trace-cmd's or atrace's.
  kText,
  // The output of `atrace -z`.
  kPackedAtrace,
  kHtml,
  kGzip,
  kZstd,
  kXzBzip2OrLz4,
  kZip,
  kTar,
};

// Text and pages may be in any encoding that DecodeText takes. The functions below want UTF-8.
FileFormat RecognizeFormat(std::string_view bytes);

inline bool IsCompressed(FileFormat format) {
  return format == FileFormat::kGzip || format == FileFormat::kZstd ||
         format == FileFormat::kXzBzip2OrLz4;
}
inline bool IsArchive(FileFormat format) {
  return format == FileFormat::kZip || format == FileFormat::kTar;
}

// For a format that tracerq does not read: what it is, and what to do about it. Else it is empty.
std::string_view DescribeForeignFormat(std::string_view bytes);

// For a file of kHtml: where systrace's data begins, or npos.
size_t FindSystraceData(std::string_view page);

// For a file of kPackedAtrace: its zlib stream. Empty for any other.
std::string_view FindPackedAtrace(std::string_view bytes);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_FILE_FORMAT_H_
