// The places in a trace's packets that hold a command line.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_COMMAND_LINES_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_COMMAND_LINES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "protos/message_view.h"
#include "protos/wire_writer.h"

namespace tracerd {

// The strings of a repeated field.
std::vector<std::string> ReadArguments(MessageView message, uint32_t field);

// Returns the packet's fields, with the credentials masked in each command line.
WireWriter MaskCommandLines(MessageView packet);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_COMMAND_LINES_H_
