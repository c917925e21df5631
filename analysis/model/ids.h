#ifndef TRACERD_ANALYSIS_MODEL_IDS_H_
#define TRACERD_ANALYSIS_MODEL_IDS_H_

#include <cstdint>

namespace tracerd {

// An ID that refers to nothing.
inline constexpr uint32_t kNone = UINT32_MAX;

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_IDS_H_
