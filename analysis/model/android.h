#ifndef TRACERD_ANALYSIS_MODEL_ANDROID_H_
#define TRACERD_ANALYSIS_MODEL_ANDROID_H_

#include <cstdint>
#include <string_view>

#include "analysis/model/trace_model.h"

namespace tracerd {

// The row of `metadata` that a trace from an Android device has.
inline constexpr std::string_view kIsAndroid = "is_android";

inline bool IsFromAndroid(const TraceModel& trace) {
  return trace.FindMetadataNumber(kIsAndroid).has_value();
}

// What Android means by that oom_score_adj: "foreground", "cached" and so on.
std::string_view ImportanceOf(int64_t oom_score_adj);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_ANDROID_H_
