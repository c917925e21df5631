#include "analysis/reader/text/text_reader.h"

#include "analysis/reader/limits.h"
#include "analysis/reader/text/event_writer.h"
#include "analysis/reader/text/lines.h"
#include "analysis/reader/text/process_dump.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// What trace-cmd and atrace print before the events.
bool IsPreamble(std::string_view line) {
  return line.starts_with("version = ") || line.starts_with("cpus=") ||
         (line.starts_with("CPU ") && line.ends_with(" is empty")) ||
         line.starts_with("capturing trace...") || line == "done" || line == "TRACE:";
}

class TextConverter {
 public:
  TextConverter(TraceBytes* file, Stats* stats)
      : file_(file), stats_(stats), events_(&builder_, stats) {}

  Result<std::shared_ptr<TraceBytes>> Convert() {
    rest_ = file_->bytes();
    for (line_number_ = 1; !rest_.empty(); ++line_number_) {
      const std::string_view line = TakeLine(&rest_);
      if (line.size() > kMaxLineSize)
        return Error("has a line of {} at line {}, and the limit is {}", FormatBytes(line.size()),
                     FormatCount(line_number_), FormatBytes(kMaxLineSize));
      RETURN_IF_ERROR(ReadLine(line));
      file_->NoteRead(line.size());
    }
    events_.Finish();
    if (skipped_ != 0 && !builder_.has_events())
      return Error(
          "has no line with a task, a CPU and a time. The kernel leaves them out under its "
          "options raw, hex, bin, nocontext-info and printk-msg-only");
    WriteStats();
    return builder_.Finish();
  }

 private:
  Status ReadLine(std::string_view text) {
    std::optional<EventLine> line = text.starts_with("# ") ? std::nullopt : ParseEventLine(text);
    bool is_understood = false;
    if (!line) {
      is_understood = ReadOtherLine(Trim(text));
    } else if (line->cpu < kMaxCpus && line->ts < kMaxTimestamp) {
      // The latency format counts from zero, which to the loader is no time at all.
      line->ts = std::max<uint64_t>(line->ts, 1);
      in_ticks_ += line->is_in_ticks ? 1 : 0;
      CheckOrder(*line);
      ASSIGN_OR_RETURN(is_understood, events_.Add(*line));
    }
    if (!is_understood && skipped_++ == 0) first_skipped_ = line_number_;
    return {};
  }

  // Without headers, this is the only sign that two traces were joined. A CPU's clock can slip
  // back a little by itself.
  void CheckOrder(const EventLine& line) {
    constexpr uint64_t kMostSlip = kNanosPerMilli;
    if (line.cpu >= latest_on_cpu_.size()) latest_on_cpu_.resize(line.cpu + 1);
    const uint64_t before = std::exchange(latest_on_cpu_[line.cpu], line.ts);
    if (line.ts + kMostSlip < before && steps_back_++ == 0) first_step_back_ = line_number_;
  }

  bool ReadOtherLine(std::string_view line) {
    if (TakePrefix(&line, "# entries-in-buffer/entries-written: ")) {
      const uint64_t kept = TakeNumber<uint64_t>(&line).value_or(0);
      const uint64_t written = TakePrefix(&line, "/") ? TakeNumber<uint64_t>(&line).value_or(0) : 0;
      if (written > kept) builder_.SetAllOverruns(written - kept);
      return true;
    }
    // The ring had wrapped, and this CPU's events begin only here.
    if (TakePrefix(&line, "##### CPU ")) {
      if (const auto cpu = TakeNumber<uint32_t>(&line); cpu && *cpu < kMaxCpus)
        builder_.MarkLoss(*cpu);
      return true;
    }
    if (line == kProcessDumpLabel) {
      builder_.AddAtStart(TakeProcessDump(&rest_));
      return true;
    }
    return line.empty() || line.starts_with('#') || events_.AddFrame(line) || ReadLoss(line) ||
           IsPreamble(line);
  }

  // The kernel's "CPU:1 [LOST 20 EVENTS]" or trace-cmd's "CPU:1 [20 EVENTS DROPPED]". The number
  // may be missing, and an instance's name may come first.
  bool ReadLoss(std::string_view line) {
    const size_t start = line.find("CPU:");
    if (start == std::string_view::npos ||
        !(line.ends_with("EVENTS]") || line.ends_with("EVENTS DROPPED]")))
      return false;
    line.remove_prefix(start);
    TakePrefix(&line, "CPU:");
    const std::optional<uint32_t> cpu = TakeNumber<uint32_t>(&line);
    if (!cpu || *cpu >= kMaxCpus || !TakePrefix(&line, " [")) return false;
    TakePrefix(&line, "LOST ");
    builder_.AddLoss(*cpu, TakeNumber<uint64_t>(&line));
    return true;
  }

  void WriteStats() {
    if (skipped_ != 0)
      stats_->Counter("text_lines_skipped", Stats::Severity::kError,
                      fmt::format("lines that were not understood, from line {} on",
                                  first_skipped_)) = skipped_;
    if (steps_back_ != 0)
      stats_->Counter("text_time_goes_back", Stats::Severity::kError,
                      fmt::format("a second trace may begin at line {}, and is then mixed with the "
                                  "first. Places where a CPU's time goes back",
                                  first_step_back_)) = steps_back_;
    if (in_ticks_ != 0)
      stats_->Counter("text_events_in_ticks", Stats::Severity::kInfo,
                      "events whose clock counts ticks, which are shown as nanoseconds") =
          in_ticks_;
  }

  TraceBytes* const file_;
  Stats* const stats_;
  TraceBuilder builder_{kTextRecorder};
  TextEventWriter events_;
  std::string_view rest_;
  uint64_t line_number_ = 0;
  uint64_t first_skipped_ = 0;
  int64_t skipped_ = 0;
  int64_t in_ticks_ = 0;
  std::vector<uint64_t> latest_on_cpu_;
  uint64_t first_step_back_ = 0;
  int64_t steps_back_ = 0;
};

}  // namespace

Result<std::shared_ptr<TraceBytes>> ConvertText(TraceBytes* file, Stats* stats) {
  return TextConverter(file, stats).Convert();
}

}  // namespace tracerd
