// Gives each rss_stat to the process that owns the address space, which is often not the one
// that runs. An address space's ID is a hash of its address, so a new one can have a dead one's.

#include <sched.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

constexpr std::array<std::string_view, 5> kMembers = {"mem.rss.file", "mem.rss.anon", "mem.swap",
                                                      "mem.rss.shmem", "mem.unreclaimable"};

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
                  if ((flags.number() & (CLONE_VM | CLONE_THREAD)) != CLONE_VM) return;
                  const uint32_t owner = OwnerFor(tasks_.ProcessOf(event.utid));
                  ProcessState(tasks_.ProcessOf(tasks_.Thread(tid.number()))).lender = owner;
                });
    context->On("sched_process_exec", {"pid"}, [this](const Event& event, Field) {
      Process& process = ProcessState(tasks_.ProcessOf(event.utid));
      process.lender = kNone;
      if (process.space != nullptr && process.space->is_dying) Disown(process.space);
    });
  }

 private:
  static constexpr int64_t kUnseen = -1;

  struct Space {
    uint32_t owner = kNone;
    // Its owner has let go of it, in `exit` or `exec`. From then on it only shrinks.
    bool is_dying = false;
    std::array<int64_t, kMembers.size()> sizes = {kUnseen, kUnseen, kUnseen, kUnseen, kUnseen};
  };

  struct Process {
    Space* space = nullptr;
    // The parent whose address space a vfork child runs in.
    uint32_t lender = kNone;
    std::array<uint32_t, kMembers.size()> tracks = {kNone, kNone, kNone, kNone, kNone};
  };

  Process& ProcessState(uint32_t upid) {
    if (upid >= processes_.size()) processes_.resize(trace_.processes.size());
    return processes_[upid];
  }

  uint32_t OwnerFor(uint32_t upid) {
    return ProcessState(upid).lender == kNone ? upid : ProcessState(upid).lender;
  }

  void Write(Moment when, uint32_t upid, size_t member, int64_t size) {
    uint32_t& track = ProcessState(upid).tracks[member];
    if (track == kNone)
      track = tracks_.CounterTrack("process_memory", kMembers[member], Owner::Process(upid));
    tracks_.Count(when, track, size);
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
    if (last_space_ == nullptr || id != last_id_) last_space_ = &spaces_[last_id_ = id];
    Space* const space = last_space_;
    const uint32_t running = tasks_.ProcessOf(event.utid);
    // A kernel thread that borrows an address space calls it current.
    if (is_current && !trace_.processes[running].is_kernel_thread) {
      if (space->owner != running || space->is_dying) Claim(event, space, running, member);
    } else if (space->owner != kNone) {
      if (IsReused(*space, running, member, size)) Disown(space);
      if (space->owner == running) space->is_dying = true;
    }
    space->sizes[member] = size;
    if (space->owner == kNone) {
      ++unowned_;
    } else {
      Write(event, space->owner, member, size);
    }
  }

  bool IsReused(const Space& space, uint32_t running, size_t member, int64_t size) const {
    const bool has_grown = size > space.sizes[member] && space.sizes[member] != kUnseen;
    if (space.owner == running) return space.is_dying && has_grown;
    if (!space.is_dying && !trace_.processes[space.owner].end_ts) return false;
    // The OOM reaper, or whoever held the last reference, finishes what the owner began.
    return has_grown || std::ranges::all_of(space.sizes, [](int64_t last) { return last <= 0; });
  }

  void Claim(const Event& event, Space* space, uint32_t running, size_t changing_member) {
    if (const uint32_t lender = ProcessState(running).lender; lender != kNone) {
      if (space->owner == lender) return;
      // Any other address space than the lender's is the child's own, after `exec`.
      const bool is_lenders = ProcessState(lender).space == nullptr &&
                              std::ranges::count(space->sizes, kUnseen) == std::ssize(space->sizes);
      if (is_lenders) {
        running = lender;
      } else {
        ProcessState(running).lender = kNone;
      }
    }
    if (space->owner != kNone) Disown(space);
    if (ProcessState(running).space != nullptr) Disown(ProcessState(running).space);
    ProcessState(running).space = space;
    space->owner = running;
    // `fork` and `exec` fill an address space before its process runs in it.
    for (size_t member = 0; member < kMembers.size(); ++member) {
      if (member == changing_member || space->sizes[member] <= 0) continue;
      Write({event.ts, kNone}, running, member, space->sizes[member]);
      --unowned_;
    }
  }

  void Disown(Space* space) {
    ProcessState(space->owner).space = nullptr;
    *space = {};
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  TrackTracker& tracks_;
  int64_t& unowned_;
  int64_t& negative_;
  int64_t& unknown_members_;
  std::unordered_map<int64_t, Space> spaces_;
  int64_t last_id_ = 0;
  Space* last_space_ = nullptr;
  std::vector<Process> processes_;
};

}  // namespace

std::unique_ptr<Importer> MakeRssImporter(ImportContext* context) {
  return std::make_unique<RssImporter>(context);
}

}  // namespace tracerd
