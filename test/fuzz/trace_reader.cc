// Any bytes as a trace, through the reader and the importers. trace_report covers what comes after.

#include "analysis/reader/trace_loader.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  (void)tracerd::LoadTrace(tracerd::TraceBytes::CopyOf({data, size}), "input");
  return 0;
}
