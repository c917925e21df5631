#ifndef TRACERD_ANALYSIS_SQL_CONTAINER_FILE_NAMES_H_
#define TRACERD_ANALYSIS_SQL_CONTAINER_FILE_NAMES_H_

#include <string>

#include "analysis/memory/owners/owner.h"
#include "analysis/model/trace_model.h"

namespace tracerd {

// A container's file or directory is written as for `docker cp`: "shop/web/app:/cache/a". Anything
// else keeps its name, and so does what might be any of several containers'.
std::string NameAsItsContainerDoes(const TraceModel& trace, const MemoryOwner& thing);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_CONTAINER_FILE_NAMES_H_
