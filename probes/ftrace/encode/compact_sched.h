#ifndef TRACERD_PROBES_FTRACE_ENCODE_COMPACT_SCHED_H_
#define TRACERD_PROBES_FTRACE_ENCODE_COMPACT_SCHED_H_

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "formats/event_format.h"
#include "protos/varint.h"

namespace tracerd {

// Collects one bundle's sched_switch and sched_waking events as packed columns.
class CompactSched {
 public:
  static constexpr size_t kMaxRows = 2048;
  // Twelve numbers and two names.
  static constexpr size_t kMaxRowSize = 12 * 10 + 2 * 18;
  // Bounds one row, together with the tags and lengths that Write adds to Size().
  static constexpr size_t kOverhead = 512;

  CompactSched();

  // False if the format has fields that the columns have no place for.
  bool AcceptSwitchFormat(const EventFormat& format);
  bool AcceptWakingFormat(const EventFormat& format);

  // The record must be as long as its format says.
  void AddSwitch(uint64_t timestamp, const char* record);
  void AddWaking(uint64_t timestamp, const char* record);

  size_t rows() const { return switches_ + wakings_; }
  // Of the columns' content.
  size_t Size() const;
  // Writes the bundle's field, if there are rows, and starts anew.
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

  // A name, an ID and a priority, as they lie in a record.
  struct Task {
    bool HasNameOf(const Task& other) const {
      return name[0] == other.name[0] && name[1] == other.name[1];
    }
    bool operator==(const Task& other) const {
      return HasNameOf(other) && id_and_prio == other.id_and_prio;
    }
    int32_t pid() const { return static_cast<int32_t>(id_and_prio); }
    int32_t prio() const { return static_cast<int32_t>(id_and_prio >> 32); }

    uint64_t name[2];
    uint64_t id_and_prio;
  };

  struct Varint {
    void Set(uint64_t value) { size = PutVarintWide(bytes, value) - bytes; }

    char bytes[15];
    uint8_t size;
  };

  struct EncodedTask {
    Task task;
    Varint pid;
    Varint prio;
    Varint name;
  };

  struct NameSlot {
    Task task;
    // One more than the index, or zero.
    uint32_t place;
  };

  static constexpr size_t kTaskSlots = 128;

  void Put(Column column, uint64_t value) { ends_[column] = PutVarintWide(ends_[column], value); }
  void Put(Column column, const Varint& value) {
    char* const end = ends_[column];
    ends_[column] = end + value.size;
    std::memcpy(end, &value, sizeof(value));
  }
  const EncodedTask& Encoded(const char* in_record) {
    const auto task = LoadUnaligned<Task>(in_record);
    EncodedTask& slot = tasks_[task.id_and_prio % kTaskSlots];
    if (slot.task != task) [[unlikely]]
      Encode(in_record, &slot);
    return slot;
  }
  void Encode(const char* in_record, EncodedTask* slot);
  uint32_t Intern(const Task& task);
  // Writes out what a switch usually leaves to be told from the one before.
  void AddOrigin(const char* record);
  void Clear();

  // Offsets in the records.
  struct {
    uint32_t prev, prev_state, next, state_size;
  } switch_{};
  struct {
    uint32_t task, target_cpu, success;
  } waking_{};

  std::unique_ptr<char[]> storage_;
  std::array<char*, kColumnCount> starts_{};
  std::array<char*, kColumnCount> ends_{};
  // Serialized. A name can appear twice when the cache has lost it.
  std::string intern_table_;
  uint32_t interned_ = 0;
  std::array<NameSlot, 128> names_{};
  // By ID.
  std::array<EncodedTask, kTaskSlots> tasks_{};

  uint32_t switches_ = 0;
  uint32_t wakings_ = 0;
  uint64_t last_switch_time_ = 0;
  uint64_t last_waking_time_ = 0;
  // What the next switch has, if it follows from the last.
  Task running_{};
  uint32_t running_common_bits_ = 0;
};

inline void CompactSched::AddSwitch(uint64_t timestamp, const char* record) {
  if (LoadUnaligned<Task>(record + switch_.prev) != running_ ||
      LoadUnaligned<int32_t>(record + 4) != running_.pid() ||
      LoadUnaligned<uint16_t>(record + 2) != running_common_bits_) [[unlikely]]
    AddOrigin(record);
  const EncodedTask& next = Encoded(record + switch_.next);
  running_ = next.task;
  ++switches_;
  Put(kSwitchTimestamp, timestamp - std::exchange(last_switch_time_, timestamp));
  const char* const state = record + switch_.prev_state;
  Put(kSwitchPrevState,
      switch_.state_size == 8 ? LoadUnaligned<int64_t>(state) : LoadUnaligned<int32_t>(state));
  Put(kSwitchNextPid, next.pid);
  Put(kSwitchNextPrio, next.prio);
  Put(kSwitchNextComm, next.name);
}

inline void CompactSched::AddWaking(uint64_t timestamp, const char* record) {
  const EncodedTask& woken = Encoded(record + waking_.task);
  ++wakings_;
  Put(kWakingTimestamp, timestamp - std::exchange(last_waking_time_, timestamp));
  Put(kWakingPid, woken.pid);
  Put(kWakingPrio, woken.prio);
  Put(kWakingComm, woken.name);
  Put(kWakingTargetCpu, LoadUnaligned<int32_t>(record + waking_.target_cpu));
  Put(kWakingFlags, static_cast<uint8_t>(record[2]));
  Put(kWakingCommonPid, LoadUnaligned<int32_t>(record + 4));
  Put(kWakingPreemptCount, static_cast<uint8_t>(record[3]));
  if (waking_.success != 0) Put(kWakingSuccess, LoadUnaligned<int32_t>(record + waking_.success));
}

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_ENCODE_COMPACT_SCHED_H_
