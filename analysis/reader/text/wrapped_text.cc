#include "analysis/reader/text/wrapped_text.h"

#include <vector>

#include "analysis/reader/decompress.h"
#include "analysis/reader/file_format.h"
#include "analysis/reader/limits.h"
#include "analysis/reader/text/event_line.h"
#include "analysis/reader/text/lines.h"
#include "analysis/reader/text/process_dump.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// Takes the page up to the end of the next script that has `opening`, and returns what is between
// that line and that end.
std::optional<std::string_view> TakeScript(std::string_view* page, std::string_view opening) {
  const size_t start = page->find(opening);
  if (start == kNotFound) return std::nullopt;
  page->remove_prefix(start);
  TakeLine(page);
  // A marker may hold the tag too.
  for (std::string_view rest = *page; !rest.empty();) {
    const char* const line_start = rest.data();
    const std::string_view line = TakeLine(&rest);
    const size_t tag = line.find("</script>");
    if (tag == kNotFound || ParseEventLine(line)) continue;
    return std::string_view(std::exchange(*page, rest).data(), line_start + tag);
  }
  return std::exchange(*page, {});
}

// In old pages, the text is a string of JavaScript.
void AppendUnquoted(std::string_view script, char* out, size_t* size) {
  constexpr std::string_view kLineEnd = "\\n\\";
  while (!script.empty()) {
    std::string_view line = TakeLine(&script);
    if (Trim(line) == "\\n\";" || Trim(line) == "\";") return;
    if (line.ends_with(kLineEnd)) line.remove_suffix(kLineEnd.size());
    *size += line.copy(out + *size, line.size());
    out[(*size)++] = '\n';
  }
}

}  // namespace

void CountTruncatedArchive(Stats* stats) {
  ++stats->Counter("truncated_archives", Stats::Severity::kError,
                   "compressed files that are cut off or damaged");
}

Result<std::shared_ptr<TraceBytes>> InflateText(std::string_view stream, Stats* stats) {
  auto region = std::make_unique<Region>();
  const uint64_t limit = MaxDecompressedSize(stream.size());
  const Decompressed text = Decompress(Codec::kDeflateOrGzip, stream, limit, region.get());
  if (text.outcome == Decompressed::Outcome::kTooLarge)
    return Error("unpacks to more than {}, the limit for its size", FormatBytes(limit));
  if (RecognizeFormat(text.bytes) != FileFormat::kText)
    return Error(
        "is the output of `atrace -z`, but it is damaged. Copy it with `adb exec-out` or `adb "
        "pull`, which change no byte");
  if (text.outcome == Decompressed::Outcome::kDamaged) CountTruncatedArchive(stats);
  return TraceBytes::Adopt(std::move(region), text.bytes.size());
}

Result<std::shared_ptr<TraceBytes>> ExtractSystrace(std::string_view page, Stats* stats) {
  auto region = std::make_unique<Region>();
  region->Grow(page.size());
  size_t size = 0;
  const auto append = [&](std::string_view text) {
    size += text.copy(region->data() + size, text.size());
  };
  std::vector<std::string_view> process_dumps;
  for (std::string_view rest = page; const auto script = TakeScript(&rest, kSystraceScript);) {
    if (Trim(*script).starts_with(kProcessDumpLabel)) {
      process_dumps.push_back(*script);
    } else if (RecognizeFormat(*script) == FileFormat::kText) {
      append(*script);
    } else {
      ++stats->Counter("skipped_html_sections", Stats::Severity::kInfo,
                       "parts of the page that are not ftrace's text, and were not read");
    }
  }
  if (std::string_view rest = page; size == 0) {
    process_dumps.clear();
    AppendUnquoted(TakeScript(&rest, kSystraceVariable).value_or(""), region->data(), &size);
  }
  if (size == 0)
    return Error("is not a trace: it is a web page, with none of systrace's text in it");
  // They come last, so that the text starts as a trace does.
  std::ranges::for_each(process_dumps, append);
  return TraceBytes::Adopt(std::move(region), size);
}

}  // namespace tracerd
