// Sharing the top level of Android's tracefs with Perfetto and atrace.
//
// Reading a ring takes its events away, so it can have only one reader. Those two take the top
// level whenever they start, without asking who has it. But both set the size of the rings before
// they switch tracing on, and shrink them to the least when they end. So tracerd gives the rings a
// size that nobody else would choose, and looks at it before each read. While it is another,
// tracerd reads nothing and changes nothing there.

#ifndef TRACERD_PROBES_FTRACE_TRACEFS_OTHER_TRACERS_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_OTHER_TRACERS_H_

#include <optional>
#include <string>

#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

// Added to the size of the top level's rings, which others make a round number. It is more than a
// page of any kernel's rings.
inline constexpr uint64_t kMarkOfOwnRingsKb = 68;

// Whether --tracefs names an instance, where SELinux keeps Android's init service.
bool IsAnInstance(const Tracefs& tracefs);

// Whether it is the top level of an Android device, which others may take at any moment.
inline bool IsContested(const Tracefs& tracefs, const std::string& directory) {
  return directory.empty() && tracefs.is_android() && !IsAnInstance(tracefs);
}

bool HasUnreadEvents(const Tracefs& tracefs, const std::string& directory);

// What shows that another tracer is at work, if anything does. `directory` is an instance's, or
// empty for the top level.
std::optional<std::string> FindOtherUse(const Tracefs& tracefs, const std::string& directory);

// Whether the top level's rings are as small as they can be, as nobody has them while recording.
bool AreRingsShrunk(const Tracefs& tracefs);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_OTHER_TRACERS_H_
