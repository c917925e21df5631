// The top of the screen: the moment, the ledger, its course, and the nearest trouble.

#ifndef TRACERD_ANALYSIS_TOP_OVERVIEW_H_
#define TRACERD_ANALYSIS_TOP_OVERVIEW_H_

#include "analysis/top/scene.h"
#include "analysis/top/screen.h"

namespace tracerd::top {

// `state` says whether time is passing.
Screen DrawOverview(const Scene& scene, int64_t span, std::string_view state, int width);

// The kill or the leak that is nearest to the scene's moment, within `span` on either side.
Screen DrawNearestIncident(const Scene& scene, int64_t span, int width, size_t most_lines);

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_OVERVIEW_H_
