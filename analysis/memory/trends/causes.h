#ifndef TRACERD_ANALYSIS_MEMORY_TRENDS_CAUSES_H_
#define TRACERD_ANALYSIS_MEMORY_TRENDS_CAUSES_H_

#include "analysis/memory/trends/growth.h"

namespace tracerd {

// Fills in its causes from its main owners and its items. In a window on some processes, it cuts
// the rise to their part.
void FindCauses(const TraceModel& trace, const Window& window, CategoryChange* change);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_TRENDS_CAUSES_H_
