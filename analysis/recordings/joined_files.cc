#include "analysis/recordings/joined_files.h"

#include "analysis/reader/file_format.h"
#include "analysis/reader/text/event_line.h"
#include "analysis/reader/text/lines.h"

namespace tracerd {
namespace {

// A header that follows an event begins another trace.
std::vector<size_t> FindJoinsOfTexts(TraceBytes* file) {
  std::vector<size_t> joins;
  bool has_events = false;
  for (std::string_view rest = file->bytes(); !rest.empty();) {
    const std::string_view line = TakeLine(&rest);
    if (!has_events) {
      has_events = !line.starts_with("# ") && ParseEventLine(line);
    } else if (IsHeaderLine(line)) {
      joins.push_back(line.data() - file->bytes().data());
      has_events = false;
    }
    file->NoteRead(line.size());
  }
  return joins;
}

std::vector<size_t> FindJoinsOfTraceDats(std::string_view bytes) {
  std::vector<size_t> joins;
  for (size_t start = FindNextTraceDat(bytes, 0); start != std::string_view::npos;
       start = FindNextTraceDat(bytes, start))
    joins.push_back(start);
  return joins;
}

}  // namespace

std::vector<size_t> FindJoins(TraceBytes* file) {
  const FileFormat format = RecognizeFormat(file->bytes());
  if (format == FileFormat::kText) return FindJoinsOfTexts(file);
  if (format == FileFormat::kTraceDat) return FindJoinsOfTraceDats(file->bytes());
  return {};
}

}  // namespace tracerd
