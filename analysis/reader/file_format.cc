#include "analysis/reader/file_format.h"

#include <strings.h>

#include <algorithm>

#include "analysis/reader/text/event_line.h"
#include "analysis/reader/text/lines.h"
#include "base/strings.h"
#include "base/text_encoding.h"
#include "protos/varint.h"

namespace tracerd {
namespace {

// How far into a file its first event may be.
constexpr size_t kMostPreamble = 1 << 20;
// Every binary format shows what it is within this.
constexpr size_t kHeadSize = 256;

struct Packing {
  std::string_view magic;
  FileFormat format;
  size_t offset = 0;
};

constexpr Packing kPackings[] = {
    {"\x1f\x8b", FileFormat::kGzip},
    {"\x28\xb5\x2f\xfd", FileFormat::kZstd},
    // A skippable frame, such as pzstd starts with. Its first byte varies.
    {"\x2a\x4d\x18", FileFormat::kZstd, 1},
    {"\3757zXZ", FileFormat::kXzBzip2OrLz4},
    // bzip2's first block. The "BZh" before it could begin a task's name.
    {"1AY&SY", FileFormat::kXzBzip2OrLz4, 4},
    {"\x04\x22\x4d\x18", FileFormat::kXzBzip2OrLz4},
    // From `lz4 -l`.
    {"\x02\x21\x4c\x18", FileFormat::kXzBzip2OrLz4},
    {"PK\x03\x04", FileFormat::kZip},
    // POSIX's and GNU's.
    {{"ustar\00000", 8}, FileFormat::kTar, 257},
    {{"ustar  \0", 8}, FileFormat::kTar, 257},
};

struct ForeignFormat {
  std::string_view magic;
  std::string_view description;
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
    {"7z\xbc\xaf", "a 7-Zip archive: unpack it first"},
};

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

FileFormat RecognizeText(std::string_view bytes) {
  std::string storage;
  const std::string_view text = DecodeText(bytes.substr(0, kMostPreamble), &storage).value_or("");
  const std::string_view start = Trim(text);
  if (IsBinary(text) && !start.starts_with(kTextHeader)) return FileFormat::kUnknown;
  if (IsHtml(start)) return FileFormat::kHtml;
  return !IsFunctionGraph(start) && HasTraceText(text) ? FileFormat::kText : FileFormat::kUnknown;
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
  for (const Packing& packing : kPackings) {
    if (bytes.size() > packing.offset && bytes.substr(packing.offset).starts_with(packing.magic))
      return packing.format;
  }
  if (!FindPackedAtrace(bytes).empty()) return FileFormat::kPackedAtrace;
  if (const FileFormat text = RecognizeText(bytes); text != FileFormat::kUnknown) return text;
  constexpr char kPacketTag = MakeTag(1, WireType::kBytes);
  return bytes.starts_with(kPacketTag) ? FileFormat::kPerfetto : FileFormat::kUnknown;
}

std::string_view DescribeForeignFormat(std::string_view bytes) {
  for (const ForeignFormat& format : kForeignFormats) {
    if (bytes.starts_with(format.magic)) return format.description;
  }
  if (IsBinary(bytes)) return {};
  const std::string_view text = Trim(bytes.substr(0, kMostPreamble));
  if (IsFunctionGraph(text))
    return "the text of the function_graph tracer: record with tracerd or `trace-cmd record`";
  if (!IsJson(text)) return {};
  const bool is_chromes = text.find("\"traceEvents\"") != std::string_view::npos ||
                          text.find("\"ph\"") != std::string_view::npos;
  return is_chromes ? "a trace in Chrome's JSON, which Perfetto reads" : "JSON";
}

}  // namespace tracerd
