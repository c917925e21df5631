// Questions about one kernel record. Pure.

#ifndef TRACERD_PROBES_FTRACE_RECORD_CONDITIONS_H_
#define TRACERD_PROBES_FTRACE_RECORD_CONDITIONS_H_

#include <functional>
#include <span>
#include <string_view>

#include "config/settings.h"
#include "formats/event_format.h"

namespace tracerd {

using RecordTest = std::function<bool(std::string_view record)>;

// Fails if the condition names a field that the event lacks, or compares it to the wrong kind.
Result<RecordTest> CompileCondition(const EventCondition& condition, const EventFormat& format);

bool IsMarkerAllowed(std::span<const MarkerRule> rules, std::string_view text);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_RECORD_CONDITIONS_H_
