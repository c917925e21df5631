// Keeps tables that have spilled to files out of the process's resident memory.
//
// A page of such a table stays mapped once it has been touched, so one pass over a day's counters
// would leave them all in RSS. Unmapping a page loses nothing: it is in the file, and usually still
// in the page cache. But the next touch is a fault, which queries that jump about would feel, so
// this is done only on request.

#ifndef TRACERD_ANALYSIS_MODEL_SPILLED_PAGES_H_
#define TRACERD_ANALYSIS_MODEL_SPILLED_PAGES_H_

#include <cstddef>
#include <thread>

namespace tracerd {

// For a stretch that a file has just gained. Left to itself, the page cache would hold it in blocks
// of 2 MiB, each of which one touch maps whole. A few hundred scattered reads would then map a GiB
// before the trimmer looks again. So, while one lives, this writes the stretch in small pieces.
void PrepareSpilledPages(int fd, size_t start, size_t end);

// Region tells of each of its mappings of a file, and of its end before it unmaps it.
void AddSpilledMapping(char* data, size_t size);
void RemoveSpilledMapping(char* data);

// While it lives, a thread unmaps all spilled pages whenever mapped files take more than `limit`.
class SpilledPageTrimmer {
 public:
  explicit SpilledPageTrimmer(size_t limit);

 private:
  std::jthread thread_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_SPILLED_PAGES_H_
