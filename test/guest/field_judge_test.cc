// libtraceevent as the judge of every field of every record, read from the same pages.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <deque>
#include <filesystem>
#include <map>

#include "test/guest/guest_files.h"

extern "C" {
#include <traceevent/event-parse.h>
#include <traceevent/kbuffer.h>
}

namespace tracerd {
namespace {

struct TheirRecord {
  uint64_t ts;
  std::string bytes;
  tep_event* event;
};

// The records of a dump, by CPU and by the name of their type.
class TheirReading {
 public:
  explicit TheirReading(const std::string& dump, int long_size) {
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_long_size(tep_.get(), long_size);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(dump + "/events")) {
      if (entry.path().filename() != "format") continue;
      std::string format = OrThrow(ReadFile(entry.path()));
      // Only the fields are asked of it, and some print formats are beyond it.
      format = format.substr(0, format.find("print fmt:")) + "print fmt: \"\"\n";
      tep_parse_event(tep_.get(), format.data(), format.size(),
                      entry.path().parent_path().parent_path().filename().c_str());
    }
    std::string header = OrThrow(ReadFile(dump + "/events/header_page"));
    const size_t page_size = PageSize(header);
    const std::unique_ptr<kbuffer, void (*)(kbuffer*)> reader(
        kbuffer_alloc(long_size == 8 ? KBUFFER_LSIZE_8 : KBUFFER_LSIZE_4, KBUFFER_ENDIAN_LITTLE),
        kbuffer_free);
    for (const uint32_t cpu : {0, 1}) {
      std::string pages =
          OrThrow(ReadFile(fmt::format("{}/per_cpu/cpu{}/trace_pipe_raw", dump, cpu)));
      for (size_t start = 0; start < pages.size(); start += page_size) {
        kbuffer_load_subbuffer(reader.get(), &pages[start]);
        ReadPage(reader.get(), cpu);
      }
    }
  }

  uint64_t Integer(const void* at, int size) const { return tep_read_number(tep_.get(), at, size); }

  std::map<std::pair<uint32_t, std::string>, std::deque<TheirRecord>> records;
  size_t count = 0;

 private:
  // The last line describes the data.
  static size_t PageSize(const std::string& header) {
    return std::stoul(header.substr(header.rfind("offset:") + 7)) +
           std::stoul(header.substr(header.rfind("size:") + 5));
  }

  void ReadPage(kbuffer* reader, uint32_t cpu) {
    unsigned long long ts = 0;
    for (void* data = kbuffer_read_event(reader, &ts); data != nullptr;
         data = kbuffer_next_event(reader, &ts), ++count) {
      tep_event* const event = tep_find_event(tep_.get(), static_cast<int>(Integer(data, 2)));
      if (event == nullptr) throw std::runtime_error("libtraceevent does not know a record's type");
      records[{cpu, fmt::format("{}/{}", event->system, event->name)}].push_back(
          {ts, std::string(static_cast<char*>(data), kbuffer_event_size(reader)), event});
    }
  }

  std::unique_ptr<tep_handle, void (*)(tep_handle*)> tep_{tep_alloc(), tep_free};
};

std::string_view BytesOf(const TheirReading& reading, const TheirRecord& record,
                         const tep_format_field& field) {
  const std::string_view bytes = record.bytes;
  if ((field.flags & TEP_FIELD_IS_DYNAMIC) == 0)
    return bytes.substr(field.offset, field.size == 0 ? std::string::npos : field.size);
  const uint64_t locator = reading.Integer(&bytes[field.offset], field.size);
  return bytes.substr(
      (locator & 0xffff) +
          ((field.flags & TEP_FIELD_IS_RELATIVE) != 0 ? field.offset + field.size : 0),
      locator >> 16);
}

// What the dump says that addresses stand for.
struct KernelTables {
  bool NamesAddress(std::string_view name, uint64_t address) const {
    const auto [first, end] = symbols.equal_range(address);
    return std::any_of(first, end, [&](const auto& symbol) { return symbol.second == name; });
  }

  const std::string strings = GuestText("judge/dump/printk_formats");
  const std::multimap<uint64_t, std::string> symbols = [] {
    std::multimap<uint64_t, std::string> read;
    const std::string text = GuestText("judge/dump/kallsyms");
    for (const std::string_view line : Split(text, "\n"))
      read.emplace(ParseNumber<uint64_t>(Split(line)[0], 16).value(), Split(line)[2]);
    return read;
  }();
};

bool IsSame(const FieldValue& ours, const FieldFormat& format, std::string_view theirs,
            const SymbolLookup* symbols, const KernelTables& kernel) {
  if (ours.kind == FieldValue::Kind::kMissing) return false;
  if (format.kind == FieldKind::kString) return ours.bytes == theirs.substr(0, theirs.find('\0'));
  if (format.kind == FieldKind::kArray) return ours.bytes == theirs;
  uint64_t number = 0;
  theirs.copy(reinterpret_cast<char*>(&number), sizeof(number));
  if (ours.kind == FieldValue::Kind::kBytes) {
    return (number == 0 && ours.bytes.empty()) ||
           kernel.strings.find(fmt::format("0x{:x} : \"{}\"", number, ours.bytes)) !=
               std::string::npos;
  }
  uint64_t value = ours.integer;
  if (ours.kind == FieldValue::Kind::kSymbolIndex && value != 0) {
    const CodeSymbol symbol = symbols->FindByIndex(value).value();
    if (!symbol.name.empty()) return kernel.NamesAddress(symbol.name, number - symbol.offset);
    value = symbol.address;
  }
  return std::string_view(reinterpret_cast<const char*>(&value), theirs.size()) == theirs;
}

TEST(FieldJudge, EveryFieldEqualsLibtraceevents) {
  const QueryableTrace loaded = GuestTrace("judge/all");
  const TraceModel& trace = loaded.model();
  TheirReading reading(GuestPath("judge/dump"), GuestIs("armv7") ? 4 : 8);
  const KernelTables kernel;
  ASSERT_EQ(trace.events.size(), reading.count);

  size_t compared = 0;
  std::map<std::string, int> wrong;
  DecodedEvent decoded;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const EventRow row = trace.events[event];
    const EventLayout& layout = trace.Decode(event, &decoded);
    std::deque<TheirRecord>& queue = reading.records[{row.cpu, layout.FullName()}];
    ASSERT_FALSE(queue.empty()) << layout.FullName();
    const TheirRecord& record = queue.front();
    if (record.ts != static_cast<uint64_t>(row.ts) ||
        reading.Integer(&record.bytes[4], 4) !=
            static_cast<uint64_t>(trace.threads[row.utid].tid) ||
        reading.Integer(&record.bytes[2], 1) != decoded.flags ||
        reading.Integer(&record.bytes[3], 1) != decoded.preempt_count)
      ++wrong[layout.FullName() + ": time or common fields"];
    size_t index = 0;
    for (const tep_format_field* field = record.event->format.fields; field != nullptr;
         field = field->next, ++index, ++compared) {
      if (!IsSame(decoded.fields.at(index), layout.format.fields.at(index),
                  BytesOf(reading, record, *field), trace.SymbolsOf(event), kernel))
        ++wrong[layout.FullName() + ": " + field->name];
    }
    queue.pop_front();
  }
  fmt::print("{} fields of {} records compared\n", compared, reading.count);
  EXPECT_GT(compared, 10'000);
  EXPECT_EQ(wrong, decltype(wrong){});
}

}  // namespace
}  // namespace tracerd
