// The record types of the `ftrace` group, and where each comes from.
//
// Unlike events, they have no switch. Programs write markers and the kernel's code calls
// trace_printk, both to the top level unless an instance asks for them. The others are written by
// a tracer or under an option, so naming one does not make it arrive.

#ifndef TRACERD_PROBES_FTRACE_TRACEFS_FTRACE_GROUP_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_FTRACE_GROUP_H_

#include <string>

#include "config/settings.h"
#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

// Since Linux 6.12. One instance at a time has it, or else the top level.
inline constexpr const char* kPrintkDestination = "options/trace_printk_dest";

// What is written to trace_marker and trace_marker_raw.
bool IsMarker(const EventName& event);
// What trace_printk writes, with and without arguments.
bool IsTracePrintk(const EventName& event);

// Fails, with the reason, if no such record can arrive in the instance at `directory`.
Status CheckRecordCanArrive(const Tracefs& tracefs, const std::string& directory,
                            const KernelSettings& settings, const EventName& event);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_FTRACE_GROUP_H_
