#include "analysis/reader/file_format.h"

#include <strings.h>

#include <algorithm>

#include "analysis/reader/text/event_line.h"
#include "analysis/reader/text/lines.h"
#include "base/strings.h"
#include "protos/varint.h"

namespace tracerd {
namespace {

// How far into a file its first event may be.
constexpr size_t kMostPreamble = 1 << 20;
// Every binary format shows what it is within this.
constexpr size_t kHeadSize = 256;

struct ForeignFormat {
  std::string_view magic;
  std::string_view description;
  size_t offset = 0;
};

constexpr ForeignFormat kForeignFormats[] = {
    {"PERFILE2", "a perf.data, which `perf script` reads"},
    {"2ELIFREP", "a big-endian perf.data, which `perf script` reads"},
    {"SIMPLEPERF", "a profile of simpleperf's"},
    {"\xc1\x1f\xfc\xc1", "a stream of a CTF trace, such as LTTng's, which babeltrace reads"},
    {"\x57\x1d\xd1\x75", "the metadata of a CTF trace, such as LTTng's, which babeltrace reads"},
    {"/* CTF", "the metadata of a CTF trace, such as LTTng's, which babeltrace reads"},
    {{"\x10\x00\x04\x46\x78\x54\x16\x00", 8}, "a trace in Fuchsia's format, which Perfetto reads"},
    {"JAVA PROFILE", "a Java heap dump"},
    {"*version\n", "a method trace of Android's runtime"},
    {"SLOW", "a method trace of Android's runtime"},
    {"\xd4\xc3\xb2\xa1", "a packet capture"},
    {"\n\r\r\n", "a packet capture"},
    {"SQLite format 3", "an SQLite database"},
    {"\177ELF", "a program or a core dump"},
    {"\3757zXZ", "packed with xz: unpack it first"},
    {"BZh", "packed with bzip2: unpack it first"},
    {"\x04\x22\x4d\x18", "packed with lz4: unpack it first"},
    {"7z\xbc\xaf", "a 7-Zip archive: unpack it first"},
    {"ustar", "a tar archive: unpack it first", 257},
};

bool HasMagic(std::string_view bytes, const ForeignFormat& format) {
  return bytes.size() > format.offset && bytes.substr(format.offset).starts_with(format.magic);
}

bool IsBinary(std::string_view bytes) {
  return std::ranges::any_of(bytes.substr(0, kHeadSize), [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r' && byte != '\x1b';
  });
}

bool IsHtml(std::string_view text) {
  constexpr std::string_view kOpenings[] = {"<!doctype html", "<html"};
  return std::ranges::any_of(kOpenings, [&](std::string_view tag) {
    return text.size() >= tag.size() && strncasecmp(text.data(), tag.data(), tag.size()) == 0;
  });
}

bool IsJson(std::string_view text) {
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  const std::string_view inside = Trim(text.substr(1));
  return inside.starts_with('"') || inside.starts_with('{');
}

bool IsFunctionGraph(std::string_view text) { return text.starts_with("# tracer: function_graph"); }

bool HasTraceText(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = TakeLine(&text);
    if (line.starts_with(kTextHeader) || ParseEventLine(line)) return true;
  }
  return false;
}

std::string_view StartOfText(std::string_view bytes) {
  return Trim(WithoutByteOrderMark(bytes.substr(0, kMostPreamble)));
}

}  // namespace

size_t FindSystraceData(std::string_view page) {
  const size_t script = page.find(kSystraceScript);
  return std::min(script, page.substr(0, script).find(kSystraceVariable));
}

std::string_view FindPackedAtrace(std::string_view bytes) {
  constexpr std::string_view kLabel = "TRACE:\n";
  const size_t label = bytes.substr(0, kHeadSize).find(kLabel);
  if (label == std::string_view::npos || IsBinary(bytes.substr(0, label))) return {};
  const std::string_view stream = bytes.substr(label + kLabel.size());
  // A zlib stream starts with an `x`, but so may a task's name.
  return stream.starts_with('x') && IsBinary(stream) ? stream : std::string_view();
}

FileFormat RecognizeFormat(std::string_view bytes) {
  if (bytes.starts_with(kTraceDatMagic)) return FileFormat::kTraceDat;
  if (bytes.starts_with("\x1f\x8b")) return FileFormat::kGzip;
  if (bytes.starts_with("\x28\xb5\x2f\xfd")) return FileFormat::kZstd;
  if (bytes.starts_with("PK\x03\x04")) return FileFormat::kZip;
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return FileFormat::kUtf16Text;
  if (!FindPackedAtrace(bytes).empty()) return FileFormat::kPackedAtrace;
  const std::string_view text = StartOfText(bytes);
  if (!IsBinary(bytes) || text.starts_with(kTextHeader)) {
    if (IsHtml(text)) return FileFormat::kHtml;
    if (!IsFunctionGraph(text) &&
        HasTraceText(WithoutByteOrderMark(bytes.substr(0, kMostPreamble))))
      return FileFormat::kText;
  }
  constexpr char kPacketTag = MakeTag(1, WireType::kBytes);
  return bytes.starts_with(kPacketTag) ? FileFormat::kPerfetto : FileFormat::kUnknown;
}

std::string_view DescribeForeignFormat(std::string_view bytes) {
  for (const ForeignFormat& format : kForeignFormats) {
    if (HasMagic(bytes, format)) return format.description;
  }
  if (IsBinary(bytes)) return {};
  const std::string_view text = StartOfText(bytes);
  if (IsFunctionGraph(text))
    return "the text of the function_graph tracer: record with tracerd or `trace-cmd record`";
  if (!IsJson(text)) return {};
  const bool is_chromes = text.find("\"traceEvents\"") != std::string_view::npos ||
                          text.find("\"ph\"") != std::string_view::npos;
  return is_chromes ? "a trace in Chrome's JSON, which Perfetto reads" : "JSON";
}

}  // namespace tracerd
