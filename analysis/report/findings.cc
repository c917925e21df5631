#include "analysis/report/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// Empty if the row is not worth one.
using Sentence = std::string (*)(const ResultRow&);

constexpr int64_t kNotableBytes = 16 << 20;

std::string Who(const ResultRow& row, std::string_view name = "process",
                std::string_view pid = "pid") {
  return NameProcess(row.Text(name), row.Number(pid));
}

std::string Size(const ResultRow& row, std::string_view column) {
  return FormatMebibytes(row.Number(column));
}

std::string DescribeKill(const ResultRow& row) {
  std::string sentence = fmt::format("The {} killer killed {} at {}.", row.Text("killer"),
                                     Who(row, "victim"), FormatMoment(row.Number("at_time")));
  std::vector<std::string> held;
  for (const auto& [column, kind] : {std::pair("anon_bytes", "anonymous"),
                                     {"file_bytes", "file"},
                                     {"shmem_bytes", "shared"},
                                     {"swap_bytes", "swapped"}}) {
    if (row.Number(column) >= 1 << 20) held.push_back(Size(row, column) + " " + kind);
  }
  if (!held.empty()) sentence += fmt::format(" It held {}.", Join(held, ", "));
  if (row.Number("by_bytes") != 0)
    sentence += fmt::format(
        " In the 10 s before, {} grew most, by {}.",
        row.Number("its_pid") == row.Number("pid") ? "it" : Who(row, "grew_most", "its_pid"),
        Size(row, "by_bytes"));
  return sentence;
}

std::string DescribeLeak(const ResultRow& row) {
  if (row.Text("pattern") != "leak") return "";
  return fmt::format("{} looks like a leak: it grew steadily, by {} a minute, from {} to {} in {}.",
                     Who(row), Size(row, "leak_per_minute_bytes"), Size(row, "from_bytes"),
                     Size(row, "to_bytes"), FormatDuration(row.Number("over_dur")));
}

std::string DescribeBuffers(const ResultRow& row) {
  const bool is_one = row.Number("buffers") == 1;
  std::string sentence = fmt::format(
      "{} of {} ({} bytes) {} still alive at the end",
      FormatCount(row.Number("buffers"), row.Text("kind") == "ion" ? "ION buffer" : "DMA-BUF"),
      Size(row, "size_bytes"), FormatCount(row.Number("size_bytes")), is_one ? "is" : "are");
  if (row.Number("allocator_pid") == 0) {
    sentence += ", from before the trace";
  } else {
    sentence += ", allocated by " + Who(row, "allocator", "allocator_pid");
    if (row.Number("allocator_exited_time") != 0) sentence += ", which has exited";
  }
  const std::string holders = row.Text("holders");
  return sentence + (holders.empty() ? ". No holder is known." : ". Held by " + holders + ".");
}

std::string DescribeSignal(const ResultRow& row) {
  const int64_t signal = row.Number("signal");
  const char* const name =
      signal > 0 && signal < SIGRTMIN ? sigabbrev_np(static_cast<int>(signal)) : nullptr;
  return fmt::format(
      "{} was killed at {} by {}, sent by {}.", Who(row, "victim"),
      FormatMoment(row.Number("at_time")),
      name == nullptr ? fmt::format("signal {}", signal) : fmt::format("SIG{}", name),
      row.Text("sender") == "the kernel" ? "the kernel" : Who(row, "sender", "sender_pid"));
}

std::string DescribeAvailable(const ResultRow& row) {
  if (row.Text("counter") != "MemAvailable" ||
      row.Number("start_bytes") - row.Number("lowest_bytes") <
          std::max(kNotableBytes, row.Number("start_bytes") / 10))
    return "";
  return fmt::format("Available memory fell from {} to a low of {}, and ended at {}.",
                     Size(row, "start_bytes"), Size(row, "lowest_bytes"), Size(row, "end_bytes"));
}

std::string DescribeSwing(const ResultRow& row) {
  const std::string pattern = row.Text("pattern");
  if ((pattern != "spike" && pattern != "sawtooth") || row.Number("peak_bytes") < kNotableBytes)
    return "";
  return fmt::format("{} peaked at {}, at {}, and gave memory back {}.", Who(row),
                     Size(row, "peak_bytes"), FormatMoment(row.Number("at_time")),
                     pattern == "spike" ? "once: a spike" : "again and again: a sawtooth");
}

std::string DescribeStalls(const ResultRow& row) {
  if (row.Number("total_dur") < static_cast<int64_t>(10 * kNanosPerMilli)) return "";
  return fmt::format("{} waited {} for memory to be reclaimed, in {}.", Who(row),
                     FormatDuration(row.Number("total_dur")),
                     FormatCount(row.Number("stalls"), "stall"));
}

std::string DescribeLargest(const ResultRow& row) {
  return fmt::format("The largest process was {}, at {}.", Who(row), Size(row, "peak_bytes"));
}

struct Rule {
  const char* kind;
  std::string_view section;
  Sentence sentence;
  size_t most;
};

constexpr Rule kRules[] = {
    {"kill", "kills", DescribeKill, 20},           {"leak", "growth", DescribeLeak, 10},
    {"buffers", "buffers", DescribeBuffers, 5},    {"fatal_signal", "signals", DescribeSignal, 5},
    {"available", "system", DescribeAvailable, 1}, {"swing", "peaks", DescribeSwing, 3},
    {"stalls", "reclaim", DescribeStalls, 2},      {"largest", "peaks", DescribeLargest, 1},
};

// The OOM killer's own SIGKILL needs no second sentence.
bool RepeatsKill(const Rule& rule, const ResultRow& row, const std::vector<Finding>& findings) {
  return rule.sentence == DescribeSignal &&
         std::ranges::any_of(findings, [&](const Finding& finding) {
           return finding.kind == "kill" && finding.facts.Number("upid") == row.Number("upid");
         });
}

}  // namespace

std::string NameProcess(const std::string& name, int64_t pid) {
  return fmt::format("{} (pid {})", name.empty() ? "an unnamed process" : name, pid);
}

std::vector<Finding> FindFindings(const std::vector<Section>& sections) {
  std::vector<Finding> findings;
  for (const Rule& rule : kRules) {
    const auto section = std::ranges::find(sections, rule.section, &Section::id);
    if (section == sections.end()) continue;
    const size_t limit = findings.size() + rule.most;
    for (const ResultRow& row : section->result.rows) {
      const std::string sentence = rule.sentence(row);
      if (!sentence.empty() && findings.size() < limit && !RepeatsKill(rule, row, findings))
        findings.push_back({rule.kind, Printable(sentence), row});
    }
  }
  return findings;
}

}  // namespace tracerd
