#include "analysis/reader/trace_dat/dat_header.h"

#include <algorithm>
#include <vector>

#include "analysis/reader/decompress.h"
#include "analysis/reader/limits.h"
#include "base/strings.h"
#include "formats/event_format.h"

namespace tracerd {
namespace {

// The IDs of options. From kHeaderInfo on, an option holds the offset of a section.
enum OptionId : uint64_t {
  kDone = 0,
  kCpuStats = 2,
  kInstance = 3,
  kUname = 5,
  kHeaderInfo = 16,
  kFtraceFormats = 17,
  kEventFormats = 18,
  kKallsyms = 19,
  kPrintkFormats = 20,
  kSavedCmdlines = 21,
  kLatencyText = 22,
};

// Among a section's flags.
constexpr uint64_t kIsCompressed = 1;

// Past the end, it gives zeros and empty text, and sets the flag that it was given.
class Cursor {
 public:
  Cursor(std::string_view bytes, bool* is_cut) : rest_(bytes), is_cut_(is_cut) {}

  std::string_view Bytes(uint64_t size) {
    *is_cut_ |= size > rest_.size();
    const std::string_view bytes = rest_.substr(0, *is_cut_ ? 0 : size);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }
  uint64_t Integer(size_t size) {
    const std::string_view bytes = Bytes(size);
    return bytes.empty() ? 0 : LoadInteger(bytes, false);
  }
  // Its length precedes it, in so many bytes.
  std::string_view Block(size_t length_size) { return Bytes(Integer(length_size)); }
  const char* position() const { return rest_.data(); }
  std::string_view String() {
    const std::string_view text = Bytes(rest_.find('\0'));
    Bytes(1);
    return text;
  }

 private:
  std::string_view rest_;
  bool* is_cut_;
};

std::string_view BeforeNul(std::string_view text) { return text.substr(0, text.find('\0')); }

// The number in the first line that is "LABEL NUMBER".
std::optional<uint64_t> NumberAfter(std::string_view label, std::string_view text) {
  const size_t start = text.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + label.size());
  return ParseNumber<uint64_t>(Trim(text.substr(0, text.find('\n'))));
}

Status LatencyTextError() {
  return Error(
      "is a trace.dat that holds a latency tracer's text: give tracerq the output of `trace-cmd "
      "report`");
}

class HeaderReader {
 public:
  explicit HeaderReader(TraceBytes* file) : file_(file) {}

  Result<DatHeader> Read() {
    constexpr size_t kMagicSize = 10;
    Cursor in = At(kMagicSize);
    header_.version = in.String();
    const bool is_big_endian = in.Integer(1) != 0;
    // The size of the recorder's own long.
    in.Bytes(1);
    page_size_ = std::max<uint64_t>(in.Integer(4), 1);
    if (is_big_endian)
      return Error("is a big-endian trace.dat: give tracerq the output of `trace-cmd report`");
    if (header_.version != "6" && header_.version != "7" && !is_cut_)
      return Error("is a trace.dat of version {}, and tracerq reads 6 and 7",
                   Printable(header_.version.substr(0, 8)));
    const Status status = header_.version == "6" ? ReadVersion6(&in) : ReadVersion7(&in);
    if (is_cut_)
      return Error("is a trace.dat that is cut off or damaged: its headers are not whole");
    RETURN_IF_ERROR(status);
    return std::move(header_);
  }

 private:
  Cursor At(uint64_t offset) {
    Cursor cursor(file_->bytes(), &is_cut_);
    cursor.Bytes(offset);
    return cursor;
  }

  Status ReadVersion6(Cursor* in) {
    constexpr size_t kLabelSize = 10;
    for (const OptionId part :
         {kHeaderInfo, kFtraceFormats, kEventFormats, kKallsyms, kPrintkFormats, kSavedCmdlines})
      RETURN_IF_ERROR(ReadPart(part, in));
    const uint64_t cpu_count = in->Integer(4);
    std::string_view label = in->Bytes(kLabelSize);
    std::vector<uint64_t> instances;
    if (label.starts_with("options")) {
      while (const uint64_t id = in->Integer(2)) {
        const std::string_view content = in->Block(4);
        if (id == kInstance) instances.push_back(Cursor(content, &is_cut_).Integer(8));
        ReadOption(id, content);
      }
      label = in->Bytes(kLabelSize);
    }
    if (label.starts_with("latency")) return LatencyTextError();
    if (cpu_count > kMaxCpus)
      return Error("has more than the limit of {}", FormatCount(kMaxCpus, "CPU"));
    CheckSizes(*in, cpu_count);
    for (const uint64_t offset : instances) {
      // The library itself tells of an instance that is gone.
      bool is_gone = false;
      Cursor table(file_->bytes(), &is_gone);
      table.Bytes(offset);
      table.Bytes(kLabelSize);
      CheckSizes(table, cpu_count);
    }
    return {};
  }

  // The table has the offset and the size of each CPU's data.
  void CheckSizes(Cursor table, uint64_t cpu_count) {
    const std::string_view file = file_->bytes();
    for (uint64_t cpu = 0; cpu < cpu_count; ++cpu) {
      const uint64_t left = file.size() - std::min<uint64_t>(table.Integer(8), file.size());
      const uint64_t place = table.position() - file.data();
      if (table.Integer(8) > left) header_.true_sizes[place] = left - left % page_size_;
    }
  }

  Status ReadVersion7(Cursor* in) {
    const std::string_view compression = in->String();
    if (compression != "none" && compression != "zstd")
      return Error(
          "is a trace.dat that is compressed with {}, which Debian's libtracecmd lacks: "
          "`trace-cmd convert --compression zstd` mends that",
          Printable(compression.substr(0, 16)));
    // The compressor's version.
    in->String();
    uint64_t offset = in->Integer(8);
    // A writer fills it in last.
    is_cut_ |= offset == 0;
    while (offset != 0) {
      ASSIGN_OR_RETURN(const uint64_t next, ReadOptionsSection(offset));
      // Each is written after the one before, so this refuses only a loop.
      is_cut_ |= next != 0 && next <= offset;
      offset = is_cut_ ? 0 : next;
    }
    return {};
  }

  // Returns the offset of the next such section, or zero.
  Result<uint64_t> ReadOptionsSection(uint64_t offset) {
    ASSIGN_OR_RETURN(Cursor options, OpenSection(offset));
    while (true) {
      const uint64_t id = options.Integer(2);
      const std::string_view content = options.Block(4);
      if (id == kDone) return Cursor(content, &is_cut_).Integer(8);
      if (id == kLatencyText) return LatencyTextError();
      if (id == kInstance) FindCompressedData(Cursor(content, &is_cut_));
      ReadOption(id, content);
      if (id < kHeaderInfo || id > kSavedCmdlines) continue;
      ASSIGN_OR_RETURN(Cursor section, OpenSection(Cursor(content, &is_cut_).Integer(8)));
      RETURN_IF_ERROR(ReadPart(static_cast<OptionId>(id), &section));
    }
  }

  void FindCompressedData(Cursor instance) {
    Cursor section = At(instance.Integer(8));
    section.Bytes(2);
    if ((section.Integer(2) & kIsCompressed) == 0) return;
    // Its name, its clock and the size of its pages.
    instance.String();
    instance.String();
    instance.Bytes(4);
    for (uint64_t left = instance.Integer(4); left > 0 && !is_cut_; --left) {
      // The CPU's number.
      instance.Bytes(4);
      const uint64_t offset = std::min<uint64_t>(instance.Integer(8), file_->bytes().size());
      if (instance.Integer(8) != 0)
        header_.compressed_data.push_back(file_->bytes().substr(offset));
    }
  }

  Result<Cursor> OpenSection(uint64_t offset) {
    Cursor in = At(offset);
    // The section's ID, and after the flags that of its description.
    in.Bytes(2);
    const uint64_t flags = in.Integer(2);
    in.Bytes(4);
    Cursor content(in.Block(8), &is_cut_);
    if ((flags & kIsCompressed) == 0) return content;
    const uint64_t packed_size = content.Integer(4);
    const uint64_t size = content.Integer(4);
    unpacked_size_ += size;
    if (const uint64_t limit = MaxDecompressedSize(file_->bytes().size()); unpacked_size_ > limit)
      return Error("decompresses to more than {}, the limit for its size", FormatBytes(limit));
    const Decompressed unpacked =
        Decompress(Codec::kZstd, content.Bytes(packed_size), size, &scratch_);
    is_cut_ |= unpacked.outcome != Decompressed::Outcome::kWhole;
    return Cursor(file_->Keep(unpacked.bytes), &is_cut_);
  }

  Status ReadPart(OptionId part, Cursor* in) {
    if (part == kHeaderInfo) return ReadPageLayout(in);
    if (part == kFtraceFormats) ReadGroup("ftrace", in);
    if (part == kKallsyms) header_.kallsyms = in->Block(4);
    if (part == kPrintkFormats) header_.printk_formats = in->Block(4);
    if (part == kSavedCmdlines) header_.saved_cmdlines = in->Block(8);
    if (part == kEventFormats) {
      for (uint64_t left = in->Integer(4); left > 0 && !is_cut_; --left)
        ReadGroup(in->String(), in);
    }
    return {};
  }

  // Each of header_page and header_event follows its name.
  Status ReadPageLayout(Cursor* in) {
    in->String();
    const Result<PageLayout> layout = ParsePageLayout(in->Block(8));
    in->String();
    in->Block(8);
    if (!layout.ok()) return Error("is a damaged trace.dat: {}", layout.status().message());
    header_.long_size = layout->long_size;
    return {};
  }

  void ReadGroup(std::string_view group, Cursor* in) {
    for (uint64_t left = in->Integer(4); left > 0 && !is_cut_; --left) {
      const std::string_view text = in->Block(8);
      if (const std::optional<uint64_t> id = NumberAfter("\nID:", text))
        header_.formats[*id] = {group, text};
    }
  }

  void ReadOption(uint64_t id, std::string_view content) {
    if (id == kUname) header_.uname = BeforeNul(content);
    if (id != kCpuStats) return;
    const std::optional<uint64_t> cpu = NumberAfter("CPU:", content);
    if (cpu && *cpu < kMaxCpus)
      header_.overruns[*cpu] += NumberAfter("\noverrun:", content).value_or(0) +
                                NumberAfter("\ndropped events:", content).value_or(0);
  }

  TraceBytes* const file_;
  DatHeader header_;
  uint64_t page_size_ = 0;
  bool is_cut_ = false;
  uint64_t unpacked_size_ = 0;
  Region scratch_;
};

}  // namespace

Result<DatHeader> ReadDatHeader(TraceBytes* file) { return HeaderReader(file).Read(); }

bool AreChunksSound(std::string_view data) {
  bool is_damaged = false;
  Cursor chunks(data, &is_damaged);
  Region scratch;
  for (uint64_t left = chunks.Integer(4); left > 0 && !is_damaged; --left) {
    const uint64_t packed_size = chunks.Integer(4);
    const uint64_t size = std::min(chunks.Integer(4), kMaxDecompressedPacketSize);
    const Decompressed pages = Decompress(Codec::kZstd, chunks.Bytes(packed_size), size, &scratch);
    is_damaged |= pages.outcome != Decompressed::Outcome::kWhole || pages.bytes.size() != size;
  }
  return !is_damaged;
}

}  // namespace tracerd
