// For the events that a source makes itself, and declares with FtraceSource::Declare.

#ifndef TRACERD_PROBES_FTRACE_MADE_FORMAT_H_
#define TRACERD_PROBES_FTRACE_MADE_FORMAT_H_

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace tracerd {

// The text of a format like the kernel's. A record's first eight bytes are its ID, two that are
// zero and its thread. `fields` has a line for each of the others, and begins with a line break.
inline std::string MadeFormat(std::string_view name, uint16_t id, std::string_view fields,
                              std::string_view print_format) {
  return fmt::format(R"(name: {}
ID: {}
format:
 field:unsigned short common_type; offset:0; size:2; signed:0;
 field:unsigned char common_flags; offset:2; size:1; signed:0;
 field:unsigned char common_preempt_count; offset:3; size:1; signed:0;
 field:int common_pid; offset:4; size:4; signed:1;
{}

print fmt: {}
)",
                     name, id, fields, print_format);
}

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_MADE_FORMAT_H_
