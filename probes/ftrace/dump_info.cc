#include "probes/ftrace/dump_info.h"

#include "probes/ftrace/ring_hub.h"
#include "probes/procfs/system_info.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

class DumpInfo : public DataSource {
 public:
  explicit DumpInfo(SourceContext* context) : context_(context) {}

  void Prepare(const Done& done) override {
    context_->setup.set_is_replay(true);
    // No ring can overflow meanwhile.
    context_->sink->WaitWithoutLimit();
    if (context_->settings.writes_system_info) {
      const std::string kernel = context_->hub->tracefs().Read("uname").value_or("");
      WireWriter packet;
      packet.Bytes(fields::TracePacket::kSystemInfo, EncodeSystemInfo(kernel).bytes());
      context_->sink->WritePermanentState(packet);
    }
    done({});
  }

  bool has_data() const override { return false; }

 private:
  SourceContext* const context_;
};

}  // namespace

std::unique_ptr<DataSource> MakeDumpInfo(SourceContext* context) {
  return std::make_unique<DumpInfo>(context);
}

}  // namespace tracerd
