#include "analysis/cli/output_guard.h"

#include <filesystem>

#include "analysis/reader/file_format.h"
#include "analysis/recordings/part_survey.h"
#include "base/text_encoding.h"

namespace tracerd {
namespace {

namespace fs = std::filesystem;

bool IsRecording(const std::string& path) {
  if (std::error_code absent; !fs::is_regular_file(path, absent)) return false;
  const Result<std::shared_ptr<TraceBytes>> file = TraceBytes::Open(path);
  if (!file.ok()) return false;
  const FileFormat format = RecognizeFormat((*file)->bytes());
  if (format == FileFormat::kHtml) {
    std::string storage;
    const Result<std::string_view> page = DecodeText((*file)->bytes(), &storage);
    return !page.ok() || FindSystraceData(*page) != std::string_view::npos;
  }
  if (format != FileFormat::kPerfetto && format != FileFormat::kUnknown) return true;
  // A profile of pprof's can begin as a trace does.
  const PartSummary first = SurveyParts(file->get()).front();
  return first.has_packets && !first.is_export;
}

}  // namespace

Status CheckOutput(const std::string& output, const std::vector<std::string>& files) {
  std::error_code absent;
  if (output == "-" || !fs::exists(output, absent)) return {};
  for (const std::string& file : files) {
    if (!fs::equivalent(file == "-" ? "/dev/stdin" : file, output, absent)) continue;
    return Error("{} is {}: give the output another name", output,
                 files.size() == 1 ? "the trace itself" : "among the files to be read");
  }
  if (IsRecording(output)) return Error("{} is a recording: give the output another name", output);
  return {};
}

}  // namespace tracerd
