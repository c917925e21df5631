// A size's course as one line of text.

#ifndef TRACERD_ANALYSIS_TOP_CURVE_H_
#define TRACERD_ANALYSIS_TOP_CURVE_H_

#include <string>

#include "analysis/top/scene.h"

namespace tracerd::top {

// "LABEL ▁▂▅█ 10.0 MiB to 48.0 MiB", over the span that ends at the scene's moment. It is blank
// where nothing is known. Changes of less than `least_range` do not fill its height.
std::string DrawCurve(std::string_view label, const history::Points& points, const Scene& scene,
                      int64_t span, int64_t least_range, int width);

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_CURVE_H_
