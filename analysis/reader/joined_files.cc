#include "analysis/reader/joined_files.h"

#include <cstring>

#include "analysis/reader/file_format.h"
#include "analysis/reader/text/event_line.h"
#include "analysis/reader/text/lines.h"
#include "analysis/reader/unpack.h"
#include "base/text_encoding.h"

namespace tracerd {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// On gigabytes, this is many times as fast as string_view::find.
size_t Find(std::string_view bytes, std::string_view part, size_t from) {
  const void* const found =
      memmem(bytes.data() + from, bytes.size() - from, part.data(), part.size());
  return found == nullptr ? kNotFound : static_cast<const char*>(found) - bytes.data();
}

// The kernel's header, trace-cmd's, or the line that `tracerq text` puts above each recording.
bool IsHeader(std::string_view line, std::string_view previous_line) {
  // It is read as the start of a file, which may have a byte order mark.
  std::string storage;
  line = DecodeText(line, &storage).value_or("");
  if (line.starts_with(kTextHeader) || line.starts_with("# trace: ")) return true;
  // A marker can have several lines, and say anything.
  return line.starts_with("cpus=") && previous_line.find("tracing_mark_write") == kNotFound;
}

// These four return the size of the first file in the bytes, or kNotFound if they are all one.

size_t FindEndOfText(std::string_view text, TraceBytes* file) {
  bool has_events = false;
  std::string_view previous_line;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = TakeLine(&rest);
    if (has_events && IsHeader(line, previous_line)) return line.data() - text.data();
    // After a file with no final newline, the kernel's header begins in the middle of a line.
    if (has_events && line == "#") {
      if (const size_t header = previous_line.rfind(kTextHeader); header != kNotFound)
        return previous_line.data() + header - text.data();
    }
    has_events = has_events || (!line.starts_with("# ") && ParseEventLine(line));
    previous_line = line;
    file->NoteRead(line.size());
  }
  return kNotFound;
}

size_t FindEndOfTraceDat(std::string_view bytes) { return Find(bytes, kTraceDatMagic, 1); }

size_t FindEndOfPage(std::string_view page) {
  // The viewer, which comes before the data, has such tags of its own.
  const size_t data = FindSystraceData(page);
  if (data == kNotFound) return kNotFound;
  constexpr std::string_view kLastTag = "\n</html>";
  const size_t tag = Find(page, kLastTag, data);
  if (tag == kNotFound) return kNotFound;
  const size_t next = page.find_first_not_of("\r\n", tag + kLastTag.size());
  if (next == kNotFound || RecognizeFormat(page.substr(next)) == FileFormat::kUnknown)
    return kNotFound;
  return next;
}

size_t FindEndOfZip(std::string_view bytes) {
  const size_t end = MeasureZip(bytes).value_or(kNotFound);
  const bool has_sequel =
      end < bytes.size() && RecognizeFormat(bytes.substr(end)) != FileFormat::kUnknown;
  return has_sequel ? end : kNotFound;
}

size_t FindEndOfFirst(std::string_view bytes, TraceBytes* file) {
  switch (RecognizeFormat(bytes)) {
    case FileFormat::kText:
      return FindEndOfText(bytes, file);
    case FileFormat::kTraceDat:
      return FindEndOfTraceDat(bytes);
    case FileFormat::kHtml:
      return FindEndOfPage(bytes);
    case FileFormat::kZip:
      return FindEndOfZip(bytes);
    default:
      return kNotFound;
  }
}

}  // namespace

std::vector<size_t> FindJoins(TraceBytes* file) {
  std::vector<size_t> joins;
  for (size_t start = 0;;) {
    const size_t size = FindEndOfFirst(file->bytes().substr(start), file);
    if (size == kNotFound) return joins;
    start += size;
    joins.push_back(start);
  }
}

}  // namespace tracerd
