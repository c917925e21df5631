// Any bytes as a text trace, or as a page of systrace's, through the reader and the printer.

#include <string>

#include "analysis/model/event_text.h"
#include "analysis/reader/trace_loader.h"

namespace tracerd {
namespace {

void LoadAndPrint(std::string_view bytes) {
  const Result<std::unique_ptr<TraceModel>> trace = LoadTrace(TraceBytes::CopyOf(bytes), "input");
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
