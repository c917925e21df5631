// What tracerd tells a person, or a script, about recordings.

#ifndef TRACERD_DAEMON_CLI_SUMMARY_H_
#define TRACERD_DAEMON_CLI_SUMMARY_H_

#include <string>
#include <vector>

#include "protos/control.pb.h"

namespace tracerd {

// Prints "tracerd: MESSAGE" on standard error.
void Say(std::string_view message);
// For a process that has left its terminal: from now on, Say writes to the system's log.
void SayToSystemLog();

// "12.5 s, 1,204 events, 3.1 MiB, none lost".
std::string DescribeProgress(const control::RecordingState& state);

// One line for each cause.
std::vector<std::string> DescribeLosses(const control::RecordingState& state);

// The events that could not be enabled, and the probes' notes.
std::vector<std::string> DescribeSetup(const control::Setup& setup);

std::string StatusAsText(const control::Reply::Status& status);
std::string StatusAsJson(const control::Reply::Status& status);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_SUMMARY_H_
