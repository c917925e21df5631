// RSS in steps, from a BPF program. It reaches the trace as the event kmem/rss_stat.

#ifndef TRACERD_PROBES_BPF_RSS_STEPS_H_
#define TRACERD_PROBES_BPF_RSS_STEPS_H_

#include <memory>

#include "probes/data_source.h"

namespace tracerd {

// It comes before the kernel events, whose set-up depends on whether the program runs.
std::unique_ptr<DataSource> MakeRssProgramLoader(SourceContext* context);
// It comes after them, and adds the program's events to theirs.
std::unique_ptr<DataSource> MakeRssSteps(SourceContext* context);

}  // namespace tracerd

#endif  // TRACERD_PROBES_BPF_RSS_STEPS_H_
