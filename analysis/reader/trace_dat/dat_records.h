// The records of a trace.dat, from libtracecmd.
//
// The library trusts its input, keeps its parser's state in globals, and prints its complaints. So
// it runs in a child process, which sends the records through a pipe. A damaged file can then crash
// only the child, several files can be read at once, and the two processes share the work.

#ifndef TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_RECORDS_H_
#define TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_RECORDS_H_

#include <cstdint>
#include <functional>
#include <string_view>

#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

struct DatRecord {
  uint64_t ts = 0;
  uint32_t cpu = 0;
  // Just before this record. Negative if their number is not known.
  int64_t lost_events = 0;
  // At least 8 readable bytes lie before these. They last only for the call.
  std::string_view bytes;
};

// Visits the records of one instance after another, each in the order of time. It may fail after it
// has visited some. The message says what went wrong, and does not name the file.
Status ReadDatRecords(const TraceBytes& file, const std::function<void(const DatRecord&)>& visit);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_RECORDS_H_
