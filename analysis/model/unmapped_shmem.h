// Shared memory that is in no process's RSS: what is written to a memfd or to a file on tmpfs, and
// not mapped. A program can move its whole heap there, and seem to have shrunk.
//
// No event tells whose it is. It is the rise of the machine's `Shmem` since the trace began, less
// the shared memory that processes have mapped since then. Where pages were sampled, it is no more
// than the processes in question have written.

#ifndef TRACERD_ANALYSIS_MODEL_UNMAPPED_SHMEM_H_
#define TRACERD_ANALYSIS_MODEL_UNMAPPED_SHMEM_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/model/trace_model.h"

namespace tracerd {

struct UnmappedShmem {
  int64_t ts;
  int64_t size;
};

// One for each poll of meminfo, whatever the focus. A size within the noise is zero. `counted` is
// by upid.
std::vector<UnmappedShmem> ListUnmappedShmem(const TraceModel& trace,
                                             const std::vector<bool>& counted);

// That of meminfo's line.
std::optional<uint32_t> FindShmemTrack(const TraceModel& trace);

// Whether the trace has the polls that it takes.
bool CanSeeUnmappedShmem(const TraceModel& trace);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_UNMAPPED_SHMEM_H_
