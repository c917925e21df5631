// The copies of tracefs's files at the head of a trace.dat.
//
// libtracecmd reads them too, but keeps only what it has parsed from them. Our plans and our
// printer start from the text, so it is found here. trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5)
// give the layout.

#ifndef TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_HEADER_H_
#define TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_HEADER_H_

#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

// Its views last as long as the file's bytes.
struct DatHeader {
  struct Format {
    std::string_view group;
    std::string_view text;
  };

  std::string_view version;
  // sizeof(long) in the kernel.
  uint32_t long_size = 8;
  // By event ID.
  std::unordered_map<uint32_t, Format> formats;
  std::string_view kallsyms;
  std::string_view printk_formats;
  std::string_view saved_cmdlines;
  // "Linux HOST RELEASE MACHINE". Old files lack it.
  std::string_view uname;
  // By CPU, for all instances together.
  std::map<uint32_t, uint64_t> overruns;
  // For a file that is cut off: the size of the whole pages that are left of a CPU's data, by the
  // place in the file that claims more.
  std::map<uint64_t, uint64_t> true_sizes;
  // For each CPU of each instance, the file from the start of its compressed data on.
  std::vector<std::string_view> compressed_data;
};

// The message follows the file's name.
Result<DatHeader> ReadDatHeader(TraceBytes* file);

// For one of `compressed_data`. At a chunk that does not unpack, libtracecmd ends the CPU's events
// without a word.
bool AreChunksSound(std::string_view data);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_DAT_DAT_HEADER_H_
