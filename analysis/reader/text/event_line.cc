#include "analysis/reader/text/event_line.h"

#include <vector>

#include "analysis/reader/text/lines.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
// The width that a task's name is padded to.
constexpr size_t kNameWidth = 16;
// An instance's name may come before a task's, and systrace puts a package's name in its place.
constexpr size_t kMostTaskText = 256;

// The bits of common_flags that a letter stands for.
uint8_t FlagsOf(char letter) {
  constexpr uint8_t kIrqsOff = 0x01, kLazy = 0x02, kNeedResched = 0x04, kHardIrq = 0x08;
  constexpr uint8_t kSoftIrq = 0x10, kPreempt = 0x20, kNmi = 0x40, kBottomHalvesOff = 0x80;
  constexpr std::pair<char, uint8_t> kLetters[] = {
      {'d', kIrqsOff},     {'b', kBottomHalvesOff}, {'D', kIrqsOff | kBottomHalvesOff},
      {'n', kNeedResched}, {'p', kPreempt},         {'N', kNeedResched | kPreempt},
      {'l', kLazy},        {'L', kLazy | kPreempt}, {'B', kLazy | kPreempt | kNeedResched},
      {'h', kHardIrq},     {'s', kSoftIrq},         {'H', kHardIrq | kSoftIrq},
      {'z', kNmi},         {'Z', kNmi | kHardIrq}};
  if (letter == '.') return 0;
  for (const auto& [known, bits] : kLetters) {
    if (known == letter) return bits;
  }
  return 0;
}

// "dNh2.": interrupts, rescheduling, context, the depth of preemption and that of migration.
bool ReadFlags(std::string_view column, EventLine* line) {
  constexpr size_t kFewest = 4, kUsual = 5, kMost = 7;
  if (column.size() < kFewest || column.size() > kMost) return false;
  // PREEMPT_RT's patches add a letter after the second, and a digit before the last.
  const size_t depth = column.size() > kUsual ? 4 : 3;
  line->flags = FlagsOf(column[0]) | FlagsOf(column[depth - 1]);
  // In the second place, `b` is for both kinds of rescheduling.
  line->flags |= column[1] == 'b' ? FlagsOf('n') | FlagsOf('l') : FlagsOf(column[1]);
  const auto digit = [&](size_t at) {
    return ParseNumber<uint8_t>(column.substr(at, 1), 16).value_or(0);
  };
  line->preempt_count =
      digit(depth) | (column.size() > kFewest ? digit(column.size() - 1) << 4 : 0);
  return true;
}

// "12.345678", "345678us+" or a counter's "12345678".
bool TakeTime(std::string_view* rest, EventLine* line) {
  const std::optional<uint64_t> whole = TakeNumber<uint64_t>(rest);
  if (!whole) return false;
  uint64_t unit = 1;
  uint64_t fraction = 0;
  if (TakePrefix(rest, ".")) {
    uint64_t place = unit = 1'000'000'000;
    for (const char digit : TakeWhile(rest, IsDigit)) fraction += (digit - '0') * (place /= 10);
  } else if (TakePrefix(rest, "us")) {
    unit = 1000;
    // A mark for how long it is until the next event.
    TakeWhile(rest, [](char c) { return std::string_view(" +!#*@$").find(c) != kNotFound; });
  } else {
    line->is_in_ticks = true;
  }
  line->ts = *whole * unit + fraction;
  return *whole < UINT64_MAX / unit;
}

// "(     42)", or dashes in place of the number.
bool TakeProcess(std::string_view* rest, EventLine* line) {
  if (!TakePrefix(rest, "(")) return true;
  TakeWhile(rest, [](char c) { return c == ' ' || c == '-'; });
  line->pid = TakeNumber<int32_t>(rest).value_or(0);
  return TakePrefix(rest, ")");
}

// `rest` starts after the dash that ends the task's name.
bool ReadColumns(std::string_view rest, EventLine* line) {
  const std::optional<int32_t> tid = TakeNumber<int32_t>(&rest);
  if (!tid || *tid < 0 || !rest.starts_with(' ')) return false;
  SkipSpaces(&rest);
  if (!TakeProcess(&rest, line)) return false;
  SkipSpaces(&rest);
  const bool has_brackets = TakePrefix(&rest, "[");
  const std::optional<uint32_t> cpu = TakeNumber<uint32_t>(&rest);
  if (!cpu || (has_brackets && !TakePrefix(&rest, "]"))) return false;
  if (has_brackets) SkipSpaces(&rest);
  const bool has_flags = !has_brackets || (!rest.empty() && !IsDigit(rest[0]));
  if (has_flags && !ReadFlags(TakeWord(&rest), line)) return false;
  SkipSpaces(&rest);
  if (!TakeTime(&rest, line) || !TakePrefix(&rest, ":")) return false;
  SkipSpaces(&rest);
  // trace-cmd's --ts-diff.
  if (rest.starts_with("(+")) TakeWord(&rest);
  SkipSpaces(&rest);
  line->tid = *tid;
  line->cpu = *cpu;
  line->body = rest;
  return true;
}

std::string_view TaskName(std::string_view text) {
  // trace-cmd puts "INSTANCE: " before the padded name.
  if (text.size() > kNameWidth && Trim(text.substr(0, text.size() - kNameWidth)).ends_with(':'))
    text.remove_prefix(text.size() - kNameWidth);
  SkipSpaces(&text);
  return text == "<...>" || text == "<idle>" ? std::string_view() : text;
}

std::optional<EventLine> ParseWithDashAt(std::string_view text, size_t dash) {
  EventLine line;
  if (dash >= text.size() || text[dash] != '-' || !ReadColumns(text.substr(dash + 1), &line))
    return std::nullopt;
  line.task = TaskName(text.substr(0, dash));
  return line;
}

std::optional<EventLine> ParseVerboseLine(std::string_view text) {
  enum Column {
    kTid,
    kCpu,
    kFlags,
    kPreemptCount,
    kIndex,
    kMicroseconds,
    kSinceStart,
    kToNext,
    kCount
  };
  constexpr std::string_view kEnd = "ms): ";
  const size_t end = text.substr(0, kMostTaskText).find(kEnd);
  if (end == kNotFound || end < kNameWidth) return std::nullopt;
  const std::vector<std::string_view> columns =
      Split(text.substr(kNameWidth, end - kNameWidth), " []");
  if (columns.size() != kCount) return std::nullopt;
  const auto tid = ParseNumber<int32_t>(columns[kTid]);
  const auto cpu = ParseNumber<uint32_t>(columns[kCpu]);
  const auto microseconds = ParseNumber<uint64_t>(columns[kMicroseconds], 16);
  if (!tid || !cpu || !microseconds || *microseconds > UINT64_MAX / 1000) return std::nullopt;
  return EventLine{.task = TaskName(text.substr(0, kNameWidth)),
                   .tid = *tid,
                   .cpu = *cpu,
                   .flags = ParseNumber<uint8_t>(columns[kFlags]).value_or(0),
                   .preempt_count = ParseNumber<uint8_t>(columns[kPreemptCount], 16).value_or(0),
                   .ts = *microseconds * 1000,
                   .body = text.substr(end + kEnd.size())};
}

}  // namespace

std::optional<EventLine> ParseEventLine(std::string_view text) {
  // A name can hold anything, so the usual place of its end is tried first.
  if (std::optional<EventLine> line = ParseWithDashAt(text, kNameWidth)) return line;
  if (std::optional<EventLine> line = ParseVerboseLine(text)) return line;
  const std::string_view start = text.substr(0, kMostTaskText);
  for (size_t dash = start.find('-'); dash != kNotFound; dash = start.find('-', dash + 1)) {
    if (std::optional<EventLine> line = ParseWithDashAt(text, dash)) return line;
  }
  return std::nullopt;
}

}  // namespace tracerd
