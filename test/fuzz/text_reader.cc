// Any bytes as a text trace, or as a page of systrace's, through the reader and the printer.

#include <cstdlib>
#include <string>

#include "analysis/model/event_text.h"
#include "analysis/reader/joined_files.h"
#include "analysis/reader/trace_loader.h"

namespace tracerd {
namespace {

void LoadAndPrint(std::string_view bytes) {
  const std::shared_ptr<TraceBytes> file = TraceBytes::CopyOf(bytes);
  for (const size_t join : FindJoins(file.get())) {
    if (join == 0 || join >= bytes.size()) std::abort();
  }
  const Result<std::unique_ptr<TraceModel>> trace = LoadTrace(file, "input");
  if (!trace.ok()) return;
  EventText text(trace->get());
  std::string lines;
  for (uint32_t event = 0; event < (*trace)->events.size(); ++event) text.AppendLine(event, &lines);
}

}  // namespace
}  // namespace tracerd

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view input(data, size);
  const std::string header = "# tracer: nop\n";
  const bool is_page = input.starts_with('<');
  tracerd::LoadAndPrint(is_page ? std::string(input) : header + std::string(input));
  return 0;
}
