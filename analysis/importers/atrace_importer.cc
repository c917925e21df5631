// The markers that apps write to trace_marker, and that drivers imitate.

#include <charconv>
#include <map>
#include <tuple>

#include "analysis/importers/importers.h"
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
    // Each vendor names the fields in its own way.
    context->On(
        "tracing_mark_write",
        {"pid", "type", "trace_type", "trace_begin", "name", "trace_name", "func_name", "value"},
        [this](const Event& event, Field pid, Field type, Field trace_type, Field begins,
               Field name, Field trace_name, Field function, Field value) {
          auto letter = static_cast<char>(type.number() | trace_type.number());
          if (letter == 0) letter = begins.number() != 0 ? 'B' : 'E';
          OnDriverMarker(event, letter, pid.number(),
                         name.exists()         ? name.text()
                         : trace_name.exists() ? trace_name.text()
                                               : function.text(),
                         value.number());
        });
  }

 private:
  // The process, the track's name and the cookie.
  using AsyncKey = std::tuple<uint32_t, std::string, std::string>;

  uint32_t ThreadTrack(uint32_t utid) {
    return tracks_.SliceTrack("thread_execution", "", Owner::Thread(utid));
  }

  void Count(const Event& event, int64_t pid, std::string_view name, double value) {
    tracks_.Count(event,
                  tracks_.CounterTrack("atrace_counter", name, Owner::Process(tasks_.Process(pid))),
                  value);
  }

  // A driver's marker comes from whatever thread it interrupts, so it says nothing of that thread's
  // process.
  void OnDriverMarker(const Event& event, char type, int64_t pid, std::string_view name,
                      int64_t value) {
    if (type == 'B') tracks_.Begin(event, ThreadTrack(event.utid), name);
    if (type == 'E') tracks_.End(event.ts, ThreadTrack(event.utid));
    if (type == 'I') tracks_.Mark(event, ThreadTrack(event.utid), name);
    if (type == 'C') {
      const uint32_t upid = tasks_.ProcessOf(tasks_.Thread(pid));
      tracks_.Count(event, tracks_.CounterTrack("atrace_counter", name, Owner::Process(upid)),
                    value);
    }
  }

  void OnMarker(const Event& event, std::string_view text) {
    text = text.substr(0, text.find_last_not_of(std::string_view("\n\0", 2)) + 1);
    const std::string_view type = TakePart(&text);
    if (type == "E") return tracks_.End(event.ts, ThreadTrack(event.utid));
    if (type.size() != 1 || std::string_view("BISFGHNC").find(type[0]) == std::string_view::npos)
      return;
    const std::optional<uint32_t> pid = ParseNumber<uint32_t>(TakePart(&text));
    if (!pid || !Import(event, type[0], *pid, text)) ++malformed_;
  }

  bool Import(const Event& event, char type, int64_t pid, std::string_view rest) {
    if (type == 'B' || type == 'I') {
      // In a PID namespace the marker's number is not the kernel's, so it only fills a gap.
      if (trace_.threads[event.utid].upid == kNone && pid != 0)
        tasks_.ThreadIn(trace_.threads[event.utid].tid, pid);
      if (type == 'B') tracks_.Begin(event, ThreadTrack(event.utid), rest);
      if (type == 'I') tracks_.Mark(event, ThreadTrack(event.utid), rest);
      return true;
    }
    if (type == 'C') {
      const std::string_view name = TakePart(&rest);
      const std::string_view number = TakePart(&rest);
      double value = 0;
      if (std::from_chars(number.data(), number.data() + number.size(), value).ec != std::errc())
        return false;
      Count(event, pid, name, value);
      return true;
    }
    const Owner process = Owner::Process(tasks_.Process(pid));
    if (type == 'N') {
      const std::string_view track = TakePart(&rest);
      tracks_.EndSlice(event.ts,
                       tracks_.BeginInLane(event, "atrace_async_slice", track, process, rest));
      return true;
    }
    const std::string_view cookie = TakeLastPart(&rest);
    if (cookie.empty()) return false;
    const std::string_view track = type == 'G' || type == 'H' ? TakePart(&rest) : rest;
    const AsyncKey key{process.id, track, cookie};
    if (type == 'S' || type == 'G') {
      open_.emplace(key, tracks_.BeginInLane(event, "atrace_async_slice", track, process, rest));
    } else if (auto [first, end] = open_.equal_range(key); first != end) {
      tracks_.EndSlice(event.ts, open_.extract(--end).mapped());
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
