#include "probes/stacks/sample_writer.h"

#include "protos/field_numbers.h"

namespace tracerd {

void SampleWriter::WriteCountsOf(const std::string& name) {
  writes_counts_ = true;
  WireWriter out;
  out.Message(fields::TracePacket::kTracePacketDefaults, [&] {
    out.Message(fields::TracePacketDefaults::kPerfSampleDefaults, [&] {
      out.Message(fields::PerfSampleDefaults::kTimebase,
                  [&] { out.Bytes(fields::PerfEvents::Timebase::kName, name); });
    });
  });
  sink_->WritePermanentState(out);
}

void SampleWriter::Write(PerfSample sample, const std::string& event) {
  namespace field = fields::PerfSample;
  WireWriter message;
  message.Integer(field::kCpu, sample.cpu);
  message.Integer(field::kPid, sample.stack.pid);
  message.Integer(field::kTid, sample.tid);
  message.Integer(field::kCpuMode,
                  sample.is_in_kernel ? field::CpuMode::kModeKernel : field::CpuMode::kModeUser);
  if (writes_counts_) message.Integer(field::kTimebaseCount, sample.count);
  message.Bytes(field::kEvent, event);
  const auto finish = [this, message, time = sample.time](const NamedStack& named) {
    WireWriter packet;
    packet.Integer(fields::TracePacket::kTimestamp, time);
    const int32_t callstack = named.frames.empty() ? 0 : CallstackOf(named.frames);
    packet.Message(fields::TracePacket::kPerfSample, [&] {
      packet.Append(message.bytes());
      if (callstack != 0) packet.Integer(field::kCallstackIid, callstack);
      if (!named.is_complete)
        packet.Integer(field::kUnwindError, field::StackUnwindError::kUnwindErrorUnwindInfo);
    });
    sink_->WriteData(buffer_, time, packet);
  };
  stacks_->Name({.stack = std::move(sample.stack), .then = finish});
}

int32_t SampleWriter::CallstackOf(const Frames& frames) {
  // Each file begins with all that are kept. Those that are still in use are soon written again.
  constexpr size_t kMostCallstacks = 8192;
  if (const auto known = callstacks_.find(frames); known != callstacks_.end()) return known->second;
  if (callstacks_.size() == kMostCallstacks) {
    for (const auto& [old_frames, id] : std::exchange(callstacks_, {})) stacks_->table().Forget(id);
  }
  const int32_t id = stacks_->table().Write(frames);
  if (id != 0) callstacks_.emplace(frames, id);
  return id;
}

}  // namespace tracerd
