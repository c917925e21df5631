// Packets that describe the machine.

#ifndef TRACERD_PROBES_PROCFS_SYSTEM_INFO_H_
#define TRACERD_PROBES_PROCFS_SYSTEM_INFO_H_

#include <string>

#include "protos/wire_writer.h"

namespace tracerd {

// The kernel's name, release, version and machine, a line each: a dump's `uname` file.
std::string DescribeKernel();

// These return the fields of a packet. Only a live system adds its page size, CPUs and memory.
WireWriter SystemInfoPacket(std::string_view kernel_description, bool is_live);
WireWriter ClockSnapshotPacket();

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_SYSTEM_INFO_H_
