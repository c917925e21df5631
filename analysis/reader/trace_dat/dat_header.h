// All of a trace.dat but its records: the copies of tracefs's files, and where the records are.
// trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5) give the layout.

#ifndef TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_HEADER_H_
#define TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_HEADER_H_

#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/reader/trace_bytes.h"
#include "base/status.h"
#include "formats/event_format.h"

namespace tracerd {

// What trace-cmd's --tsc2nsec, --date and --ts-offset leave for the reader to do to each time.
struct DatClock {
  uint64_t ToNanoseconds(uint64_t ts) const {
    // In halves, since the whole product may not fit in 64 bits.
    const uint64_t high = (ts >> 32) * multiplier;
    const uint64_t low = (ts & UINT32_MAX) * multiplier;
    return (high << (kMaxShift - shift)) + (low >> shift) + offset;
  }

  static constexpr uint32_t kMaxShift = 32;
  uint32_t multiplier = 1;
  uint32_t shift = 0;
  // A negative one wraps around.
  uint64_t offset = 0;
};

// Its views last as long as the file's bytes.
struct DatHeader {
  struct Format {
    std::string_view group;
    std::string_view text;
  };

  struct Ring {
    uint32_t cpu = 0;
    // Its pages. If they are compressed, the file from the start of their chunks on.
    std::string_view data;
  };
  struct Instance {
    // Not zero.
    uint32_t page_size = 0;
    bool is_compressed = false;
    std::vector<Ring> rings;
  };

  std::string_view version;
  PageLayout page_layout;
  DatClock clock;
  // By event ID.
  std::unordered_map<uint32_t, Format> formats;
  std::string_view kallsyms;
  std::string_view printk_formats;
  std::string_view saved_cmdlines;
  // "Linux HOST RELEASE MACHINE". Old files lack it.
  std::string_view uname;
  // By CPU, for all instances together.
  std::map<uint32_t, uint64_t> overruns;
  std::vector<Instance> instances;
  // How many rings the file's end has cut short, or taken whole.
  int64_t cut_rings = 0;
};

// The message follows the file's name.
Result<DatHeader> ReadDatHeader(TraceBytes* file);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_HEADER_H_
