#include "analysis/reader/trace_dat/dat_header.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <string>
#include <vector>

#include "analysis/reader/decompress.h"
#include "analysis/reader/limits.h"
#include "analysis/reader/trace_dat/dat_cursor.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// The IDs of options. From kHeaderInfo on, an option holds the offset of a section.
enum OptionId : uint64_t {
  kDone = 0,
  kDate = 1,
  kCpuStats = 2,
  kInstance = 3,
  kClockList = 4,
  kUname = 5,
  kTimeOffset = 7,
  kTicksToNanoseconds = 14,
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

std::string_view BeforeNul(std::string_view text) { return text.substr(0, text.find('\0')); }

// The number in the first line that is "LABEL NUMBER".
std::optional<uint64_t> NumberAfter(std::string_view label, std::string_view text) {
  const size_t start = text.find(label);
  if (start == std::string_view::npos) return std::nullopt;
  text.remove_prefix(start + label.size());
  return ParseNumber<uint64_t>(Trim(text.substr(0, text.find('\n'))));
}

// It is decimal or hexadecimal, and may be negative.
uint64_t ParseOffset(std::string_view text) {
  return std::strtoll(std::string(text).c_str(), nullptr, 0);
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
    DatCursor in = At(kMagicSize);
    header_.version = in.String();
    const bool is_big_endian = in.Integer(1) != 0;
    // The size of the recorder's own long.
    in.Bytes(1);
    page_size_ = in.Integer(4);
    if (is_big_endian)
      return Error("is a big-endian trace.dat: give tracerq the output of `trace-cmd report`");
    if (header_.version != "6" && header_.version != "7" && !is_cut_)
      return Error("is a trace.dat of version {}, and tracerq reads 6 and 7",
                   Printable(header_.version.substr(0, 8)));
    const Status status = header_.version == "6" ? ReadVersion6(&in) : ReadVersion7(&in);
    if (is_cut_)
      return Error("is a trace.dat that is cut off or damaged: its headers are not whole");
    RETURN_IF_ERROR(status);
    RETURN_IF_ERROR(CheckNumbers());
    RETURN_IF_ERROR(CheckClocks());
    return std::move(header_);
  }

 private:
  DatCursor At(uint64_t offset) {
    DatCursor cursor(file_->bytes(), &is_cut_);
    cursor.Bytes(offset);
    return cursor;
  }

  Status ReadVersion6(DatCursor* in) {
    constexpr size_t kLabelSize = 10;
    for (const OptionId part :
         {kHeaderInfo, kFtraceFormats, kEventFormats, kKallsyms, kPrintkFormats, kSavedCmdlines})
      RETURN_IF_ERROR(ReadPart(part, in));
    const uint64_t cpu_count = in->Integer(4);
    std::string_view label = in->Bytes(kLabelSize);
    std::vector<uint64_t> instances;
    bool has_clock_list = false;
    if (label.starts_with("options")) {
      while (const uint64_t id = in->Integer(2)) {
        const std::string_view content = in->Block(4);
        if (id == kInstance) instances.push_back(DatCursor(content, &is_cut_).Integer(8));
        has_clock_list |= id == kClockList;
        ReadOption(id, content);
      }
      label = in->Bytes(kLabelSize);
    }
    if (label.starts_with("latency")) return LatencyTextError();
    if (cpu_count > kMaxCpus)
      return Error("has more than the limit of {}", FormatCount(kMaxCpus, "CPU"));
    RETURN_IF_ERROR(ReadRingTable(*in, cpu_count));
    if (has_clock_list) ReadClockList(*in, cpu_count);
    for (const uint64_t offset : instances) {
      // An instance's table lies just before its pages, so a file that is cut off may lack it.
      bool is_gone = false;
      DatCursor table(file_->bytes(), &is_gone);
      table.Bytes(offset);
      table.Bytes(kLabelSize);
      RETURN_IF_ERROR(ReadRingTable(table, cpu_count));
      if (is_gone) header_.cut_rings += static_cast<int64_t>(cpu_count);
    }
    return {};
  }

  // Version 6 has the offset and the size of each CPU's pages.
  Status ReadRingTable(DatCursor table, uint64_t cpu_count) {
    header_.instances.push_back({.page_size = page_size_});
    for (uint32_t cpu = 0; cpu < cpu_count; ++cpu) RETURN_IF_ERROR(AddRing(cpu, &table));
    return {};
  }

  // It follows the table, as "local global [x86-tsc]".
  void ReadClockList(DatCursor table, uint64_t cpu_count) {
    constexpr uint64_t kPlaceSize = 16;
    table.Bytes(cpu_count * kPlaceSize);
    const std::string_view list = table.Block(8);
    const size_t start = list.find('[');
    if (start != std::string_view::npos)
      clocks_.push_back(list.substr(start + 1, list.find(']', start) - start - 1));
  }

  // The kernel's other clocks count nanoseconds.
  Status CheckClocks() const {
    const bool has_scale = header_.clock.multiplier != 1 || header_.clock.shift != 0;
    for (const std::string_view clock : clocks_) {
      const bool counts_ticks = clock == "x86-tsc" || clock == "ppc-tb" || clock == "s390-tod";
      if ((counts_ticks && !has_scale) || clock == "counter" || clock == "uptime")
        return Error(
            "is a trace.dat on the clock {}, and does not say how long its ticks are: record with "
            "`trace-cmd record -C boot`, or with --tsc2nsec",
            clock);
    }
    return {};
  }

  // To the last instance. `place` is at the offset and the size of its data.
  Status AddRing(uint32_t cpu, DatCursor* place) {
    // Tables may overlap, so the file's size does not limit this.
    constexpr uint64_t kMaxRings = 32 * kMaxCpus;
    if (++ring_count_ > kMaxRings)
      return Error("has more than the limit of {}", FormatCount(kMaxRings, "ring"));
    DatHeader::Instance& instance = header_.instances.back();
    const std::string_view file = file_->bytes();
    const std::string_view rest = file.substr(std::min<uint64_t>(place->Integer(8), file.size()));
    const uint64_t size = place->Integer(8);
    if (size == 0) return {};
    if (instance.is_compressed) {
      instance.rings.push_back({cpu, rest});
    } else if (size <= rest.size()) {
      instance.rings.push_back({cpu, rest.substr(0, size)});
    } else {
      ++header_.cut_rings;
      const size_t partial_page = rest.size() % std::max<uint32_t>(instance.page_size, 1);
      instance.rings.push_back({cpu, rest.substr(0, rest.size() - partial_page)});
    }
    return {};
  }

  Status CheckNumbers() const {
    // The kernel's largest: 128 pages of 64 KiB.
    constexpr uint32_t kLargestPage = 8 << 20;
    for (const DatHeader::Instance& instance : header_.instances) {
      if (instance.page_size <= header_.page_layout.data_offset ||
          instance.page_size > kLargestPage)
        return Error("is a damaged trace.dat: it claims pages of {}",
                     FormatCount(instance.page_size, "byte"));
    }
    if (header_.clock.shift > DatClock::kMaxShift)
      return Error("is a damaged trace.dat: its clock has an impossible scale");
    return {};
  }

  Status ReadVersion7(DatCursor* in) {
    const std::string_view compression = in->String();
    if (compression != "none" && compression != "zstd")
      return Error(
          "is a trace.dat that is compressed with {}, which tracerq does not read: "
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
    ASSIGN_OR_RETURN(DatCursor options, OpenSection(offset));
    while (true) {
      const uint64_t id = options.Integer(2);
      const std::string_view content = options.Block(4);
      if (id == kDone) return DatCursor(content, &is_cut_).Integer(8);
      if (id == kLatencyText) return LatencyTextError();
      if (id == kInstance) RETURN_IF_ERROR(ReadInstance(DatCursor(content, &is_cut_)));
      ReadOption(id, content);
      // Many options could point to one large section.
      if (id < kHeaderInfo || id > kSavedCmdlines || !sections_read_.insert(id).second) continue;
      ASSIGN_OR_RETURN(DatCursor section, OpenSection(DatCursor(content, &is_cut_).Integer(8)));
      RETURN_IF_ERROR(ReadPart(static_cast<OptionId>(id), &section));
    }
  }

  Status ReadInstance(DatCursor option) {
    DatCursor section = At(option.Integer(8));
    section.Bytes(2);
    DatHeader::Instance& instance = header_.instances.emplace_back();
    instance.is_compressed = (section.Integer(2) & kIsCompressed) != 0;
    // Its name.
    option.String();
    const std::string_view clock = option.String();
    instance.page_size = option.Integer(4);
    for (uint64_t left = option.Integer(4); left > 0 && !is_cut_; --left)
      RETURN_IF_ERROR(AddRing(option.Integer(4), &option));
    if (!instance.rings.empty()) clocks_.push_back(clock);
    return {};
  }

  Result<DatCursor> OpenSection(uint64_t offset) {
    DatCursor in = At(offset);
    // The section's ID, and after the flags that of its description.
    in.Bytes(2);
    const uint64_t flags = in.Integer(2);
    in.Bytes(4);
    DatCursor content(in.Block(8), &is_cut_);
    if ((flags & kIsCompressed) == 0) return content;
    const uint64_t packed_size = content.Integer(4);
    const uint64_t size = content.Integer(4);
    unpacked_size_ += size;
    if (const uint64_t limit = MaxDecompressedSize(file_->bytes().size()); unpacked_size_ > limit)
      return Error("decompresses to more than {}, the limit for its size", FormatBytes(limit));
    const Decompressed unpacked =
        Decompress(Codec::kZstd, content.Bytes(packed_size), size, &scratch_);
    is_cut_ |= unpacked.outcome != Decompressed::Outcome::kWhole;
    return DatCursor(file_->Keep(unpacked.bytes), &is_cut_);
  }

  Status ReadPart(OptionId part, DatCursor* in) {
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
  Status ReadPageLayout(DatCursor* in) {
    in->String();
    const Result<PageLayout> layout = ParsePageLayout(in->Block(8));
    in->String();
    in->Block(8);
    if (!layout.ok()) return Error("is a damaged trace.dat: {}", layout.status().message());
    header_.page_layout = *layout;
    return {};
  }

  void ReadGroup(std::string_view group, DatCursor* in) {
    for (uint64_t left = in->Integer(4); left > 0 && !is_cut_; --left) {
      const std::string_view text = in->Block(8);
      if (const std::optional<uint64_t> id = NumberAfter("\nID:", text))
        header_.formats[*id] = {group, text};
    }
  }

  void ReadOption(uint64_t id, std::string_view content) {
    if (id == kUname) header_.uname = BeforeNul(content);
    if (id == kDate) header_.clock.offset += 1000 * ParseOffset(content);
    if (id == kTimeOffset) header_.clock.offset += ParseOffset(content);
    if (id == kTicksToNanoseconds) ReadClockScale(DatCursor(content, &is_cut_));
    if (id == kCpuStats) ReadCpuStats(content);
  }

  void ReadClockScale(DatCursor option) {
    const uint32_t multiplier = option.Integer(4);
    if (multiplier == 0) return;
    header_.clock.multiplier = multiplier;
    header_.clock.shift = option.Integer(4);
  }

  void ReadCpuStats(std::string_view content) {
    const std::optional<uint64_t> cpu = NumberAfter("CPU:", content);
    if (cpu && *cpu < kMaxCpus)
      header_.overruns[*cpu] += NumberAfter("\noverrun:", content).value_or(0) +
                                NumberAfter("\ndropped events:", content).value_or(0);
  }

  TraceBytes* const file_;
  DatHeader header_;
  uint32_t page_size_ = 0;
  uint64_t ring_count_ = 0;
  std::set<uint64_t> sections_read_;
  std::vector<std::string_view> clocks_;
  bool is_cut_ = false;
  uint64_t unpacked_size_ = 0;
  Region scratch_;
};

}  // namespace

Result<DatHeader> ReadDatHeader(TraceBytes* file) { return HeaderReader(file).Read(); }

}  // namespace tracerd
