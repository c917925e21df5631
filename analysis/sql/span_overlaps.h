// Where two lists of time spans overlap: the arithmetic of SPAN_JOIN.

#ifndef TRACERD_ANALYSIS_SQL_SPAN_OVERLAPS_H_
#define TRACERD_ANALYSIS_SQL_SPAN_OVERLAPS_H_

#include <cstdint>
#include <vector>

#include "analysis/model/region.h"

namespace tracerd {

// It holds its start and not its end. One that is unfinished, or takes no time, holds only its
// start.
struct Span {
  int64_t partition = 0;
  int64_t ts = 0;
  int64_t dur = 0;
  // Its place in its table.
  uint32_t row = 0;
};

struct SpanList {
  // In any order. They may overlap each other.
  std::vector<Span> spans;
  // If not, its spans count in each of the other list's partitions.
  bool is_partitioned = false;
  // Whether the stretches that meet nothing in the other list are wanted too.
  bool keeps_unmatched = false;
};

struct Overlap {
  int64_t partition;
  int64_t ts;
  int64_t dur;
  // kNone for the list that has no span there.
  uint32_t rows[2];
};

// Appends them in the order of partition, then of time.
void FindOverlaps(SpanList left, SpanList right, Rows<Overlap>* out);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_SPAN_OVERLAPS_H_
