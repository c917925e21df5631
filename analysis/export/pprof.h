#ifndef TRACERD_ANALYSIS_EXPORT_PPROF_H_
#define TRACERD_ANALYSIS_EXPORT_PPROF_H_

#include <string>

#include "analysis/export/profile.h"

namespace tracerd {

// pprof's profile.proto, compressed with gzip.
std::string FormatPprof(const TraceModel& trace, const Profile& profile);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PPROF_H_
