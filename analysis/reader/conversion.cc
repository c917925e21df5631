#include "analysis/reader/conversion.h"

#include "analysis/reader/file_format.h"
#include "analysis/reader/joined_files.h"
#include "analysis/reader/text/text_reader.h"
#include "analysis/reader/text/wrapped_text.h"
#include "analysis/reader/trace_dat/dat_reader.h"
#include "analysis/reader/zip/zip_reader.h"

namespace tracerd {
namespace {

using Bytes = std::shared_ptr<TraceBytes>;

// Takes off one wrapping, if the file has one.
Result<Bytes> Unwrap(const Bytes& file, FileFormat format, Stats* stats) {
  if (format == FileFormat::kZip) return UnzipTrace(file->bytes());
  if (format == FileFormat::kUtf16Text) return DecodeUtf16(file->bytes());
  if (format == FileFormat::kHtml) return ExtractSystrace(file->bytes(), stats);
  if (format == FileFormat::kPackedAtrace)
    return InflateText(FindPackedAtrace(file->bytes()), stats);
  return file;
}

}  // namespace

Result<Bytes> ConvertToPackets(const Bytes& file, Stats* stats) {
  Bytes content = file;
  // From the outside in. Each can come only once, so an archive can't hold itself.
  for (const FileFormat wrapping :
       {FileFormat::kZip, FileFormat::kUtf16Text, FileFormat::kHtml, FileFormat::kPackedAtrace}) {
    if (RecognizeFormat(content->bytes()) != wrapping) continue;
    ASSIGN_OR_RETURN(content, Unwrap(content, wrapping, stats));
    // Those who open files take them apart first, but cannot see into a wrapping.
    if (!FindJoins(content.get()).empty())
      return Error("holds several traces, one after the other: unpack it or split it first");
  }
  const FileFormat format = RecognizeFormat(content->bytes());
  if (format == FileFormat::kTraceDat || format == FileFormat::kText) {
    if (file->is_incomplete()) CountTruncatedArchive(stats);
    const auto convert = format == FileFormat::kText ? ConvertText : ConvertTraceDat;
    return convert(content.get(), stats);
  }
  if (const std::string_view foreign = DescribeForeignFormat(content->bytes()); !foreign.empty())
    return Error("is not a trace that tracerq reads: it is {}", foreign);
  // One whose start is damaged is not recognized, and the loader finds its first marker.
  return content;
}

bool LacksProcesses(std::string_view recorder) {
  return recorder == kTextRecorder || recorder.starts_with(kTraceDatRecorder);
}

}  // namespace tracerd
