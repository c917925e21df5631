#include "probes/ftrace/dump_info.h"

#include "probes/ftrace/ring_hub.h"
#include "probes/procfs/system_info.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

class DumpInfo : public DataSource {
 public:
  DumpInfo(const SourceContext& context, RingHub* hub) : context_(context), hub_(hub) {}

  void Prepare(const Done& done) override {
    control::Setup setup;
    setup.set_is_replay(true);
    context_.service->Remark(setup);
    // No ring can overflow meanwhile.
    context_.sink->WaitWithoutLimit();
    if (context_.settings.writes_system_info) {
      const std::string kernel = hub_->tracefs().Read("uname").value_or("");
      WireWriter packet;
      packet.Bytes(fields::TracePacket::kSystemInfo, EncodeSystemInfo(kernel).bytes());
      context_.sink->WritePermanentState(packet);
    }
    done({});
  }

  bool has_data() const override { return false; }

 private:
  const SourceContext context_;
  RingHub* const hub_;
};

}  // namespace

std::unique_ptr<DataSource> MakeDumpInfo(const SourceContext& context, RingHub* hub) {
  return std::make_unique<DumpInfo>(context, hub);
}

}  // namespace tracerd
