// What is in a trace, and what is not.

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/cli/commands.h"
#include "analysis/cli/terminal.h"
#include "analysis/text/display_text.h"
#include "base/credentials/credentials.h"
#include "base/strings.h"

namespace tracerd {
namespace {

void PrintFact(std::string_view label, std::string_view text) {
  if (!Trim(text).empty())
    WriteOut(FormatParagraph(fmt::format("{:<11}", label), Printable(text), OutputWidth()));
}

void PrintList(std::string_view heading, const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  WriteOut(fmt::format("\n{}\n", heading));
  const int width = OutputWidth();
  for (const std::string& line : lines) {
    const char* indent = "  ";
    for (const std::string& part : WrapText(Printable(line), width - 4))
      WriteOut(std::exchange(indent, "    ") + part + "\n");
  }
}

void PrintCommand(const TraceModel& trace) {
  const std::string_view command = trace.FindMetadata("command");
  if (command.empty()) return;
  const std::optional<int64_t> status = trace.FindMetadataNumber("command_exit_status");
  PrintFact("Command", MaskCredentials(command));
  PrintFact("Status", status ? std::to_string(*status) : "it was still running");
}

std::vector<std::string> ListMetadata(const TraceModel& trace, std::string_view name) {
  std::vector<std::string> texts;
  for (const MetadataRow& row : trace.metadata) {
    if (row.name == name) texts.push_back(row.text);
  }
  return texts;
}

// Each as it is among the notes.
std::vector<std::string> ListSkipped(const TraceModel& trace) {
  std::vector<std::string> lines;
  for (const auto& [key, entry] : trace.stats.entries()) {
    if (key.first == "skipped_packets")
      lines.push_back(fmt::format("{}: {}", entry.description, FormatCount(entry.value)));
  }
  return lines;
}

std::vector<std::string> CountEvents(const TraceModel& trace) {
  std::map<std::string, uint64_t> by_name;
  for (const EventLayout& layout : trace.layouts) by_name[layout.FullName()] += layout.event_count;
  std::vector<std::pair<std::string, uint64_t>> counts(by_name.begin(), by_name.end());
  std::ranges::stable_sort(counts, std::greater(), [](const auto& count) { return count.second; });
  std::vector<std::string> lines;
  lines.reserve(counts.size());
  for (const auto& [name, count] : counts)
    lines.push_back(
        fmt::format("{:>{}}  {}", FormatCount(count), FormatCount(counts[0].second).size(), name));
  return lines;
}

void PrintSummary(const TraceModel& trace) {
  if (const std::optional<int64_t> files = trace.FindMetadataNumber("trace_files"))
    PrintFact("Files", FormatCount(*files));
  PrintFact("Duration", FormatDuration(trace.end_ts - trace.start_ts));
  if (const std::optional<int64_t> offset = trace.FindMetadataNumber("wall_clock_offset_ns"))
    PrintFact("Started", FormatWallTime(trace.start_ts + *offset));
  PrintFact("Host", trace.FindMetadata("system_hostname"));
  PrintFact("Boot ID", trace.FindMetadata("boot_id"));
  const std::string_view release = trace.FindMetadata("system_release");
  PrintFact("Kernel", release.empty() ? "not recorded"
                                      : fmt::format("{} {} {}", trace.FindMetadata("system_name"),
                                                    release, trace.FindMetadata("system_machine")));
  PrintFact("Android", trace.FindMetadata("android_build_fingerprint"));
  PrintFact("Recorder", trace.FindMetadata("tracing_service_version"));
  PrintFact("Recording", trace.FindMetadata("unique_session_name"));
  PrintCommand(trace);
  PrintFact("Trigger", trace.FindMetadata("trace_trigger"));
  PrintFact("RSS by", trace.FindMetadata("rss_source"));
  PrintFact("Samples by", trace.FindMetadata("page_sample_source"));
  PrintFact("DMA-BUFs", trace.FindMetadata("dmabuf_source"));
  // The idle task is neither.
  PrintFact("Tasks", FormatCount(trace.processes.size() - 1, "process", "processes") + ", " +
                         FormatCount(trace.threads.size() - 1, "thread"));
  PrintFact("Events", FormatCount(trace.events.size()));
  const std::vector<std::string> losses = trace.stats.Describe(Stats::Severity::kDataLoss);
  const std::vector<std::string> damage = trace.stats.Describe(Stats::Severity::kError);
  const std::vector<std::string> skipped = ListSkipped(trace);
  if (losses.empty() && damage.empty())
    PrintFact("Lost", skipped.empty() ? "nothing" : "nothing of what was read");

  PrintList("Lost", losses);
  PrintList("Damage", damage);
  PrintList("Skipped, since tracerq does not read them", skipped);
  PrintList("Events by name", CountEvents(trace));
  PrintList("Not recorded", ListMetadata(trace, "unavailable_event"));
  PrintList("Cost", ListMetadata(trace, "heap_cost"));
  std::vector<std::string> notes = trace.stats.Describe(Stats::Severity::kInfo);
  for (const std::string& told : skipped) std::erase(notes, told);
  PrintList("Notes", notes);
}

}  // namespace

Status PrintInfo(RecordingSet* recordings) {
  if (recordings->is_one()) {
    ASSIGN_OR_RETURN(const LoadedTrace trace, recordings->LoadOne());
    PrintSummary(*trace.model);
    return {};
  }
  bool is_first = true;
  return recordings->ForEach(RecordingSet::Results::kLarge, [&](LoadedTrace loaded) {
    return Sequel([&, trace = std::make_shared<LoadedTrace>(std::move(loaded))] {
      if (!std::exchange(is_first, false)) WriteOut("\n");
      PrintFact("Trace", trace->options.trace);
      PrintSummary(*trace->model);
      return Status();
    });
  });
}

}  // namespace tracerd
