// Signals, and the marks on victims for lack of memory: instants on whoever they hit.

#include <algorithm>
#include <csignal>

#include "analysis/importers/importers.h"
#include "base/clock.h"

namespace tracerd {
namespace {

std::optional<int64_t> NumberIn(Field field) {
  return field.exists() ? std::optional(field.number()) : std::nullopt;
}

std::optional<int64_t> BytesOfKibibytes(Field field) {
  if (!field.exists() || field.value().integer > kLargestSize / 1024) return std::nullopt;
  return field.number() * 1024;
}

class SignalImporter : public Importer {
 public:
  explicit SignalImporter(ImportContext* context) : trace_(context->trace), tasks_(context->tasks) {
    using fact::Signal;
    context->On(
        "signal_generate", {"sig", "pid", "comm", "code", "result"},
        [this](const Event& event, Field number, Field tid, Field name, Field code, Field result) {
          const bool is_from_kernel = NumberIn(code).value_or(SI_KERNEL) > SI_USER;
          AddSignal(event, {FindTarget(tid, name), static_cast<int32_t>(number.number()),
                            result.number() == 0 ? Signal::kQueued : Signal::kNotQueued,
                            is_from_kernel, event.utid});
        });
    context->On("signal_deliver", {"sig", "sa_handler"},
                [this](const Event& event, Field number, Field handler) {
                  const auto step =
                      handler.number() == 0 ? Signal::kTakenByDefault : Signal::kHandled;
                  AddSignal(event, {event.utid, static_cast<int32_t>(number.number()),
                                    handler.exists() ? step : Signal::kTakenSomehow});
                });
    context->On("lowmemory_kill", {"pid", "comm"},
                [this](const Event& event, Field tid, Field name) {
                  AddMark(event, FindTarget(tid, name), {.killer = Killer::kLowMemory});
                });
    context->On("mark_victim",
                {"pid", "comm", "anon_rss", "file_rss", "shmem_rss", "total_vm", "oom_score_adj"},
                [this](const Event& event, Field tid, Field name, Field anon, Field file,
                       Field shmem, Field all, Field score) {
                  AddMark(event, FindTarget(tid, name),
                          {.killer = Killer::kOom,
                           .are_signals_recorded = AreAllSignalsRecorded(event.ts),
                           .anon_size = BytesOfKibibytes(anon),
                           .file_size = BytesOfKibibytes(file),
                           .shmem_size = BytesOfKibibytes(shmem),
                           .virtual_size = BytesOfKibibytes(all),
                           .oom_score_adj = NumberIn(score)});
                });
  }

 private:
  // Those just before a mark at `ts`.
  bool AreAllSignalsRecorded(int64_t ts) const {
    const auto may_hide_them = [ts](const EventGap& gap) {
      return gap.end_ts <= ts && gap.end_ts > ts - int64_t{kNanosPerSecond};
    };
    const auto filters_them = [](const MetadataRow& row) {
      return row.name == "filtered_event" && row.text.find("signal") != std::string::npos;
    };
    return trace_.WasWatched("signal_generate") &&
           std::ranges::none_of(trace_.metadata, filters_them) &&
           std::ranges::none_of(trace_.gaps, may_hide_them);
  }

  uint32_t FindTarget(Field tid, Field name) {
    const uint32_t utid = tasks_.Thread(tid.number());
    tasks_.SetName(utid, name.text());
    return utid;
  }

  void AddSignal(const Event& event, const fact::Signal& signal) {
    trace_.instants.Add({event.ts, trace_.strings.Intern(event.layout->format.name), signal.number,
                         Owner::Thread(signal.utid), event.event});
    // Every exit sends one, and it ends nobody.
    if (signal.number != SIGCHLD) trace_.AddFact(event.ts, signal);
  }

  void AddMark(const Event& event, uint32_t utid, KillMark mark) {
    mark.upid = tasks_.ProcessOf(utid);
    mark.running_utid = event.utid;
    mark.is_its_own = utid == event.utid;
    const StringId name =
        trace_.strings.Intern(mark.killer == Killer::kOom ? "mem.oom_kill" : "mem.lmk");
    trace_.instants.Add({event.ts, name, 0, Owner::Process(mark.upid), event.event});
    trace_.AddMark(event.ts, mark);
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
};

}  // namespace

std::unique_ptr<Importer> MakeSignalImporter(ImportContext* context) {
  return std::make_unique<SignalImporter>(context);
}

}  // namespace tracerd
