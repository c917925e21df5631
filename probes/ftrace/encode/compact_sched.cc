#include "probes/ftrace/encode/compact_sched.h"

#include <algorithm>
#include <cstring>

#include "protos/field_numbers.h"
#include "protos/varint.h"

namespace tracerd {
namespace {

namespace numbers = fields::FtraceEventBundle::CompactSched;

// In the order of CompactSched::Column.
constexpr uint32_t kColumnNumbers[] = {
    numbers::kSwitchTimestamp,     numbers::kSwitchPrevState,
    numbers::kSwitchNextPid,       numbers::kSwitchNextPrio,
    numbers::kSwitchNextCommIndex, numbers::kSwitchOrigin,
    numbers::kWakingTimestamp,     numbers::kWakingPid,
    numbers::kWakingTargetCpu,     numbers::kWakingPrio,
    numbers::kWakingCommIndex,     numbers::kWakingCommonFlags,
    numbers::kWakingCommonPid,     numbers::kWakingCommonPreemptCount,
    numbers::kWakingSuccess};

// Room for one number in each row. The two spare ones take what Put writes past a column's end.
constexpr size_t kColumnCapacity = (CompactSched::kMaxRows + 2) * kMaxVarintSize;
constexpr size_t kNumbersInOrigin = 7;

// Wider than a record's 16 bits, so that no switch matches it.
constexpr uint32_t kUnknownCommonBits = UINT32_MAX;

// Finds the fields that the columns hold, and tells whether a format consists of just those.
class FieldFinder {
 public:
  explicit FieldFinder(const EventFormat& format) : format_(format) {}

  // The offset of a name, a pid and a priority that lie in a row and share a prefix.
  uint32_t Task(const std::string& prefix) {
    constexpr uint32_t kNameSize = 16;
    const uint32_t name = Find(prefix + "comm", FieldKind::kString, kNameSize);
    const uint32_t pid = SignedInteger(prefix + "pid");
    const uint32_t prio = SignedInteger(prefix + "prio");
    const bool are_in_a_row = pid == name + kNameSize && prio == pid + sizeof(int32_t);
    if (!are_in_a_row) has_mismatch_ = true;
    return name;
  }

  uint32_t SignedInteger(std::string_view name, uint32_t size = sizeof(int32_t)) {
    return Find(name, FieldKind::kInteger, size);
  }

  // Unless this holds, the offsets mean nothing.
  bool MatchedWholeFormat() const { return !has_mismatch_ && found_ == format_.fields.size(); }

 private:
  static bool HasShape(const FieldFormat& field, FieldKind kind, uint32_t size) {
    const bool is_unsigned_integer = field.kind == FieldKind::kInteger && !field.is_signed;
    return field.kind == kind && field.size == size && field.storage == FieldStorage::kInline &&
           !is_unsigned_integer;
  }

  uint32_t Find(std::string_view name, FieldKind kind, uint32_t size) {
    const FieldFormat* field = format_.FindField(name);
    if (field == nullptr || !HasShape(*field, kind, size)) {
      has_mismatch_ = true;
      return 0;
    }
    ++found_;
    return field->offset;
  }

  const EventFormat& format_;
  size_t found_ = 0;
  bool has_mismatch_ = false;
};

}  // namespace

CompactSched::CompactSched() {
  constexpr size_t kOriginCapacity = kNumbersInOrigin * kColumnCapacity;
  constexpr size_t kOtherColumns = kColumnCount - 1;
  // Left uninitialized, so that its pages take no memory until rows reach them.
  storage_.reset(new char[kOriginCapacity + kOtherColumns * kColumnCapacity]);
  char* next = storage_.get();
  for (int column = 0; column < kColumnCount; ++column) {
    starts_[column] = next;
    next += column == kSwitchOrigin ? kOriginCapacity : kColumnCapacity;
  }
  Clear();
}

bool CompactSched::AcceptSwitchFormat(const EventFormat& format) {
  const FieldFormat* state = format.FindField("prev_state");
  const bool has_64_bit_state = state != nullptr && state->size == sizeof(int64_t);
  const uint32_t state_size = has_64_bit_state ? sizeof(int64_t) : sizeof(int32_t);
  FieldFinder finder(format);
  switch_ = {.prev_task = finder.Task("prev_"),
             .prev_state = finder.SignedInteger("prev_state", state_size),
             .next_task = finder.Task("next_"),
             .has_64_bit_state = has_64_bit_state};
  return finder.MatchedWholeFormat();
}

bool CompactSched::AcceptWakingFormat(const EventFormat& format) {
  FieldFinder finder(format);
  waking_ = {.task = finder.Task(""), .target_cpu = finder.SignedInteger("target_cpu")};
  if (format.FindField("success") != nullptr) waking_.success = finder.SignedInteger("success");
  return finder.MatchedWholeFormat();
}

void CompactSched::AddOrigin(const char* record) {
  const auto leaving = LoadUnaligned<Task>(record + switch_.prev_task);
  const uint32_t row = switches_;
  running_common_bits_ = CommonBits(record);
  Put(kSwitchOrigin, row);
  Put(kSwitchOrigin, CommonPid(record));
  Put(kSwitchOrigin, CommonFlags(record));
  Put(kSwitchOrigin, PreemptCount(record));
  Put(kSwitchOrigin, leaving.pid());
  Put(kSwitchOrigin, leaving.prio());
  Put(kSwitchOrigin, InternName(leaving));
}

void CompactSched::CacheTask(const char* task_fields, CachedTask* slot) {
  const auto task = LoadUnaligned<Task>(task_fields);
  slot->task = task;
  slot->pid.Set(task.pid());
  slot->prio.Set(task.prio());
  slot->name_index.Set(InternName(task));
}

// Fibonacci hashing: after a multiplication by 2^64 over the golden ratio, the top bits depend on
// all the others.
size_t CompactSched::NameSlot(const Task& task) {
  constexpr uint64_t kGoldenMultiplier = 0x9e3779b97f4a7c15;
  const uint64_t folded_name = task.name[0] + task.name[1] * 31;
  return (folded_name * kGoldenMultiplier) >> (64 - kNameSlotBits);
}

uint32_t CompactSched::InternName(const Task& task) {
  CachedName& slot = name_cache_[NameSlot(task)];
  if (slot.is_used && slot.task.HasNameOf(task)) return slot.index;

  const char* const name = reinterpret_cast<const char*>(task.name);
  const size_t size = strnlen(name, sizeof(task.name));
  // The tag and the size are under 128, so each is a varint of one byte.
  name_list_ += static_cast<char>(MakeTag(numbers::kInternTable, WireType::kBytes));
  name_list_ += static_cast<char>(size);
  name_list_.append(name, size);
  slot = {.task = task, .index = name_count_, .is_used = true};
  ++name_count_;
  return slot.index;
}

size_t CompactSched::Size() const {
  size_t size = name_list_.size();
  for (int column = 0; column < kColumnCount; ++column) size += ColumnSize(column);
  return size;
}

char* CompactSched::Write(char* out) {
  if (rows() == 0) return out;
  out = PutVarint(out, MakeTag(fields::FtraceEventBundle::kCompactSched, WireType::kBytes));
  char* const length = out;
  out += kPaddedLengthSize;
  out += name_list_.copy(out, name_list_.size());
  for (int column = 0; column < kColumnCount; ++column) {
    const size_t size = ColumnSize(column);
    if (size == 0) continue;
    out = PutVarint(out, MakeTag(kColumnNumbers[column], WireType::kBytes));
    out = PutVarint(out, size);
    out = std::copy_n(starts_[column], size, out);
  }
  PutPaddedLength(length, out);
  Clear();
  return out;
}

// Every bundle must be readable alone, so nothing carries over to the next.
void CompactSched::Clear() {
  ends_ = starts_;
  name_list_.clear();
  name_count_ = 0;
  name_cache_ = {};
  ClearTaskCache();
  switches_ = 0;
  wakings_ = 0;
  last_switch_time_ = 0;
  last_waking_time_ = 0;
  running_common_bits_ = kUnknownCommonBits;
}

// Gives each slot a pid that belongs in the next one, which no lookup can match. That spares every
// lookup a test for an empty slot.
void CompactSched::ClearTaskCache() {
  for (size_t slot = 0; slot < kTaskSlots; ++slot) task_cache_[slot].task.pid_and_prio = slot + 1;
}

}  // namespace tracerd
