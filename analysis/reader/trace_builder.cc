#include "analysis/reader/trace_builder.h"

#include <algorithm>
#include <cstring>

#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;
namespace bundle_field = fields::FtraceEventBundle;

constexpr size_t kBundleSize = 32 << 10;

void Frame(const WireWriter& packet, WireWriter* out) {
  out->Message(fields::Trace::kPacket, [&] {
    out->Append(packet.bytes());
    out->Integer(packet_field::kTrustedPacketSequenceId, kFirstProbesSequence);
  });
}

}  // namespace

TraceBuilder::TraceBuilder(std::string_view recorder) {
  WireWriter packet;
  packet.Message(packet_field::kTracerd, [&] {
    packet.Integer(fields::TracerdPacket::kFormatVersion, kTraceFormatVersion);
  });
  packet.Integer(packet_field::kSequenceFlags,
                 packet_field::SequenceFlags::kSeqIncrementalStateCleared);
  AddToHead(packet);
  packet.Clear();
  packet.Message(packet_field::kSystemInfo,
                 [&] { packet.Bytes(fields::SystemInfo::kTracingServiceVersion, recorder); });
  AddToHead(packet);
}

void TraceBuilder::AddEvent(uint32_t cpu, uint64_t ts, std::string_view event) {
  if (cpu >= bundles_.size()) bundles_.resize(cpu + 1);
  // Of two events at one time, the loader takes first the one whose bundle is first in the file.
  if (has_events() && ts == last_ts_ && cpu != last_cpu_) EndBundle(last_cpu_);
  first_ts_ = std::min(ts, first_ts_.value_or(ts));
  last_ts_ = ts;
  last_cpu_ = cpu;
  if (bundles_[cpu].bytes().size() >= kBundleSize) EndBundle(cpu);
  bundles_[cpu].Append(event);
}

void TraceBuilder::MarkLoss(uint32_t cpu) {
  if (cpu >= bundles_.size()) bundles_.resize(cpu + 1);
  EndBundle(cpu);
  bundles_[cpu].Integer(bundle_field::kLostEvents, true);
}

void TraceBuilder::AddLoss(uint32_t cpu, std::optional<uint64_t> count) {
  MarkLoss(cpu);
  losses_[cpu].Add(count ? LossCount{.events = *count} : LossCount{.gaps = 1});
}

void TraceBuilder::SetOverruns(uint32_t cpu, uint64_t count) {
  if (count > losses_[cpu].events) losses_[cpu] = {.events = count};
}

void TraceBuilder::NameThread(uint64_t ts, int32_t tid, std::string_view name, int32_t pid) {
  namespace out = fields::ProcessTree::Thread;
  if (tid == 0) return;
  Thread& thread = threads_[tid];
  const bool has_news = (!name.empty() && name != thread.name) || (pid != 0 && pid != thread.pid);
  if (!has_news) return;
  if (!name.empty()) thread.name = name;
  if (pid != 0) thread.pid = pid;
  WireWriter packet;
  packet.Integer(packet_field::kTimestamp, ts);
  packet.Message(packet_field::kProcessTree, [&] {
    packet.Message(fields::ProcessTree::kThreads, [&] {
      packet.Integer(out::kTid, tid);
      if (!name.empty()) packet.Bytes(out::kName, name);
      if (pid != 0) packet.Integer(out::kTgid, pid);
    });
  });
  WritePacket(packet);
}

void TraceBuilder::AddToHead(const WireWriter& packet) { Frame(packet, &head_); }

void TraceBuilder::EndBundle(uint32_t cpu) {
  WireWriter& bundle = bundles_[cpu];
  if (bundle.empty()) return;
  bundle.Integer(bundle_field::kCpu, cpu);
  WireWriter packet;
  packet.Bytes(packet_field::kFtraceEvents, bundle.bytes());
  WritePacket(packet);
  bundle.Clear();
}

void TraceBuilder::WritePacket(const WireWriter& packet) {
  scratch_.Clear();
  Frame(packet, &scratch_);
  Write(scratch_.bytes());
}

void TraceBuilder::Write(std::string_view bytes) {
  const size_t needed = size_ + bytes.size();
  if (needed > region_->size()) region_->Grow(needed + needed / 2);
  size_ += bytes.copy(region_->data() + size_, bytes.size());
}

void TraceBuilder::WriteLosses() {
  uint64_t counted = 0;
  for (const auto& [cpu, lost] : losses_) counted += lost.events;
  if (all_overruns_ > counted) losses_[0].events += all_overruns_ - counted;
  for (const auto& loss : losses_) {
    if (loss.second.events == 0 && loss.second.gaps == 0) continue;
    WireWriter packet;
    packet.Message(packet_field::kTracerd, [&] {
      packet.Message(fields::TracerdPacket::kLoss, [&] {
        packet.Integer(fields::Loss::kCause, fields::Loss::Cause::kKernelOverrun);
        packet.Integer(fields::Loss::kCpu, loss.first);
        packet.Integer(fields::Loss::kEvents, loss.second.events);
        packet.Integer(fields::Loss::kGaps, loss.second.gaps);
      });
    });
    WritePacket(packet);
  }
}

std::shared_ptr<TraceBytes> TraceBuilder::Finish() {
  for (uint32_t cpu = 0; cpu < bundles_.size(); ++cpu) EndBundle(cpu);
  WriteLosses();
  for (WireWriter& packet : at_start_) {
    packet.Integer(packet_field::kTimestamp, first_ts_.value_or(0));
    AddToHead(packet);
  }
  const std::string& head = head_.bytes();
  region_->Grow(head.size() + size_);
  std::memmove(region_->data() + head.size(), region_->data(), size_);
  head.copy(region_->data(), head.size());
  return TraceBytes::Adopt(std::move(region_), head.size() + size_);
}

}  // namespace tracerd
