// The kernel as the judge of `tracerq text`: its own text for the same records.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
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

TEST(TextJudge, AgreesWithTheKernel) {
  const std::string path = GuestPath("judge/all.pftrace");
  const std::unique_ptr<TraceModel> trace =
      OrThrow(LoadTrace(OrThrow(TraceBytes::Open(path)), path));
  // Variables of the kernel's that formats name. The guests boot with nokaslr.
  // On a CPU without 52-bit addresses, arm64 moves the start of memory down by what is missing.
  const uint64_t memory_start = 0x40000000 - ((uint64_t{1} << 52) - (uint64_t{1} << 47));
  trace->kernel_variables = {
      {"vmemmap_base", 0xffffea0000000000}, {"memstart_addr", memory_start}, {"HZ", 250}};
  std::multiset<std::string> theirs =
      SplitRecords(OrThrow(ReadFile(GuestPath("judge/dump/trace"))));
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
    ASSERT_EQ(ours.size(), 1) << line;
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
  EXPECT_GE(fired.size(), 150);
  EXPECT_GE(matching * 100, fired.size() * 97);
}

}  // namespace
}  // namespace tracerd
