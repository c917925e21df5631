#ifndef TRACERD_PROBES_FTRACE_COMPACT_SCHED_H_
#define TRACERD_PROBES_FTRACE_COMPACT_SCHED_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "probes/ftrace/event_format.h"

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

  bool is_full() const { return rows_ >= kMaxRows; }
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

  struct Comm {
    // The default would loop over the array.
    bool operator==(const Comm& other) const {
      return words[0] == other.words[0] && words[1] == other.words[1];
    }
    uint64_t words[2];
  };

  // What the next switch has, if it follows from the last.
  struct Running {
    bool operator==(const Running&) const = default;
    Comm comm;
    int32_t pid;
    int32_t prio;
    int32_t common_pid;
    uint32_t common_bits;
  };

  struct CacheSlot {
    Comm comm;
    // One more than the index, or zero.
    uint32_t place;
  };

  void Put(Column column, uint64_t value);
  uint32_t Intern(Comm comm);
  // Returns its place.
  uint32_t AddName(Comm comm);
  void Clear();

  struct {
    uint32_t prev_comm, prev_pid, prev_prio, prev_state, next_comm, next_pid, next_prio, state_size;
  } switch_{};
  struct {
    uint32_t comm, pid, prio, target_cpu, success;
  } waking_{};

  std::unique_ptr<char[]> storage_;
  std::array<char*, kColumnCount> starts_{};
  std::array<char*, kColumnCount> ends_{};
  // Serialized. A name can appear twice when the cache has lost it.
  std::string intern_table_;
  uint32_t interned_ = 0;
  std::array<CacheSlot, 128> cache_{};
  size_t rows_ = 0;

  uint32_t switches_ = 0;
  uint64_t last_switch_time_ = 0;
  uint64_t last_waking_time_ = 0;
  Running running_{};
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_COMPACT_SCHED_H_
