// Gives each rss_stat to the process that owns the address space, which is often not the one
// that runs. An address space's ID is a hash of its address, so a new one can have a dead one's.
//
// Polls of /proc feed the same counters, but only where the events are silent. A poll's time is not
// exact, and on many kernels neither is its value, so among events it would look like a swing.

#include <sched.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "analysis/importers/importers.h"
#include "base/clock.h"
#include "protos/field_numbers.h"
#include "protos/message_view.h"

namespace tracerd {
namespace {

constexpr std::array<std::string_view, 5> kMembers = {"mem.rss.file", "mem.rss.anon", "mem.swap",
                                                      "mem.rss.shmem", "mem.unreclaimable"};

namespace polled = fields::ProcessStats::Process;
// In the order of kMembers.
constexpr std::array<uint32_t, 4> kPolledMembers = {polled::kRssFileKb, polled::kRssAnonKb,
                                                    polled::kVmSwapKb, polled::kRssShmemKb};
// A poll that is nearer than this to an event of the same counter is not believed.
constexpr int64_t kLeastSilence = kNanosPerSecond;

class RssImporter : public Importer {
 public:
  explicit RssImporter(ImportContext* context)
      : trace_(context->trace),
        tasks_(context->tasks),
        tracks_(context->tracks),
        unowned_(
            trace_.stats.Counter("rss_stat_unknown_thread_for_mm_id", Stats::Severity::kInfo,
                                 "RSS changes in an address space whose process is not known")),
        negative_(trace_.stats.Counter("rss_stat_negative_size", Stats::Severity::kInfo,
                                       "negative RSS sizes")),
        unknown_members_(trace_.stats.Counter("rss_stat_unknown_keys", Stats::Severity::kInfo,
                                              "RSS changes of an unknown kind")) {
    for (const char* name : {"rss_stat", "rss_stat_throttled"}) {
      context->On(name, {"member", "size", "curr", "mm_id"},
                  [this](const Event& event, Field member, Field size, Field is_current, Field id) {
                    if (static_cast<uint64_t>(member.number()) >= kMembers.size()) {
                      ++unknown_members_;
                    } else if (size.number() < 0) {
                      ++negative_;
                    } else if (is_current.exists() && id.exists()) {
                      Change(event, id.number(), is_current.number() != 0, member.number(),
                             size.number());
                    } else {
                      ChangeRunning(event, !is_current.exists() || is_current.number() != 0,
                                    member.number(), size.number());
                    }
                  });
    }
    context->On("task_newtask", {"pid", "clone_flags"},
                [this](const Event& event, Field tid, Field flags) {
                  if ((flags.number() & CLONE_THREAD) != 0 || tid.number() == 0) return;
                  const uint32_t owner = OwnerFor(tasks_.ProcessOf(event.utid));
                  const uint32_t child = tasks_.ProcessOf(tasks_.Thread(tid.number()));
                  // A loan whose end the trace cannot tell would hide the child for good.
                  const bool is_borrowing =
                      (flags.number() & CLONE_VM) != 0 &&
                      (trace_.WasWatched("sched_process_exec") || trace_.WasWatched("rss_stat"));
                  if (is_borrowing) ProcessState(child).lender = owner;
                  trace_.AddFact(event.ts, fact::Fork{child, owner, is_borrowing});
                });
    tasks_.OnForgotten([this](Owner task) {
      if (task.kind == Owner::Kind::kProcess) Forget(task.id);
    });
    // `exec` renames a process between giving back a borrowed address space and filling its own.
    context->On("task_rename", {"newcomm"}, [this](const Event& event, Field) {
      ProcessState(tasks_.ProcessOf(event.utid)).was_renamed = true;
    });
    context->On("sched_process_exec", {"pid"}, [this](const Event& event, Field) {
      const uint32_t upid = tasks_.ProcessOf(event.utid);
      Process& process = ProcessState(upid);
      process.lender = kNone;
      last_space_ = nullptr;
      if (process.space != nullptr && process.space->is_dying) Disown(process.space);
      BeginProgram(event.ts, upid);
    });
    // The OOM reaper empties a victim before the victim itself runs again.
    for (const char* name : {"mark_victim", "lowmemory_kill"}) {
      context->On(name, {"pid"}, [this](const Event&, Field tid) {
        tasks_.BeginTeardown(tasks_.ProcessOf(tasks_.Thread(tid.number())));
      });
    }
    context->OnPacket(
        fields::TracePacket::kProcessStats, [this](int64_t ts, std::string_view message) {
          MessageView(message).ForEachMessage(fields::ProcessStats::kProcesses,
                                              [&](MessageView values) { ImportPoll(ts, values); });
        });
  }

 private:
  static constexpr int64_t kUnseen = -1;

  struct Space {
    int64_t id = 0;
    uint32_t owner = kNone;
    // Its owner has let go of it, in `exit` or `exec`. From then on it only shrinks.
    bool is_dying = false;
    std::array<int64_t, kMembers.size()> sizes = {kUnseen, kUnseen, kUnseen, kUnseen, kUnseen};
  };

  struct Counter {
    uint32_t track = kNone;
    int64_t value = 0;
    // Of the latest event.
    std::optional<int64_t> event_ts;
    int64_t event_value = 0;
    // The row of a poll that has come since.
    uint32_t poll_row = kNone;
  };

  struct Process {
    Space* space = nullptr;
    // The parent whose address space a vfork child runs in.
    uint32_t lender = kNone;
    bool was_renamed = false;
    std::array<Counter, kMembers.size()> counters;
  };

  Process& ProcessState(uint32_t upid) {
    if (upid != last_upid_) last_process_ = &processes_[last_upid_ = upid];
    return *last_process_;
  }

  void Forget(uint32_t upid) {
    const auto forgotten = processes_.extract(upid);
    if (forgotten && forgotten.mapped().space != nullptr)
      spaces_.erase(int64_t{forgotten.mapped().space->id});
    last_upid_ = kNone;
    last_space_ = nullptr;
  }

  uint32_t OwnerFor(uint32_t upid) {
    return ProcessState(upid).lender == kNone ? upid : ProcessState(upid).lender;
  }

  void AddRow(Moment when, uint32_t upid, size_t member, int64_t size) {
    Counter& counter = ProcessState(upid).counters[member];
    if (counter.track == kNone)
      counter.track =
          tracks_.CounterTrack("process_memory", kMembers[member], Owner::Process(upid));
    counter.value = size;
    tracks_.Count(when, counter.track, size);
  }

  void Write(Moment when, uint32_t upid, size_t member, int64_t size) {
    Counter& counter = ProcessState(upid).counters[member];
    if (counter.poll_row != kNone) {
      // Some recorders stamp a poll before they read it, so it may have seen this event already.
      const uint32_t row = std::exchange(counter.poll_row, kNone);
      CounterRow poll = trace_.counters[row];
      if (counter.event_ts && when.ts - poll.ts < kLeastSilence &&
          !IsPartOfAStep(counter, counter.value)) {
        poll.value = static_cast<double>(counter.event_value);
        trace_.counters.Replace(row, poll);
      }
    }
    counter.event_ts = when.ts;
    counter.event_value = size;
    AddRow(when, upid, member, size);
  }

  void ImportPoll(int64_t ts, MessageView values) {
    const uint32_t upid = tasks_.Process(values.Integer(polled::kPid));
    // /proc shows its lender's sizes.
    if (ProcessState(upid).lender != kNone) return;
    for (size_t member = 0; member < kPolledMembers.size(); ++member) {
      if (!values.Has(kPolledMembers[member])) continue;
      Counter& counter = ProcessState(upid).counters[member];
      const auto size =
          static_cast<int64_t>(values.Integer(kPolledMembers[member]) * uint64_t{1024});
      const bool is_near_event = counter.event_ts && ts - *counter.event_ts < kLeastSilence;
      if (is_near_event && !IsPartOfAStep(counter, size)) continue;
      // If an earlier poll saw a change that no event told of, the last event is out of date.
      if (counter.value != counter.event_value && !is_near_event) counter.event_ts.reset();
      counter.poll_row = trace_.counters.size();
      AddRow({ts}, upid, member, size);
    }
  }

  // Where events come in steps, only a poll tells of growth that is too small for one.
  bool IsPartOfAStep(const Counter& counter, int64_t polled_size) const {
    return polled_size > counter.event_value &&
           polled_size - counter.event_value <= trace_.rss_step;
  }

  // What the process held before is gone, though no event may have said so.
  void BeginProgram(int64_t ts, uint32_t upid) {
    trace_.processes[upid].exec_ts = ts;
    trace_.processes[upid].teardown_ts.reset();
    const Process& process = ProcessState(upid);
    for (size_t member = 0; member < kMembers.size(); ++member) {
      const bool is_new = process.space != nullptr && process.space->sizes[member] != kUnseen;
      const bool may_be_new = !has_space_ids_ && process.counters[member].event_ts;
      if (is_new || may_be_new || process.counters[member].value == 0) continue;
      if (trace_.has_rss_events()) {
        Write({ts}, upid, member, 0);
      } else {
        // The next poll must be believed however soon it comes.
        AddRow({ts}, upid, member, 0);
      }
    }
    trace_.AddFact(ts, fact::Exec{upid});
  }

  // Old kernels don't say whose it is. Kernel threads have none of their own.
  void ChangeRunning(const Event& event, bool is_current, size_t member, int64_t size) {
    const uint32_t upid = tasks_.ProcessOf(event.utid);
    if (!is_current || trace_.processes[upid].is_kernel_thread) {
      ++unowned_;
    } else {
      Write(event, OwnerFor(upid), member, size);
    }
  }

  void Change(const Event& event, int64_t id, bool is_current, size_t member, int64_t size) {
    has_space_ids_ = true;
    if (last_space_ == nullptr || id != last_id_) last_space_ = &spaces_[last_id_ = id];
    Space* const space = last_space_;
    space->id = id;
    const uint32_t running = tasks_.ProcessOf(event.utid);
    // A kernel thread that borrows an address space calls it current.
    const bool is_in_use = is_current && !trace_.processes[running].is_kernel_thread;
    const bool is_in_its_owners_use = is_in_use && space->owner == running && !space->is_dying;
    if (is_in_use) {
      if (!is_in_its_owners_use) Claim(event, space, running, member);
    } else if (space->owner != kNone) {
      if (IsReused(*space, running, member, size)) Disown(space);
      if (space->owner == running) {
        space->is_dying = true;
        tasks_.BeginTeardown(running);
      }
    }
    space->sizes[member] = size;
    if (space->owner == kNone) {
      ++unowned_;
    } else {
      Write(event, space->owner, member, size);
    }
    if (is_in_its_owners_use) tasks_.PostponeEnd(event.ts, running);
  }

  bool IsReused(const Space& space, uint32_t running, size_t member, int64_t size) const {
    const bool has_grown = size > space.sizes[member] && space.sizes[member] != kUnseen;
    if (space.owner == running) return space.is_dying && has_grown;
    if (!space.is_dying && !trace_.processes[space.owner].end_ts) return false;
    // The OOM reaper, or whoever held the last reference, finishes what the owner began.
    return has_grown || std::ranges::all_of(space.sizes, [](int64_t last) { return last <= 0; });
  }

  void Claim(const Event& event, Space* space, uint32_t running, size_t changing_member) {
    // Where `exec` itself is not recorded, a second address space tells of it.
    bool is_exec = trace_.processes[running].teardown_ts && !trace_.processes[running].end_ts;
    if (const uint32_t lender = ProcessState(running).lender; lender != kNone) {
      if (space->owner == lender) return;
      // Any other address space than the lender's is the child's own, after `exec`.
      const bool is_lenders = ProcessState(lender).space == nullptr &&
                              !ProcessState(running).was_renamed &&
                              std::ranges::count(space->sizes, kUnseen) == std::ssize(space->sizes);
      if (is_lenders) {
        running = lender;
      } else {
        is_exec = true;
        ProcessState(running).lender = kNone;
      }
    }
    if (space->owner != kNone) Disown(space);
    if (ProcessState(running).space != nullptr) Disown(ProcessState(running).space);
    ProcessState(running).space = space;
    space->owner = running;
    if (is_exec) BeginProgram(event.ts, running);
    // `fork` and `exec` fill an address space before its process runs in it.
    for (size_t member = 0; member < kMembers.size(); ++member) {
      if (member == changing_member || space->sizes[member] <= 0) continue;
      Write({event.ts, kNone}, running, member, space->sizes[member]);
      --unowned_;
    }
  }

  void Disown(Space* space) {
    ProcessState(space->owner).space = nullptr;
    *space = {.id = space->id};
    // A new one is unlikely to have its ID. But the one that is changing may be claimed next.
    if (space != last_space_) spaces_.erase(int64_t{space->id});
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  TrackTracker& tracks_;
  int64_t& unowned_;
  int64_t& negative_;
  int64_t& unknown_members_;
  std::unordered_map<int64_t, Space> spaces_;
  bool has_space_ids_ = false;
  int64_t last_id_ = 0;
  Space* last_space_ = nullptr;
  std::unordered_map<uint32_t, Process> processes_;
  uint32_t last_upid_ = kNone;
  Process* last_process_ = nullptr;
};

}  // namespace

std::unique_ptr<Importer> MakeRssImporter(ImportContext* context) {
  return std::make_unique<RssImporter>(context);
}

}  // namespace tracerd
