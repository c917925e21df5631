// How Android's low-memory killer, lmkd, tells of a kill: with a marker, beside the signal.
//
//   C|PID|kill_one_process|VICTIM                        Android 9 to 13
//   B|PID|lmk,VICTIM,REASON,ADJ,...                      from Android 12
//   N|PID|lowmemorykiller|lmk,VICTIM,REASON,ADJ,...      from 2025
//
// Some releases write the first two for the same kill.

#ifndef TRACERD_FORMATS_LMKD_MARKER_H_
#define TRACERD_FORMATS_LMKD_MARKER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tracerd {

struct LmkdMarker {
  int32_t victim = 0;
  // The first form has neither.
  std::optional<int32_t> reason;
  std::optional<int32_t> oom_score_adj;
};

// Empty for any other marker.
std::optional<LmkdMarker> ParseLmkdMarker(std::string_view text);

// What follows "because". Empty if lmkd gave no reason.
std::string DescribeLmkdReason(int32_t reason);

}  // namespace tracerd

#endif  // TRACERD_FORMATS_LMKD_MARKER_H_
