// Any text as an event's format, and as header_page.

#include "formats/encode/event_plan.h"
#include "formats/event_format.h"

namespace tracerd {
namespace {

void Fuzz(std::string_view text) {
  (void)ParsePageLayout(text);
  const uint32_t long_size = text.size() % 2 == 0 ? 8 : 4;
  const Result<EventFormat> format = ParseEventFormat(text, long_size);
  if (format.ok())
    DescribeSchema(PlanEvent({"kmem", format->name}, *format, true), text, long_size);
}

}  // namespace
}  // namespace tracerd

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  tracerd::Fuzz({data, size});
  return 0;
}
