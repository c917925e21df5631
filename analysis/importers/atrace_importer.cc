// The markers that apps write to trace_marker, and that drivers imitate.

#include <charconv>
#include <map>
#include <tuple>

#include "analysis/importers/importers.h"
#include "analysis/model/event_text.h"
#include "analysis/print/event_printer.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// Takes what precedes the next bar.
std::string_view TakePart(std::string_view* rest) {
  const std::string_view part = rest->substr(0, rest->find('|'));
  rest->remove_prefix(std::min(rest->size(), part.size() + 1));
  return part;
}

// Takes what follows the last bar: names can hold bars, and cookies can't.
std::string_view TakeLastPart(std::string_view* rest) {
  const size_t bar = rest->rfind('|');
  const std::string_view part = bar == std::string_view::npos ? "" : rest->substr(bar + 1);
  *rest = rest->substr(0, bar);
  return part;
}

// Whether a `print fmt` starts as a marker does.
bool PrintsMarkers(std::string_view format) {
  if (format.starts_with("\"%c|") || format.starts_with("\"%s|")) return true;
  return format.size() > 2 && format[0] == '"' && format[2] == '|';
}

// Whether an event is nothing but one text. Among other fields, a text is more likely a name that
// some program chose.
bool IsOnlyText(const EventLayout& layout) {
  const std::vector<FieldFormat>& fields = layout.format.fields;
  return fields.size() == 1 && fields[0].kind == FieldKind::kString;
}

class AtraceImporter : public Importer {
 public:
  explicit AtraceImporter(ImportContext* context)
      : trace_(context->trace),
        tasks_(context->tasks),
        tracks_(context->tracks),
        malformed_(trace_.stats.Counter("systrace_parse_failure", Stats::Severity::kInfo,
                                        "markers that start like atrace's and are not")) {
    context->On("print", {"buf"},
                [this](const Event& event, Field text) { OnMarker(event, text.text()); });
    context->OnLayout([this](const EventLayout& layout) { return FindDriversText(layout); });
    // Each vendor names the fields in its own way.
    for (const char* vendors_name : {"tracing_mark_write", "panel_write_generic"}) {
      context->On(
          vendors_name,
          {"pid", "type", "trace_type", "trace_begin", "name", "trace_name", "func_name", "value"},
          [this](const Event& event, Field pid, Field type, Field trace_type, Field begins,
                 Field name, Field trace_name, Field function, Field value) {
            if (!type.exists() && !trace_type.exists() && !begins.exists()) return;
            auto letter = static_cast<char>(type.number() | trace_type.number());
            if (letter == 0) letter = begins.number() != 0 ? 'B' : 'E';
            OnDriverMarker(event, letter, pid.number(),
                           name.exists()         ? name.text()
                           : trace_name.exists() ? trace_name.text()
                                                 : function.text(),
                           value.number());
          });
    }
    // Some kernels for Pixel phones have an event of this name, with a bit for each type.
    context->On("0", {"flag", "pid", "name", "value"},
                [this](const Event& event, Field flag, Field pid, Field name, Field value) {
                  for (const auto& [bit, type] : {std::pair(1, 'B'), {2, 'E'}, {4, 'C'}}) {
                    if ((flag.number() & bit) != 0)
                      return OnDriverMarker(event, type, pid.number(), name.text(), value.number());
                  }
                });
  }

 private:
  // The process, the track's name and the cookie.
  using AsyncKey = std::tuple<uint32_t, std::string, std::string>;

  // A driver may put a marker's text in an event of any name, or in a trace_printk.
  ImportContext::EventHandler FindDriversText(const EventLayout& layout) {
    const std::string& name = layout.format.name;
    if (name == "print" || name == "0" || name == "panel_write_generic") return nullptr;
    if (IsOnlyText(layout))
      return [this](const Event& event, const DecodedEvent& decoded) {
        OnDriversText(event, decoded.fields[0].bytes);
      };
    if (layout.message_field != EventLayout::kNoField)
      return [this, format = layout.FindField("fmt")](const Event& event,
                                                      const DecodedEvent& decoded) {
        if (format != EventLayout::kNoField &&
            decoded.fields[format].bytes.find('|') != std::string_view::npos)
          OnDriversText(event, MessageOf(trace_, event.event, decoded));
      };
    if (const uint16_t text = layout.FindField("str");
        name == "bputs" && text != EventLayout::kNoField)
      return [this, text](const Event& event, const DecodedEvent& decoded) {
        OnDriversText(event, decoded.fields[text].bytes);
      };
    if (!PrintsMarkers(layout.format.print_format) || HasVendorsFields(layout)) return nullptr;
    const EventPrinter printer(layout.group, layout.format, trace_.DescribeKernel(layout));
    return [this, printer](const Event& event, const DecodedEvent& decoded) {
      std::string text;
      printer.AppendBody({decoded.fields, static_cast<int32_t>(trace_.threads[event.utid].tid)},
                         &text);
      OnDriversText(event, text);
    };
  }

  static bool HasVendorsFields(const EventLayout& layout) {
    const auto has = [&](std::string_view field) {
      return layout.FindField(field) != EventLayout::kNoField;
    };
    return layout.format.name == "tracing_mark_write" &&
           (has("type") || has("trace_type") || has("trace_begin"));
  }

  // A lone E could mean anything, in an event that is not known to hold markers.
  void OnDriversText(const Event& event, std::string_view text) {
    if (Trim(text) != "E" || event.layout->format.name == "tracing_mark_write")
      OnMarker(event, text);
  }

  // In a PID namespace the marker's number is not the kernel's, so it only fills a gap. A marker
  // from an interrupt says nothing of the thread that was running.
  void LearnProcess(const Event& event, int64_t pid) {
    constexpr uint8_t kInInterrupt = 0x08 | 0x10;
    if (trace_.threads[event.utid].upid == kNone && pid > 0 && (event.flags & kInInterrupt) == 0)
      tasks_.ThreadIn(trace_.threads[event.utid].tid, pid);
  }

  void OnThreadsMarker(const Event& event, char type, std::string_view name) {
    const uint32_t track = tracks_.ThreadTrack(event.utid);
    if (type == 'B') tracks_.Begin(event, track, name);
    if (type == 'E') tracks_.End(event.ts, track);
    if (type == 'I') tracks_.Mark(event, track, name);
  }

  void Count(const Event& event, uint32_t upid, std::string_view name, double value) {
    tracks_.Count(event, tracks_.CounterTrack("atrace_counter", name, Owner::Process(upid)), value);
  }

  void OnDriverMarker(const Event& event, char type, int64_t pid, std::string_view name,
                      int64_t value) {
    if (type == 'C')
      return Count(event, tasks_.ProcessOf(tasks_.Thread(pid)), name, static_cast<double>(value));
    // This display driver names the process that it works for, which need not be the thread's.
    if (event.layout->group != "dpu") LearnProcess(event, pid);
    OnThreadsMarker(event, type, name);
  }

  void OnMarker(const Event& event, std::string_view text) {
    text = text.substr(0, text.find_last_not_of(std::string_view("\n\0", 2)) + 1);
    const std::string_view type = TakePart(&text);
    if (type.size() != 1 || std::string_view("BEISFGHNC").find(type[0]) == std::string_view::npos)
      return;
    const std::optional<uint32_t> pid = ParseNumber<uint32_t>(TakePart(&text));
    if ((!pid && type != "E") || !Import(event, type[0], pid.value_or(0), text)) ++malformed_;
  }

  bool Import(const Event& event, char type, int64_t pid, std::string_view rest) {
    if (type == 'B' || type == 'E' || type == 'I') {
      LearnProcess(event, pid);
      OnThreadsMarker(event, type, rest);
      return true;
    }
    if (type != 'C') return ImportAsync(event, type, Owner::Process(tasks_.Process(pid)), rest);
    const std::string_view name = TakePart(&rest);
    const std::string_view number = TakePart(&rest);
    double value = 0;
    if (std::from_chars(number.data(), number.data() + number.size(), value).ec != std::errc())
      return false;
    Count(event, tasks_.Process(pid), name, value);
    return true;
  }

  bool ImportAsync(const Event& event, char type, Owner process, std::string_view rest) {
    const std::string_view cookie = type == 'N' ? "" : TakeLastPart(&rest);
    if (type != 'N' && cookie.empty()) return false;
    const std::string_view track = type == 'S' || type == 'F' ? rest : TakePart(&rest);
    const auto begin = [&] {
      return tracks_.BeginInLane(event, "atrace_async_slice", track, process, rest);
    };
    const ArgValue thread = ArgValue::Uint(event.utid);
    if (type == 'N') {
      const uint32_t slice = begin();
      tracks_.AddArg(slice, "utid", thread);
      tracks_.EndSlice(event.ts, slice);
      return true;
    }
    const AsyncKey key{process.id, track, cookie};
    auto [first, end] = open_.equal_range(key);
    if (type == 'S') {
      // Apps repeat a begin, and end it once.
      if (first != end) return true;
      const uint32_t slice = open_.emplace(key, begin())->second;
      if (const std::optional<int64_t> number = ParseNumber<int64_t>(cookie))
        tracks_.AddArg(slice, "cookie", ArgValue::Int(*number));
    } else if (type == 'G') {
      // On a named track, one cookie's slices have names of their own, and nest.
      const bool nests = first != end && first->second != kNone;
      const uint32_t slice =
          nests ? tracks_.Begin(event, trace_.slices[first->second].track, rest) : begin();
      tracks_.AddArg(open_.emplace(key, slice)->second, "utid", thread);
    } else if (first != end) {
      const uint32_t slice = open_.extract(--end).mapped();
      tracks_.EndSlice(event.ts, slice);
      if (type == 'H') tracks_.AddArg(slice, "end_utid", thread);
    } else {
      tracks_.CountStrayEnd();
    }
    return true;
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  TrackTracker& tracks_;
  int64_t& malformed_;
  std::multimap<AsyncKey, uint32_t> open_;
};

}  // namespace

std::unique_ptr<Importer> MakeAtraceImporter(ImportContext* context) {
  return std::make_unique<AtraceImporter>(context);
}

}  // namespace tracerd
