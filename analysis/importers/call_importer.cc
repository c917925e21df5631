// System calls, kprobes and the function graph as slices. Each kind has its own track on a
// thread, because they don't nest with each other or with an app's markers.

#include <fmt/core.h>

#include "analysis/importers/importers.h"
#include "protos/field_numbers.h"
#include "protos/syscalls.h"

namespace tracerd {
namespace {

class CallImporter : public Importer {
 public:
  explicit CallImporter(ImportContext* context) : trace_(context->trace), tracks_(context->tracks) {
    context->On("sys_enter", {"id"}, [this](const Event& event, Field id) {
      const uint32_t track = Track("Syscalls", event);
      tracks_.Abandon(track);
      tracks_.Begin(event, track, SyscallName(id.number()));
    });
    context->On("sys_exit", {"id"}, [this](const Event& event, Field) {
      tracks_.End(event.ts, Track("Syscalls", event));
    });
    context->On("kprobe_event", {"name", "type"},
                [this](const Event& event, Field name, Field type) {
                  namespace kind = fields::KprobeEvent::KprobeType;
                  const uint32_t track = Track("Kprobes", event);
                  if (type.number() == kind::kKprobeTypeBegin)
                    tracks_.Begin(event, track, name.text());
                  if (type.number() == kind::kKprobeTypeEnd)
                    tracks_.End(event.ts, track, name.text());
                  if (type.number() == kind::kKprobeTypeInstant)
                    tracks_.Mark(event, track, name.text());
                });
    context->On("funcgraph_entry", {"func"}, [this, context](const Event& event, Field function) {
      tracks_.Begin(event, Track("Funcgraph", event), context->SymbolName(event, function));
    });
    context->On("funcgraph_exit", {"func"}, [this, context](const Event& event, Field function) {
      tracks_.End(event.ts, Track("Funcgraph", event), context->SymbolName(event, function));
    });
  }

 private:
  // Every CPU's idle thread has the same ID.
  uint32_t Track(std::string_view name, const Event& event) {
    return tracks_.SliceTrack("kernel_calls", name, Owner::Thread(event.utid),
                              event.utid == kIdle ? event.cpu : 0);
  }

  std::string SyscallName(int64_t id) {
    if (!has_names_) names_ = SyscallNames(trace_.FindMetadata("system_machine"));
    has_names_ = true;
    return id >= 0 && id < std::ssize(names_) && !names_[id].empty() ? "sys_" + names_[id]
                                                                     : fmt::format("sys_{}", id);
  }

  TraceModel& trace_;
  TrackTracker& tracks_;
  std::vector<std::string> names_;
  bool has_names_ = false;
};

}  // namespace

std::unique_ptr<Importer> MakeCallImporter(ImportContext* context) {
  return std::make_unique<CallImporter>(context);
}

}  // namespace tracerd
