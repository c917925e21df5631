// The kernel as the judge of `tracerq text`: its own text for the same records.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <regex>
#include <set>

#include "analysis/model/event_text.h"
#include "analysis/reader/trace_loader.h"
#include "test/guest/guest_files.h"

namespace tracerd {
namespace {

// A record from its thread ID on. The name before that comes from a lossy cache in the kernel.
std::optional<std::string_view> FromThreadId(std::string_view line) {
  constexpr size_t kNameWidth = 16;
  constexpr size_t kCpuColumn = 25;
  if (line.size() < kCpuColumn + 5 || line[kNameWidth] != '-' || line[kCpuColumn] != '[' ||
      line[kCpuColumn + 4] != ']')
    return std::nullopt;
  return line.substr(kNameWidth + 1);
}

std::multiset<std::string> SplitRecords(const std::string& text) {
  std::vector<std::string> records;
  for (const std::string_view line : Split(text, "\n")) {
    if (const std::optional<std::string_view> start = FromThreadId(line)) {
      records.emplace_back(*start);
    } else if (!records.empty()) {
      records.back() += "\n" + std::string(line);
    }
  }
  return {records.begin(), records.end()};
}

// Each line has a pattern of event names, a pattern of `uname -rm`, and why the text differs.
std::optional<std::string> ReasonToDiffer(const std::string& event) {
  const std::string list = OrThrow(ReadFile("test/guest/text_differences.txt"));
  for (const std::string_view line : Split(list, "\n")) {
    const std::vector<std::string_view> words = Split(line);
    if (MatchesGlob(std::string(words.at(0)), event) &&
        MatchesGlob(std::string(words.at(1)), GuestText("finished")))
      return std::string(line.substr(words.at(2).data() - line.data()));
  }
  return std::nullopt;
}

struct Verdict {
  std::set<std::string> fired;
  size_t matching = 0;
};

// Fails the test for each type that differs without a listed reason.
Verdict Judge(const std::string& trace_file, const std::string& kernel_text_file) {
  const std::string path = GuestPath(trace_file);
  const std::unique_ptr<TraceModel> trace =
      OrThrow(LoadTrace(OrThrow(TraceBytes::Open(path)), path));
  // Variables of the kernel's that formats name. The guests boot with nokaslr.
  // On a CPU without 52-bit addresses, arm64 moves the start of memory down by what is missing.
  const uint64_t memory_start = 0x40000000 - ((uint64_t{1} << 52) - (uint64_t{1} << 47));
  trace->kernel_variables = {
      {"vmemmap_base", 0xffffea0000000000}, {"memstart_addr", memory_start}, {"HZ", 250}};
  std::string kernel_text = OrThrow(ReadFile(GuestPath(kernel_text_file)));
  // The kernel leaves a string's NUL after a synthetic event's flags.
  std::erase(kernel_text, '\0');
  // It also takes those flags for 64 bits, of which it has written only 32.
  kernel_text =
      std::regex_replace(kernel_text, std::regex(R"(\|?0x[0-9a-f]+00000000\)order=)"), ")order=");
  std::multiset<std::string> theirs = SplitRecords(kernel_text);
  EXPECT_EQ(theirs.size(), trace->events.size());

  std::set<std::string> fired;
  std::map<std::string, std::string> differing;
  EventText text(trace.get());
  for (uint32_t event = 0; event < trace->events.size(); ++event) {
    const std::string name = trace->layouts[trace->events[event].layout].FullName();
    fired.insert(name);
    std::string line;
    text.AppendLine(event, &line);
    const std::multiset<std::string> ours = SplitRecords(line);
    if (ours.size() != 1) throw std::runtime_error("not one record: " + line);
    if (const auto same = theirs.find(*ours.begin()); same != theirs.end()) {
      theirs.erase(same);
    } else {
      differing.emplace(name, *ours.begin());
    }
  }

  for (const auto& [name, ours] : differing) {
    const std::optional<std::string> reason = ReasonToDiffer(name);
    const auto nearest = theirs.lower_bound(ours.substr(0, ours.find(": ") + 6));
    EXPECT_TRUE(reason) << name << "\n ours: " << ours
                        << "\n kernel: " << (nearest == theirs.end() ? "" : *nearest);
    if (reason) fmt::print("  {} differs: {}\n", name, *reason);
  }
  const size_t matching = fired.size() - differing.size();
  fmt::print("{}: {} of {} types match the kernel's text, in {} records\n", GuestText("finished"),
             matching, fired.size(), trace->events.size());
  return {fired, matching};
}

TEST(TextJudge, AgreesWithTheKernel) {
  const Verdict verdict = Judge("judge/all.pftrace", "judge/dump/trace");
  EXPECT_GE(verdict.fired.size(), 150);
  EXPECT_GE(verdict.matching * 100, verdict.fired.size() * 97);
}

TEST(TextJudge, AgreesOnDynamicEventsAndTracePrintk) {
  std::set<std::string> expected = {"ftrace/bprint",       "ftrace/bputs",         "ftrace/print",
                                    "judged/module_entry", "judged/module_return", "judged/open",
                                    "judged/opened"};
  if (HasHistogramTriggers())
    expected.insert({"synthetic/made", "synthetic/made_text", "synthetic/made_flags"});
  if (GuestIsAtLeast(5, 15)) expected.insert({"judged/event", "judged/bare_event"});
  if (!GuestIs("armv7")) expected.insert({"judged/program_entry", "judged/program_return"});
  if (GuestIsAtLeast(6, 12)) expected.insert("synthetic/made_stack");
  if (GuestIsAtLeast(6, 12) && GuestIs("x86_64"))
    expected.insert({"judged/function_entry", "judged/function_exit", "judged/tracepoint"});
  EXPECT_THAT(Judge("judge_dynamic/probes.pftrace", "judge_dynamic/probes.txt").fired,
              testing::IsSupersetOf(expected));
}

TEST(TextJudge, AgreesOnStacksFunctionsAndRawMarkers) {
  EXPECT_THAT(Judge("judge_dynamic/stacks.pftrace", "judge_dynamic/stacks.txt").fired,
              testing::IsSupersetOf(
                  {"ftrace/function", "ftrace/kernel_stack", "ftrace/print", "ftrace/raw_data"}));
}

TEST(TracePrintk, IsRecordedFromAModuleThatComesLate) {
  const QueryableTrace late = GuestTrace("trace_printk/late");
  EXPECT_EQ(late.Troubles(), "");
  EXPECT_EQ(late.Rows("select ip like 't_printk_say%', message from \"ftrace/bprint\" limit 1"),
            "1 answer=42 who=late\n");
  EXPECT_THAT(late.Rows("select message from \"ftrace/bprint\""),
              testing::HasSubstr(" t_printk_probed [t_printk] "));
  EXPECT_EQ(late.Rows("select str from \"ftrace/bputs\""), "no arguments\n; 100% \"plain\"\n");
  EXPECT_EQ(GuestTrace("trace_printk/gone").Rows("select message from \"ftrace/bprint\" limit 1"),
            "answer=42 who=gone\n");
  // Its addresses must not take the name of a neighbour's symbol.
  EXPECT_EQ(GuestTrace("trace_printk/gone")
                .Rows("select count(*) from \"ftrace/bprint\" where typeof(ip) = 'text' and "
                      "ip not like 't_printk_say%'"),
            "0");
}

TEST(FtraceGroup, ARecordThatCannotArriveIsRefused) {
  EXPECT_THAT(GuestText("trace_printk/never.txt"),
              testing::AllOf(testing::HasSubstr("ftrace/function: only the kernel's function"),
                             testing::HasSubstr("ftrace/kernel_stack: it is written only if")));
}

}  // namespace
}  // namespace tracerd
