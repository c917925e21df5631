// Any bytes as a trace, through the survey, the reader and the importers. trace_report covers what
// comes after.

#include "analysis/reader/trace_loader.h"
#include "analysis/recordings/part_survey.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const auto file = tracerd::TraceBytes::CopyOf({data, size});
  size_t covered = 0;
  for (const tracerd::PartSummary& part : tracerd::SurveyParts(file.get())) {
    if (part.offset != covered || part.size > size - covered) std::abort();
    covered += part.size;
  }
  if (covered != size) std::abort();
  (void)tracerd::LoadTrace(file, "input");
  return 0;
}
