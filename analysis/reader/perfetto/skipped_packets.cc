#include "analysis/reader/perfetto/skipped_packets.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <utility>

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;

constexpr uint32_t kTraceProvenance = 124;

// The reader itself takes these, or they only describe the file.
constexpr uint32_t kNotSkipped[] = {packet_field::kFtraceEvents,
                                    packet_field::kClockSnapshot,
                                    packet_field::kInternedData,
                                    packet_field::kTraceConfig,
                                    packet_field::kFtraceStats,
                                    packet_field::kTraceStats,
                                    packet_field::kSynchronizationMarker,
                                    packet_field::kSystemInfo,
                                    packet_field::kTrigger,
                                    packet_field::kServiceEvent,
                                    packet_field::kTraceUuid,
                                    packet_field::kCloneSnapshotTrigger,
                                    packet_field::kTracerd,
                                    packet_field::kTracePacketDefaults,
                                    kTraceProvenance};

constexpr std::pair<uint32_t, std::string_view> kCommonKinds[] = {
    {5, "Chrome's events"},
    {11, "track events, from Chrome or Perfetto's SDK"},
    {38, "battery counters"},
    {39, "Android's log"},
    {40, "power rails"},
    {43, "process descriptors"},
    {44, "thread descriptors"},
    {51, "Chrome's metadata"},
    {52, "GPU counters"},
    {53, "GPU render stages"},
    {54, "Chrome's CPU samples"},
    {56, "Java heap graphs"},
    {60, "track descriptors"},
    {67, "descriptions of CPUs"},
    {73, "Chrome's memory snapshots"},
    {76, "frame timelines"},
    {84, "statsd atoms"},
    {95, "Windows events"},
};

std::string Describe(uint32_t field) {
  for (const auto& [number, kind] : kCommonKinds) {
    if (number == field) return fmt::format("packets of {}", kind);
  }
  return fmt::format("packets with field {} of TracePacket", field);
}

}  // namespace

void SkippedPackets::Add(uint32_t field) {
  // A damaged file may name any number of fields. Those past this many are counted together.
  constexpr size_t kMostKinds = 200;
  if (std::ranges::find(kNotSkipped, field) != std::end(kNotSkipped)) return;
  const bool has_room = counts_.size() < kMostKinds || counts_.contains(field);
  ++counts_[has_room ? field : 0];
}

void SkippedPackets::WriteTo(Stats* stats) const {
  for (const auto& [field, count] : counts_)
    stats->Counter("skipped_packets", Stats::Severity::kInfo,
                   field == 0 ? "packets of yet other kinds" : Describe(field), field) = count;
}

}  // namespace tracerd
