// Packets that describe the machine.

#ifndef TRACERD_PROBES_PROCFS_SYSTEM_INFO_H_
#define TRACERD_PROBES_PROCFS_SYSTEM_INFO_H_

#include <string>

#include "probes/procfs/procfs.h"
#include "protos/wire_writer.h"

namespace tracerd {

// The kernel's name, release, version and machine, a line each: a dump's `uname` file.
std::string DescribeKernel();

// The fields of a SystemInfo: the recorder, and the kernel so described.
WireWriter EncodeSystemInfo(std::string_view kernel_description);

// These return the fields of a packet, about the running machine.
WireWriter SystemInfoPacket();
WireWriter HostPacket(const Procfs& proc);
WireWriter ClockSnapshotPacket();

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_SYSTEM_INFO_H_
