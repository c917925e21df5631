// What a trace tells of memory, but for counters. Lists are in the order of time.
//
// A *fact* is one thing that happened, in the form in which the account takes it. The importers
// write down those that no counter tells, and memory/account_feed.h makes the rest of counters.

#ifndef TRACERD_ANALYSIS_MODEL_MEMORY_RECORDS_H_
#define TRACERD_ANALYSIS_MODEL_MEMORY_RECORDS_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "analysis/model/ids.h"
#include "analysis/model/memory_category.h"
#include "analysis/model/region.h"
#include "analysis/model/string_pool.h"

namespace tracerd {

// One thread's sampled pages of one use, or from one kernel stack.
struct SampledOwner {
  // Empty if nothing tells.
  std::optional<Category> category;
  // Such as "pipe buffers". Null if there is nothing to add to the category.
  StringId purpose = StringId::kNull;
  // The kernel function that asked for the pages.
  StringId allocator = StringId::kNull;
  // From the root to the leaf, joined by ";".
  StringId stack = StringId::kNull;
  uint32_t upid = kNone;
};

// What an owner holds from `ts` on.
struct SampleChange {
  int64_t ts = 0;
  uint32_t owner = kNone;
  uint32_t cgroup = kNone;
  int64_t size = 0;
  int64_t change = 0;
  // The square of the standard error of `size`.
  double variance = 0;
};

struct InventoryItemRow {
  int64_t ts = 0;
  Category category = Category::kShmem;
  Thing kind = Thing::kUnnamed;
  bool was_written = false;
  StringId name = StringId::kNull;
  int64_t size = 0;
  // When the recording began, which may be before the file does.
  int64_t size_at_start = 0;
  // The upids of some that have it open or mapped, and then kNone.
  std::array<uint32_t, 8> holders{};
  uint32_t more_holders = 0;
  // The one that it is charged to, if a census has told.
  uint32_t cgroup = kNone;
  // Of the kernel's objects. Zero for other things.
  int64_t count = 0;
  // As in MemoryOwner.
  std::optional<double> variance = 0;
  std::optional<CacheFractions> cache;
};

enum class Killer : uint8_t { kOom, kLowMemory, kSystemdOomd, kEarlyoom, kOomd, kKubelet };

// The kernel's or lmkd's word that a process is a victim. memory/kills/ decides whether it is.
struct KillMark {
  Killer killer = Killer::kOom;
  uint32_t upid = kNone;
  // The thread that was running, and whether that is the marked one.
  uint32_t running_utid = kNone;
  bool is_its_own = false;
  // If so, the trace also has the signal that a real kill comes with.
  bool are_signals_recorded = false;
  // In bytes. Older kernels' events and Perfetto's lack them.
  std::optional<int64_t> anon_size;
  std::optional<int64_t> file_size;
  std::optional<int64_t> shmem_size;
  std::optional<int64_t> virtual_size;
  std::optional<int64_t> oom_score_adj;
  std::optional<int32_t> lmkd_reason;
  // What the kubelet saw left for pods.
  std::optional<int64_t> room_for_pods;
};

// In the order of kCgroupFigureNames, which are those of their counters. Sizes come first.
enum class CgroupFigure : uint8_t {
  kUsage,
  kLimit,
  kHighLimit,
  kSwap,
  kAnon,
  kFile,
  kShmem,
  kKernel,
  kSlabReclaimable,
  kSlabUnreclaimable,
  kPageTables,
  kKernelStacks,
  kPercpu,
  kVmalloc,
  kSockets,
  kFileDirty,
  kFileWriteback,
  kFileMapped,
  kActiveFile,
  kInactiveFile,
  kHighEvents,
  kLimitEvents,
  kOomEvents,
  kOomKills,
  kSomeStall,
  kFullStall,
  kFileRefaulted,
  kSwappedIn
};
inline constexpr auto kCgroupFigureNames =
    std::to_array<std::string_view>({"memory.usage",
                                     "memory.limit",
                                     "memory.high_limit",
                                     "memory.swap",
                                     "memory.anon",
                                     "memory.file",
                                     "memory.shmem",
                                     "memory.kernel",
                                     "memory.slab_reclaimable",
                                     "memory.slab_unreclaimable",
                                     "memory.page_tables",
                                     "memory.kernel_stacks",
                                     "memory.percpu",
                                     "memory.vmalloc",
                                     "memory.sockets",
                                     "memory.file_dirty",
                                     "memory.file_writeback",
                                     "memory.file_mapped",
                                     "memory.active_file",
                                     "memory.inactive_file",
                                     "events.high",
                                     "events.limit",
                                     "events.oom",
                                     "events.oom_kill",
                                     "pressure.some_us",
                                     "pressure.full_us",
                                     "refaults.file_bytes",
                                     "refaults.swap_bytes"});

namespace fact {

// One figure of a process. The first four are the kinds of page that it holds.
struct Size {
  enum Kind : uint8_t {
    kAnon,
    kFile,
    kShmem,
    kSwap,
    kRss,
    kPss,
    kPssAnon,
    kPssShmem,
    kLazyFree,
    kVirtual,
    // The kernel's high-water mark of RSS.
    kMostRss,
    kGpu,
    kOomScore
  };
  uint32_t upid;
  Kind kind;
  int64_t value;
};

struct Fork {
  uint32_t upid;
  uint32_t parent;
  // As after `vfork`: the child runs in its parent's address space until it execs.
  bool is_borrowing = false;
};

// It comes after the sizes that clear what the old program held.
struct Exec {
  uint32_t upid;
};

// A program has begun to let go of its address space, in `exit`, in `exec` or as a victim.
struct Teardown {
  uint32_t upid;
};

struct ThreadExit {
  uint32_t utid;
};

struct End {
  uint32_t upid;
};

// The first tells where the process has been until then, too.
struct Move {
  uint32_t upid;
  uint32_t cgroup;
};

struct Signal {
  // The first two are sendings, and the others deliveries. Perfetto's traces lack the handler.
  enum Step : uint8_t { kQueued, kNotQueued, kTakenByDefault, kHandled, kTakenSomehow };
  uint32_t utid;
  int32_t number;
  Step step;
  // These two are for a sending.
  bool is_from_kernel = false;
  uint32_t sender_utid = kNone;
};

// In MemoryRecords::marks.
struct Mark {
  uint32_t id;
};

// What the kernel's stack told, as it chose a victim.
struct OomStack {
  enum Cause : uint8_t { kUnknown, kMachineLimit, kCgroupLimit, kSysRq };
  Cause cause;
};

// In MemoryRecords::changes.
struct Sample {
  uint32_t id;
};

// A range of MemoryRecords::items, which may be empty.
struct Inventory {
  uint32_t first_item;
  uint32_t end_item;
};

// A DMA-BUF or ION buffer of the system's heaps has come or gone.
struct Buffer {
  int64_t change;
  // It has only now been found.
  bool is_older = false;
};

// One figure of the machine. Those of kMeminfo and kHidden that have one time are one poll.
struct MachineCount {
  enum Source : uint8_t { kMeminfo, kHidden, kVmstat, kHeap, kGpu };
  Source source;
  // That of its counter.
  StringId name;
  int64_t value;
};

// Those of one cgroup that have one time are one poll.
struct CgroupCount {
  uint32_t cgroup;
  CgroupFigure figure;
  int64_t value;
};

}  // namespace fact

using MemoryFact =
    std::variant<fact::Size, fact::Fork, fact::Exec, fact::Teardown, fact::ThreadExit, fact::End,
                 fact::Move, fact::Signal, fact::Mark, fact::OomStack, fact::Sample,
                 fact::Inventory, fact::Buffer, fact::MachineCount, fact::CgroupCount>;

struct FactRow {
  int64_t ts;
  // How many rows of counters came before it.
  uint32_t counters_before;
  MemoryFact fact;
};

// How a container knows a file.
struct ContainerFile {
  bool operator==(const ContainerFile&) const = default;

  uint32_t cgroup = kNone;
  StringId path = StringId::kNull;
};

struct MemoryRecords {
  // What a sample stands for. Zero if pages were not sampled.
  int64_t sample_interval = 0;
  bool has_lost_samples = false;
  // Pages were sampled only while shared memory or the kernel's was rising.
  bool samples_only_rises = false;
  // The recorder ran without root, so its inventories lack most things.
  bool is_unprivileged = false;
  Rows<SampledOwner> owners;
  Rows<SampleChange> changes;
  Rows<InventoryItemRow> items;
  // By an item's name, which stays the same whether or not its container is known yet.
  std::multimap<std::string, ContainerFile, std::less<>> container_files;
  std::vector<KillMark> marks;
  Rows<FactRow> facts;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_MEMORY_RECORDS_H_
