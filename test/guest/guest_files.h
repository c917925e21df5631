// The files that boot.sh brought back from the guest that TRACERD_GUEST names.

#ifndef TRACERD_TEST_GUEST_GUEST_FILES_H_
#define TRACERD_TEST_GUEST_GUEST_FILES_H_

#include <cstdlib>
#include <string>
#include <utility>

#include "base/files.h"
#include "base/strings.h"
#include "test/or_throw.h"
#include "test/queryable_trace.h"

namespace tracerd {

inline std::string GuestPath(const std::string& path) {
  const char* const directory = std::getenv("TRACERD_GUEST");
  if (directory == nullptr)
    throw std::runtime_error("TRACERD_GUEST is not set: use test/guest/run.sh");
  return directory + ("/" + path);
}

inline std::string GuestText(const std::string& path) {
  return std::string(Trim(OrThrow(ReadFile(GuestPath(path)))));
}

inline QueryableTrace GuestTrace(const std::string& path) {
  return QueryableTrace::FromFile(GuestPath(path + ".pftrace"));
}

inline bool GuestIs(std::string_view part_of_uname) {
  return GuestText("finished").find(part_of_uname) != std::string::npos;
}

inline bool GuestIsAtLeast(int major, int minor) {
  const std::string uname = GuestText("finished");
  return std::pair(std::stoi(uname), std::stoi(uname.substr(uname.find('.') + 1))) >=
         std::pair(major, minor);
}

// Debian's 5.10 is built without them, and without synthetic events.
inline bool HasHistogramTriggers() { return GuestIsAtLeast(6, 1); }

// Then an instance also gets what is written to the top level's trace_marker.
inline bool CanCopyMarkers() { return GuestIsAtLeast(6, 16); }

// Whether a removed cgroup lives on for as long as a file's pages are charged to it.
inline bool KeepsRemovedCgroups() { return !GuestIsAtLeast(7, 3); }

// Debian's later kernels have no memory controller in version 1.
inline bool HasCgroupsOfVersion2() { return GuestIsAtLeast(6, 12); }

}  // namespace tracerd

#endif  // TRACERD_TEST_GUEST_GUEST_FILES_H_
