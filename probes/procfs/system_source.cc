#include "probes/procfs/system_source.h"

#include "base/clock.h"
#include "probes/procfs/system_info.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

WireWriter TracingStartedPacket() {
  WireWriter packet;
  packet.Integer(fields::TracePacket::kTimestamp, BootNanos());
  packet.Message(fields::TracePacket::kServiceEvent,
                 [&] { packet.Integer(fields::TracingServiceEvent::kTracingStarted, true); });
  return packet;
}

class SystemSource : public DataSource {
 public:
  SystemSource(const SourceContext& context, const Procfs& proc)
      : settings_(context.settings),
        proc_(proc),
        sink_(context.sink),
        clock_timer_(Watch::Timer(context.loop, [this] { WriteClocks(); })) {}

  void Prepare(const Done& done) override {
    if (settings_.writes_system_info) {
      sink_->WritePermanentState(SystemInfoPacket());
      sink_->WritePermanentState(HostPacket(proc_));
    }
    if (settings_.clock_period_ms != 0) {
      WriteClocks();
      clock_timer_.StartEvery(settings_.clock_period_ms);
    }
    done({});
  }

  void Start(const Done& done) override {
    // Perfetto drops the events from before the last such packet, so a restart writes none.
    if (settings_.writes_service_events && sink_->sequence_id() == kFirstProbesSequence)
      sink_->WritePermanentState(TracingStartedPacket());
    done({});
  }

  // It is the first source, so the others hand over at least this much.
  void Flush(const Callback& done) override {
    if (!has_stopped_collecting_) sink_->MarkTime(BootNanos());
    done();
  }

  void StopCollecting() override {
    sink_->MarkTime(BootNanos());
    has_stopped_collecting_ = true;
  }

  bool has_data() const override { return false; }

 private:
  void WriteClocks() {
    sink_->WriteLatestState({StateTopic::kClocks}, BootNanos(), ClockSnapshotPacket());
    sink_->Publish();
  }

  const RecordingSettings& settings_;
  const Procfs proc_;
  PacketSink* const sink_;
  bool has_stopped_collecting_ = false;
  Watch clock_timer_;
};

}  // namespace

std::unique_ptr<DataSource> MakeSystemSource(const SourceContext& context, const Procfs& proc) {
  return std::make_unique<SystemSource>(context, proc);
}

}  // namespace tracerd
