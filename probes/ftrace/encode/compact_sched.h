// The encoder for sched_switch and sched_waking, in Perfetto's CompactSched form.
//
// These two events are most of a scheduling trace, and they repeat themselves: a few tasks take
// turns, and the task that a switch leaves is the one that the switch before it entered. As
// ordinary events, each would spell out its tasks' names again, with a tag before every field.
//
// So a bundle holds them as a table, with one packed column of varints for each field. A time is
// stored as the distance from the row before, and a name as an index into a list of names. A switch
// stores only the task that it enters. Where the rest does not follow from the row before, as in a
// bundle's first row or after a loss, an *origin* spells it out. For example:
//
//   switch                          timestamp   next_pid   next_comm   origin
//   at 1000, from sh 7 to cat 9     1000        9          1           row 0 leaves 7, name 0
//   at 1040, from cat 9 to sh 7     40          7          0
//   at 1100, from sh 7 to cat 9     60          9          1
//
//   names: "sh", "cat"
//
// Since the same tasks keep coming back, the encoder also caches the varints of each, and a row for
// a known task is mostly copied. protos/ftrace.proto defines the columns.

#ifndef TRACERD_PROBES_FTRACE_ENCODE_COMPACT_SCHED_H_
#define TRACERD_PROBES_FTRACE_ENCODE_COMPACT_SCHED_H_

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "formats/event_format.h"
#include "protos/varint.h"

namespace tracerd {

// Collects the rows of one bundle, and so of one CPU, at a time.
class CompactSched {
 public:
  // The caller must Write before it adds more.
  static constexpr size_t kMaxRows = 2048;
  // The most that a row adds to Size(). That is a switch with an origin: twelve numbers, and two
  // new names of 16 bytes, each with a tag and a length.
  static constexpr size_t kMaxRowSize = 12 * kMaxVarintSize + 2 * (16 + 2);
  // Bounds one row, together with the tags and lengths that Write adds to Size().
  static constexpr size_t kOverhead = 512;

  CompactSched();

  // Learns where the fields are. False if they are not exactly those that the columns hold, and
  // then no such record may be added.
  bool AcceptSwitchFormat(const EventFormat& format);
  bool AcceptWakingFormat(const EventFormat& format);

  // The record must be as long as its format says.
  void AddSwitch(uint64_t timestamp, const char* record);
  void AddWaking(uint64_t timestamp, const char* record);

  size_t rows() const { return switches_ + wakings_; }
  // The bytes in the columns and in the list of names.
  size_t Size() const;
  // Writes the bundle's field, if there are rows, and starts anew. Returns the end of the field.
  char* Write(char* out);

 private:
  enum Column {
    kSwitchTimestamp,
    kSwitchPrevState,
    kSwitchNextPid,
    kSwitchNextPrio,
    kSwitchNextComm,
    kSwitchOrigin,
    kWakingTimestamp,
    kWakingPid,
    kWakingTargetCpu,
    kWakingPrio,
    kWakingComm,
    kWakingFlags,
    kWakingCommonPid,
    kWakingPreemptCount,
    kWakingSuccess,
    kColumnCount,
  };

  // The fields `char comm[16]; int pid; int prio;` as they lie in a record. They are held as three
  // words, so that comparing two tasks takes three steps.
  struct Task {
    bool HasNameOf(const Task& other) const {
      return name[0] == other.name[0] && name[1] == other.name[1];
    }
    bool operator==(const Task& other) const {
      return HasNameOf(other) && pid_and_prio == other.pid_and_prio;
    }
    int32_t pid() const { return static_cast<int32_t>(pid_and_prio); }
    int32_t prio() const { return static_cast<int32_t>(pid_and_prio >> 32); }

    uint64_t name[2];
    uint64_t pid_and_prio;
  };

  // A number that is encoded already. It is padded to 16 bytes, which one move can copy.
  struct Varint {
    void Set(uint64_t value) { size = PutVarintWide(bytes, value) - bytes; }

    char bytes[15];
    uint8_t size;
  };

  struct CachedTask {
    Task task;
    Varint pid;
    Varint prio;
    Varint name_index;
  };

  struct CachedName {
    // Only its name matters.
    Task task;
    uint32_t index;
    bool is_used;
  };

  // Where the fields start in a record.
  struct SwitchLayout {
    uint32_t prev_task;
    uint32_t prev_state;
    uint32_t next_task;
    // The state is a `long`.
    bool has_64_bit_state;
  };
  struct WakingLayout {
    uint32_t task;
    uint32_t target_cpu;
    // Only older kernels have this field.
    std::optional<uint32_t> success;
  };

  // In both caches, each key has one slot, and a newcomer evicts whatever is there.
  static constexpr size_t kTaskSlots = 128;
  static constexpr int kNameSlotBits = 7;

  // The common fields, which every record starts with.
  static uint8_t CommonFlags(const char* record) { return record[2]; }
  static uint8_t PreemptCount(const char* record) { return record[3]; }
  static int32_t CommonPid(const char* record) { return LoadUnaligned<int32_t>(record + 4); }
  // The flags and the preempt count in one load.
  static uint16_t CommonBits(const char* record) { return LoadUnaligned<uint16_t>(record + 2); }

  static size_t TaskSlot(const Task& task) { return task.pid_and_prio % kTaskSlots; }
  static size_t NameSlot(const Task& task);

  void Put(Column column, uint64_t value);
  void Put(Column column, const Varint& value);
  size_t ColumnSize(int column) const { return ends_[column] - starts_[column]; }

  bool FollowsLastSwitch(const char* record) const;
  void AddOrigin(const char* record);
  int64_t PrevState(const char* record) const;

  // `task_fields` points at a Task in a record.
  const CachedTask& LookUpTask(const char* task_fields);
  void CacheTask(const char* task_fields, CachedTask* slot);
  // Returns the index of the task's name in the list, to which it adds a new one.
  uint32_t InternName(const Task& task);

  void Clear();
  void ClearTaskCache();

  SwitchLayout switch_{};
  WakingLayout waking_{};

  // Each column has a part of the storage that is large enough for kMaxRows.
  std::unique_ptr<char[]> storage_;
  std::array<char*, kColumnCount> starts_{};
  std::array<char*, kColumnCount> ends_{};

  // Serialized. A name that was evicted from the cache is listed again, which does no harm.
  std::string name_list_;
  uint32_t name_count_ = 0;
  std::array<CachedName, 1 << kNameSlotBits> name_cache_{};
  std::array<CachedTask, kTaskSlots> task_cache_{};

  uint32_t switches_ = 0;
  uint32_t wakings_ = 0;
  uint64_t last_switch_time_ = 0;
  uint64_t last_waking_time_ = 0;
  // What a reader assumes of a switch that has no origin.
  Task running_task_{};
  uint32_t running_common_bits_ = 0;
};

// What follows runs for every event, and is here to be inlined into the loop over a page.

inline void CompactSched::AddSwitch(uint64_t timestamp, const char* record) {
  if (!FollowsLastSwitch(record)) [[unlikely]]
    AddOrigin(record);
  const CachedTask& next = LookUpTask(record + switch_.next_task);
  running_task_ = next.task;
  ++switches_;
  const uint64_t elapsed = timestamp - last_switch_time_;
  last_switch_time_ = timestamp;

  Put(kSwitchTimestamp, elapsed);
  Put(kSwitchPrevState, PrevState(record));
  Put(kSwitchNextPid, next.pid);
  Put(kSwitchNextPrio, next.prio);
  Put(kSwitchNextComm, next.name_index);
}

inline void CompactSched::AddWaking(uint64_t timestamp, const char* record) {
  const CachedTask& woken = LookUpTask(record + waking_.task);
  ++wakings_;
  const uint64_t elapsed = timestamp - last_waking_time_;
  last_waking_time_ = timestamp;

  Put(kWakingTimestamp, elapsed);
  Put(kWakingPid, woken.pid);
  Put(kWakingPrio, woken.prio);
  Put(kWakingComm, woken.name_index);
  Put(kWakingTargetCpu, LoadUnaligned<int32_t>(record + waking_.target_cpu));
  Put(kWakingFlags, CommonFlags(record));
  Put(kWakingCommonPid, CommonPid(record));
  Put(kWakingPreemptCount, PreemptCount(record));
  if (waking_.success) Put(kWakingSuccess, LoadUnaligned<int32_t>(record + *waking_.success));
}

inline bool CompactSched::FollowsLastSwitch(const char* record) const {
  return LoadUnaligned<Task>(record + switch_.prev_task) == running_task_ &&
         CommonPid(record) == running_task_.pid() && CommonBits(record) == running_common_bits_;
}

inline int64_t CompactSched::PrevState(const char* record) const {
  const char* const state = record + switch_.prev_state;
  return switch_.has_64_bit_state ? LoadUnaligned<int64_t>(state) : LoadUnaligned<int32_t>(state);
}

inline const CompactSched::CachedTask& CompactSched::LookUpTask(const char* task_fields) {
  const auto task = LoadUnaligned<Task>(task_fields);
  CachedTask& slot = task_cache_[TaskSlot(task)];
  if (slot.task != task) [[unlikely]]
    CacheTask(task_fields, &slot);
  return slot;
}

inline void CompactSched::Put(Column column, uint64_t value) {
  ends_[column] = PutVarintWide(ends_[column], value);
}

// Copies the padding too. That lands past the column's end, where the next value overwrites it.
inline void CompactSched::Put(Column column, const Varint& value) {
  char* const end = ends_[column];
  ends_[column] = end + value.size;
  std::memcpy(end, &value, sizeof(value));
}

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_ENCODE_COMPACT_SCHED_H_
