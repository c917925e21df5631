#include "analysis/print/line_prefix.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>

#include "analysis/print/escape.h"

namespace tracerd {
namespace {

enum Flag : uint8_t {
  kIrqsOff = 0x01,
  // Before 6.13, this bit meant that the architecture can't tell whether interrupts are on.
  kLazyResched = 0x02,
  kNeedResched = 0x04,
  kHardIrq = 0x08,
  kSoftIrq = 0x10,
  kPreemptResched = 0x20,
  kNmi = 0x40,
  kBottomHalvesOff = 0x80,
};

char* PutNumber(char* out, uint64_t value, int width, char fill) {
  int digits = 1;
  for (uint64_t rest = value; rest >= 10; rest /= 10) ++digits;
  out = std::fill_n(out, std::max(0, width - digits), fill);
  return std::to_chars(out, out + digits, value).ptr;
}

char* PutFlags(char* out, const EventValues& event, KernelRelease release) {
  const auto bit = [&](Flag flag, int place) { return (event.flags & flag) != 0 ? 1 << place : 0; };
  const bool has_lazy = !release.IsBefore({6, 13});
  const char irqs = ".dbD"[bit(kIrqsOff, 0) | bit(kBottomHalvesOff, 1)];
  *out++ = irqs == '.' && !has_lazy && bit(kLazyResched, 0) != 0 ? 'X' : irqs;
  *out++ = ".npNlbLB"[bit(kNeedResched, 0) | bit(kPreemptResched, 1) |
                      (has_lazy ? bit(kLazyResched, 2) : 0)];
  *out++ = ".hsHzZzZ"[bit(kHardIrq, 0) | bit(kSoftIrq, 1) | bit(kNmi, 2)];
  constexpr std::string_view kDepths = ".123456789abcdef";
  *out++ = kDepths[event.preempt_count & 0xf];
  if (!release.IsBefore({5, 15})) *out++ = kDepths[event.preempt_count >> 4];
  return out;
}

}  // namespace

void AppendLinePrefix(const LineContext& context, const EventValues& event, KernelRelease release,
                      std::string* out) {
  constexpr size_t kNameWidth = 16;
  const std::string_view name = event.pid == 0              ? "<idle>"
                                : context.task_name.empty() ? "<...>"
                                                            : context.task_name;
  out->append(kNameWidth - std::min(kNameWidth, name.size()), ' ');
  AppendEscaped(name, out);

  std::array<char, 80> text{};
  char* next = text.data();
  *next++ = '-';
  char* const pid_end = next + (release.IsBefore({5, 9}) ? 5 : 7);
  for (next = PutNumber(next, static_cast<uint32_t>(event.pid), 0, ' '); next < pid_end;)
    *next++ = ' ';
  next = PutNumber(std::copy_n(" [", 2, next), context.cpu, 3, '0');
  next = PutFlags(std::copy_n("] ", 2, next), event, release);
  *next++ = ' ';
  const uint64_t microseconds = (context.timestamp_ns + 500) / 1000;
  next = PutNumber(next, microseconds / 1'000'000, 5, ' ');
  *next++ = '.';
  next = std::copy_n(": ", 2, PutNumber(next, microseconds % 1'000'000, 6, '0'));
  out->append(text.data(), next - text.data());
}

}  // namespace tracerd
