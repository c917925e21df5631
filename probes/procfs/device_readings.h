// Readings of the machine's devices and queues, as the fields of a SysStats. Each is empty if the
// machine has no such thing. They may block, since a sensor can be at the end of a slow bus.

#ifndef TRACERD_PROBES_PROCFS_DEVICE_READINGS_H_
#define TRACERD_PROBES_PROCFS_DEVICE_READINGS_H_

#include "probes/procfs/procfs.h"
#include "protos/wire_writer.h"

namespace tracerd {

WireWriter ReadPressure(const Procfs& proc);
WireWriter ReadTemperatures(const Procfs& proc);
WireWriter ReadCpuFrequencies(const Procfs& proc);
WireWriter ReadIdleTimes(const Procfs& proc);
WireWriter ReadDeviceFrequencies(const Procfs& proc);
WireWriter ReadGpuFrequency(const Procfs& proc);
WireWriter ReadFreeBlocks(const Procfs& proc);
WireWriter ReadDiskTotals(const Procfs& proc);

}  // namespace tracerd

#endif  // TRACERD_PROBES_PROCFS_DEVICE_READINGS_H_
