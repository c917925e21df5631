#include "analysis/reader/text/text_field.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>

#include "analysis/reader/text/lines.h"

namespace tracerd {
namespace {

// One for each bit, from the lowest.
constexpr std::string_view kStateLetters = "SDTtXZxKWPN";
constexpr uint64_t kPreempted = uint64_t{1} << kStateLetters.size();

constexpr uint64_t BitOf(char letter) { return uint64_t{1} << kStateLetters.find(letter); }
constexpr uint64_t kIdleWorker = BitOf('D') | BitOf('N');

// Alone, these bits mean the same in every kernel that uses them so.
uint64_t FromKernelsBits(uint64_t state) {
  if (state == 0x80) return kIdleWorker;
  const bool is_preempted = state == 0x100 || state == 0x400 || state == 0x1000;
  return is_preempted ? kPreempted : state;
}

std::optional<uint64_t> TakeDecimal(std::string_view* text) {
  if (text->starts_with('-')) return TakeNumber<int64_t>(text);
  return TakeNumber<uint64_t>(text);
}

}  // namespace

std::optional<uint64_t> TakeInteger(std::string_view* text) {
  if (!text->starts_with("0x")) return TakeDecimal(text);
  const std::optional<uint64_t> bits = TakeHex(text);
  // The option `fields` prints "0xffffffff (-1)", and only the second half has the sign.
  std::string_view rest = *text;
  const std::optional<uint64_t> number =
      TakePrefix(&rest, " (") ? TakeDecimal(&rest) : std::nullopt;
  if (!number || !TakePrefix(&rest, ")")) return bits;
  *text = rest;
  return number;
}

std::optional<uint64_t> TakeHex(std::string_view* text) {
  TakePrefix(text, "0x");
  return TakeNumber<uint64_t>(text, 16);
}

std::optional<uint64_t> TakeDevice(std::string_view* text) {
  const std::optional<uint32_t> major = TakeNumber<uint32_t>(text);
  if (!major || !(TakePrefix(text, ",") || TakePrefix(text, ":"))) return std::nullopt;
  const std::optional<uint32_t> minor = TakeNumber<uint32_t>(text);
  return minor ? std::optional(makedev(*major, *minor)) : std::nullopt;
}

std::optional<uint64_t> TakeTaskState(std::string_view* text) {
  if (const std::optional<uint64_t> bits = TakeInteger(text)) return FromKernelsBits(*bits);
  const std::string_view letters = TakeWord(text);
  if (letters.empty()) return std::nullopt;
  // trace-cmd has an old kernel's letters, in which today's bit for an idle worker is `W`.
  if (letters == "I" || letters == "W") return kIdleWorker;
  uint64_t state = letters.ends_with('+') ? kPreempted : 0;
  for (const char letter : letters) {
    if (kStateLetters.find(letter) != std::string_view::npos) state |= BitOf(letter);
  }
  return state;
}

std::string SwitchPrintFormat() {
  std::string table = fmt::format(R"({{{}, "I"}})", kIdleWorker);
  for (const char letter : kStateLetters)
    table += fmt::format(R"(, {{{}, "{}"}})", BitOf(letter), letter);
  return fmt::format(
      R"("prev_comm=%s prev_pid=%d prev_prio=%d prev_state=%s%s ==> next_comm=%s next_pid=%d next_prio=%d", )"
      R"(__get_str(prev_comm), REC->prev_pid, REC->prev_prio, )"
      R"(REC->prev_state & {0} ? __print_flags(REC->prev_state & {0}, "|", {1}) : "R", )"
      R"(REC->prev_state & {2} ? "+" : "", __get_str(next_comm), REC->next_pid, REC->next_prio)",
      kPreempted - 1, table, kPreempted);
}

TextField SymbolField(std::string_view name, std::string_view text) {
  if (!text.empty() && IsDigit(text[0]))
    return {name, TextField::kInteger, TakeHex(&text).value_or(0)};
  return {name, TextField::kSymbol, 0, text.substr(0, text.find_first_of("+/ "))};
}

}  // namespace tracerd
