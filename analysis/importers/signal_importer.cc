// Signals, and kills for lack of memory: instants on whoever they hit.

#include "analysis/importers/importers.h"

namespace tracerd {

std::unique_ptr<Importer> MakeSignalImporter(ImportContext* context) {
  const auto add = [context](const Event& event, std::string_view name, int64_t value,
                             Owner owner) {
    context->trace.instants.Add(
        {event.ts, context->trace.strings.Intern(name), value, owner, event.event});
  };
  const auto target = [context](Field tid, Field name) {
    const uint32_t utid = context->tasks.Thread(tid.number());
    context->tasks.SetName(utid, name.text());
    return utid;
  };
  context->On("signal_generate", {"sig", "pid", "comm"},
              [=](const Event& event, Field signal, Field tid, Field name) {
                add(event, "signal_generate", signal.number(), Owner::Thread(target(tid, name)));
              });
  context->On("signal_deliver", {"sig"}, [=](const Event& event, Field signal) {
    add(event, "signal_deliver", signal.number(), Owner::Thread(event.utid));
  });
  for (const auto& kill :
       {std::pair("mark_victim", "mem.oom_kill"), {"lowmemory_kill", "mem.lmk"}}) {
    context->On(kill.first, {"pid", "comm"}, [=](const Event& event, Field tid, Field name) {
      add(event, kill.second, 0, Owner::Process(context->tasks.ProcessOf(target(tid, name))));
    });
  }
  return std::make_unique<Importer>();
}

}  // namespace tracerd
