#include "analysis/reader/trace_dat/dat_reader.h"

#include <cstring>
#include <sstream>
#include <unordered_set>
#include <vector>

#include "analysis/reader/limits.h"
#include "analysis/reader/trace_builder.h"
#include "analysis/reader/trace_dat/dat_header.h"
#include "analysis/reader/trace_dat/dat_records.h"
#include "base/strings.h"
#include "formats/encode/event_encoder.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;

// The addresses that the file's events hold, named from its copies of the kernel's tables.
class DatAddresses final : public AddressNames {
 public:
  explicit DatAddresses(const DatHeader& header)
      : kallsyms_(header.kallsyms), strings_(ParsePrintkFormats(header.printk_formats)) {}

  uint64_t IndexOf(uint64_t address) override {
    return address == 0 ? 0 : indexes_.try_emplace(address, indexes_.size() + 1).first->second;
  }
  void Describe(uint64_t address) override { kept_.insert(address); }
  const std::string* FindString(uint64_t address) override {
    const auto found = strings_.find(address);
    return found == strings_.end() ? nullptr : &found->second;
  }

  void WriteTo(TraceBuilder* builder) const {
    // Parsing kallsyms takes longer than reading a small trace.
    if (indexes_.empty() && kept_.empty()) return;
    std::istringstream kallsyms{std::string(kallsyms_)};
    const CodeTable code(kallsyms);
    SymbolPacket packet;
    for (const auto& [address, index] : indexes_) packet.Add(index, address, code.Find(address));
    for (const uint64_t address : kept_) packet.Add(0, address, code.Find(address));
    builder->AddToHead(packet.Take());
  }

 private:
  const std::string_view kallsyms_;
  const std::unordered_map<uint64_t, std::string> strings_;
  std::unordered_map<uint64_t, uint64_t> indexes_;
  std::unordered_set<uint64_t> kept_;
};

// Each line is "TID NAME".
std::unordered_map<int32_t, std::string_view> ParseSavedCmdlines(std::string_view text) {
  std::unordered_map<int32_t, std::string_view> names;
  for (const std::string_view line : Split(text, "\n")) {
    const size_t space = line.find(' ');
    const std::optional<int32_t> tid = ParseNumber<int32_t>(line.substr(0, space));
    if (tid && space != std::string_view::npos && !line.ends_with("<...>"))
      names[*tid] = line.substr(space + 1);
  }
  return names;
}

class DatConverter {
 public:
  DatConverter(const DatHeader& header, Stats* stats)
      : header_(header),
        stats_(stats),
        builder_(fmt::format("{} (trace.dat version {})", kTraceDatRecorder, header.version)),
        addresses_(header),
        unused_names_(ParseSavedCmdlines(header.saved_cmdlines)) {}

  void Add(const DatRecord& record) {
    // The event's ID, its flags and its thread.
    constexpr size_t kCommonSize = 8;
    constexpr size_t kTidOffset = 4;
    if (record.bytes.size() < kCommonSize || record.cpu >= kMaxCpus || record.ts >= kMaxTimestamp)
      return CountDamage("malformed_events", "damaged events skipped");
    if (record.lost_events > 0) builder_.AddLoss(record.cpu, record.lost_events);
    if (record.lost_events < 0) builder_.AddLoss(record.cpu, std::nullopt);
    const EventPlan* const plan = PlanOf(LoadUnaligned<uint16_t>(record.bytes.data()));
    if (plan == nullptr)
      return CountDamage("unknown_events", "events of a type that the trace does not describe");

    const size_t size = record.bytes.size();
    if (encoded_.size() < plan->MaxEncodedSize(size)) encoded_.resize(plan->MaxEncodedSize(size));
    const auto encode = plan->Covers(size) ? EncodeEvent : EncodeEventCarefully;
    const char* const end = encode(*plan, record.ts, record.bytes, &addresses_, encoded_.data());
    builder_.AddEvent(record.cpu, record.ts, {encoded_.data(), end});
    const auto tid = LoadUnaligned<int32_t>(record.bytes.data() + kTidOffset);
    if (const auto name = unused_names_.extract(tid))
      builder_.NameThread(record.ts, tid, name.mapped(), 0);
  }

  bool has_events() const { return builder_.has_events(); }

  std::shared_ptr<TraceBytes> Finish() {
    DescribeMachine();
    addresses_.WriteTo(&builder_);
    for (const auto& [cpu, count] : header_.overruns) builder_.SetOverruns(cpu, count);
    return builder_.Finish();
  }

 private:
  void CountDamage(std::string_view name, std::string_view description) {
    ++stats_->Counter(name, Stats::Severity::kError, description);
  }

  // Null if the file has no usable format for it.
  const EventPlan* PlanOf(uint16_t id) {
    const auto [entry, is_new] = plans_.try_emplace(id);
    if (is_new) entry->second = Describe(id);
    return entry->second ? &*entry->second : nullptr;
  }

  std::optional<EventPlan> Describe(uint16_t id) {
    const auto source = header_.formats.find(id);
    if (source == header_.formats.end()) return std::nullopt;
    Result<EventFormat> format =
        ParseEventFormat(source->second.text, header_.page_layout.long_size);
    if (!format.ok()) return std::nullopt;
    EventName name{std::string(source->second.group), format->name};
    // To a plan, these two are the recorder's own probes, whose fields are not kept.
    if (name.group == kKprobeGroup || name.group == kKretprobeGroup) name.group += 's';
    EventPlan plan = PlanEvent(name, *std::move(format), /*dense_generic_encoding=*/true);
    builder_.AddToHead(DescribeSchema(plan, source->second.text, header_.page_layout.long_size));
    if (!plan.descriptor.empty()) {
      WireWriter packet;
      packet.Message(packet_field::kFtraceEvents, [&] {
        packet.Integer(fields::FtraceEventBundle::kCpu, 0);
        packet.Append(plan.descriptor);
      });
      builder_.AddToHead(packet);
    }
    return plan;
  }

  void DescribeMachine() {
    enum Word { kSystem, kHost, kRelease, kMachine };
    const std::vector<std::string_view> words = Split(header_.uname);
    if (words.size() <= kMachine) return;
    WireWriter packet;
    packet.Message(packet_field::kSystemInfo, [&] {
      packet.Message(fields::SystemInfo::kUtsname, [&] {
        packet.Bytes(fields::Utsname::kSysname, words[kSystem]);
        packet.Bytes(fields::Utsname::kRelease, words[kRelease]);
        packet.Bytes(fields::Utsname::kMachine, words[kMachine]);
      });
    });
    builder_.AddToHead(packet);
    packet.Clear();
    packet.Message(packet_field::kTracerd, [&] {
      packet.Message(fields::TracerdPacket::kHost,
                     [&] { packet.Bytes(fields::Host::kName, words[kHost]); });
    });
    builder_.AddToHead(packet);
  }

  const DatHeader& header_;
  Stats* const stats_;
  TraceBuilder builder_;
  DatAddresses addresses_;
  // By thread, until its first event.
  std::unordered_map<int32_t, std::string_view> unused_names_;
  // By event ID.
  std::unordered_map<uint16_t, std::optional<EventPlan>> plans_;
  std::vector<char> encoded_;
};

// Nothing else would notice what `cat` has put after the last ring.
bool HoldsAnotherFormat(std::string_view bytes) {
  const auto holds = [&](std::string_view sign) {
    return memmem(bytes.data(), bytes.size(), sign.data(), sign.size()) != nullptr;
  };
  return holds(kSyncMarker) || holds("# tracer: nop\n#\n");
}

}  // namespace

Result<std::shared_ptr<TraceBytes>> ConvertTraceDat(TraceBytes* file, Stats* stats) {
  ASSIGN_OR_RETURN(const DatHeader header, ReadDatHeader(file));
  if (HoldsAnotherFormat(file->bytes()))
    return Error("is a trace.dat with another kind of trace after it: name each by itself");
  DatConverter converter(header, stats);
  const auto add = [&](const DatRecord& record) { converter.Add(record); };
  ASSIGN_OR_RETURN(const DatDamage damage,
                   ReadDatRecords(header, MaxDecompressedSize(file->bytes().size()), add));
  if (!converter.has_events() && damage.chunks != 0)
    return Error("is a trace.dat whose compressed data is damaged");
  if (!converter.has_events() && damage.pages != 0)
    return Error("is a trace.dat whose pages are damaged");
  const auto tell = [&](std::string_view name, int64_t count, std::string_view description) {
    if (count != 0) stats->Counter(name, Stats::Severity::kError, description) = count;
  };
  tell("truncated_cpu_data", header.cut_rings,
       "CPUs whose events are cut off by the end of the file");
  tell("damaged_cpu_data", damage.chunks,
       "CPUs whose events end early, at damage in their compressed data");
  tell("trace_dat_errors", damage.pages, "damaged pages, whose events are missing");
  return converter.Finish();
}

}  // namespace tracerd
