#include "probes/procfs/system_info.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/status.h"
#include "base/strings.h"
#include "base/version.h"
#include "protos/field_numbers.h"

namespace tracerd {

std::string DescribeKernel() {
  utsname system{};
  uname(&system);
  return fmt::format("{}\n{}\n{}\n{}\n", system.sysname, system.release, system.version,
                     system.machine);
}

WireWriter EncodeSystemInfo(std::string_view kernel_description) {
  constexpr uint32_t kLineFields[] = {fields::Utsname::kSysname, fields::Utsname::kRelease,
                                      fields::Utsname::kVersion, fields::Utsname::kMachine};
  const std::vector<std::string_view> lines = Split(kernel_description, "\r\n");
  WireWriter out;
  out.Bytes(fields::SystemInfo::kTracingServiceVersion, fmt::format("tracerd {}", kVersion));
  if (lines.size() != std::size(kLineFields)) return out;
  out.Message(fields::SystemInfo::kUtsname, [&] {
    for (size_t i = 0; i < lines.size(); ++i) out.Bytes(kLineFields[i], lines[i]);
  });
  return out;
}

WireWriter SystemInfoPacket() {
  namespace field = fields::SystemInfo;
  WireWriter info = EncodeSystemInfo(DescribeKernel());
  info.Integer(field::kHz, sysconf(_SC_CLK_TCK));
  info.Integer(field::kPageSize, getpagesize());
  info.Integer(field::kNumCpus, sysconf(_SC_NPROCESSORS_CONF));
  info.Integer(field::kSystemRamBytes, uint64_t{1} * sysconf(_SC_PHYS_PAGES) * getpagesize());
  WireWriter packet;
  packet.Bytes(fields::TracePacket::kSystemInfo, info.bytes());
  return packet;
}

WireWriter HostPacket(const Procfs& proc) {
  utsname system{};
  uname(&system);
  WireWriter out;
  out.Message(fields::TracePacket::kTracerd, [&] {
    out.Message(fields::TracerdPacket::kHost, [&] {
      out.Bytes(fields::Host::kName, system.nodename);
      out.Bytes(fields::Host::kBootId, proc.BootId());
      out.Bytes(fields::Host::kMemoryNodes, Trim(proc.Read("/sys/devices/system/node/has_memory")));
    });
  });
  return out;
}

WireWriter ClockSnapshotPacket() {
  namespace clock = fields::ClockSnapshot::Clock;
  namespace id = clock::BuiltinClocks;
  const std::pair<uint32_t, uint64_t> readings[] = {
      {id::kBoottime, BootNanos()},
      {id::kMonotonicRaw, ClockNanos(CLOCK_MONOTONIC_RAW)},
      {id::kMonotonic, ClockNanos(CLOCK_MONOTONIC)},
      {id::kMonotonicCoarse, ClockNanos(CLOCK_MONOTONIC_COARSE)},
      {id::kRealtime, ClockNanos(CLOCK_REALTIME)}};
  WireWriter out;
  out.Message(fields::TracePacket::kClockSnapshot, [&] {
    for (const auto& reading : readings) {
      out.Message(fields::ClockSnapshot::kClocks, [&] {
        out.Integer(clock::kClockId, reading.first);
        out.Integer(clock::kTimestamp, reading.second);
      });
    }
    out.Integer(fields::ClockSnapshot::kPrimaryTraceClock, id::kBoottime);
  });
  return out;
}

}  // namespace tracerd
