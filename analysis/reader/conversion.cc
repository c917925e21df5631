#include "analysis/reader/conversion.h"

#include "analysis/reader/file_format.h"
#include "analysis/reader/joined_files.h"
#include "analysis/reader/text/text_reader.h"
#include "analysis/reader/text/wrapped_text.h"
#include "analysis/reader/trace_dat/dat_reader.h"
#include "analysis/reader/unpack.h"
#include "base/text_encoding.h"

namespace tracerd {
namespace {

using Bytes = std::shared_ptr<TraceBytes>;

// Each of these takes off one wrapping, or else gives the file itself.

Result<Bytes> WithoutArchive(const Bytes& file, Stats* /*stats*/) {
  return IsArchive(RecognizeFormat(file->bytes())) ? ExtractTrace(*file) : file;
}

Result<Bytes> WithoutEncoding(const Bytes& file, Stats* /*stats*/) {
  std::string storage;
  const Result<std::string_view> text = DecodeText(file->bytes(), &storage);
  if (!text.ok()) return Error("is not a trace: {}", text.status().message());
  if (!storage.empty()) return TraceBytes::CopyOf(*text);
  return text->size() == file->bytes().size() ? file : TraceBytes::Join({{*text, file}});
}

Result<Bytes> WithoutPage(const Bytes& file, Stats* stats) {
  const bool is_page = RecognizeFormat(file->bytes()) == FileFormat::kHtml;
  return is_page ? ExtractSystrace(file->bytes(), stats) : file;
}

Result<Bytes> WithoutAtracePacking(const Bytes& file, Stats* stats) {
  const std::string_view stream = FindPackedAtrace(file->bytes());
  return stream.empty() ? file : InflateText(stream, stats);
}

}  // namespace

Result<Bytes> ConvertToPackets(const Bytes& file, Stats* stats) {
  Bytes content = file;
  bool is_incomplete = file->is_incomplete();
  // From the outside in. Each can come only once, so an archive can't hold itself.
  for (const auto unwrap : {WithoutArchive, WithoutEncoding, WithoutPage, WithoutAtracePacking}) {
    ASSIGN_OR_RETURN(const Bytes inner, unwrap(content, stats));
    if (inner == content) continue;
    content = inner;
    is_incomplete |= content->is_incomplete();
    // Those who open files take them apart first, but cannot see into a wrapping.
    if (!FindJoins(content.get()).empty())
      return Error("holds several traces, one after the other: unpack it or split it first");
  }
  const FileFormat format = RecognizeFormat(content->bytes());
  if (format == FileFormat::kTraceDat || format == FileFormat::kText) {
    if (is_incomplete) CountTruncatedArchive(stats);
    const auto convert = format == FileFormat::kText ? ConvertText : ConvertTraceDat;
    return convert(content.get(), stats);
  }
  if (IsCompressed(format))
    return Error("is compressed twice, or was joined to another kind of file: unpack it first");
  if (const std::string_view foreign = DescribeForeignFormat(content->bytes()); !foreign.empty())
    return Error("is not a trace that tracerq reads: it is {}", foreign);
  // One whose start is damaged is not recognized, and the loader finds its first marker.
  return content;
}

bool LacksProcesses(std::string_view recorder) {
  return recorder == kTextRecorder || recorder.starts_with(kTraceDatRecorder);
}

}  // namespace tracerd
