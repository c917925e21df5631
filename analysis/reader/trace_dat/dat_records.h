// The records of a trace.dat.
//
// For each CPU of each instance, the file has the pages of the kernel's ring as they came out of
// it. If the file is compressed, they are in chunks of a few pages, each packed by itself. Every
// ring is in the order of time, so an instance's are merged while they are read.

#ifndef TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_RECORDS_H_
#define TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_RECORDS_H_

#include <cstdint>
#include <functional>
#include <string_view>

#include "analysis/reader/trace_dat/dat_header.h"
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

struct DatDamage {
  // Each costs its own records, from the damage on.
  int64_t pages = 0;
  // Each ends its ring.
  int64_t chunks = 0;
};

// Visits the records of one instance after another, each in the order of time. It fails if the
// pages come to more than `max_size` bytes, with a message that follows the file's name.
Result<DatDamage> ReadDatRecords(const DatHeader& header, uint64_t max_size,
                                 const std::function<void(const DatRecord&)>& visit);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_RECORDS_H_
