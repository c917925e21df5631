#include "formats/lmkd_marker.h"

#include <fmt/format.h>

#include <vector>

#include "base/strings.h"

namespace tracerd {
namespace {

bool Take(std::string_view prefix, std::string_view* text) {
  if (!text->starts_with(prefix)) return false;
  text->remove_prefix(prefix.size());
  return true;
}

}  // namespace

std::optional<LmkdMarker> ParseLmkdMarker(std::string_view text) {
  const size_t after_pid = text.find('|', 2);
  if (after_pid == std::string_view::npos || text[1] != '|') return std::nullopt;
  const char type = text[0];
  text.remove_prefix(after_pid + 1);
  const bool is_kill = (type == 'C' && Take("kill_one_process|", &text)) ||
                       (type == 'B' && Take("lmk,", &text)) ||
                       (type == 'N' && Take("lowmemorykiller|lmk,", &text));
  if (!is_kill) return std::nullopt;

  enum Part { kVictim, kReason, kScore };
  const std::vector<std::string_view> parts = Split(text, std::string_view(",\r\n\0", 4));
  const auto number = [&](size_t part) {
    return part < parts.size() ? ParseNumber<int32_t>(parts[part]) : std::nullopt;
  };
  // The counter goes back to zero after each kill.
  const int32_t victim = number(kVictim).value_or(0);
  if (victim <= 0 || (type != 'C' && !number(kScore))) return std::nullopt;
  return LmkdMarker{victim, number(kReason), number(kScore)};
}

std::string DescribeLmkdReason(int32_t reason) {
  // In the order of lmkd's `enum kill_reasons`.
  constexpr std::string_view kReasons[] = {
      "memory stayed low after the kill before",
      "the device was stalling on memory",
      "swap was low and the page cache was thrashing",
      "free memory and swap were low",
      "free memory was low and the page cache was thrashing",
      "processes were reclaiming and the page cache was thrashing",
      "free memory was low and much had been swapped out",
      "little page cache was left after thrashing",
      "free memory was low",
      "direct reclaim was stuck",
  };
  constexpr int32_t kFirstOfVendors = 1000;
  if (reason < 0) return "";
  if (reason < std::ssize(kReasons)) return std::string(kReasons[reason]);
  return fmt::format("of {} reason {}", reason >= kFirstOfVendors ? "the vendor's" : "lmkd's",
                     reason);
}

}  // namespace tracerd
