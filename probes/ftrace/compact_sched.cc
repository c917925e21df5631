#include "probes/ftrace/compact_sched.h"

#include <cstring>

#include "protos/field_numbers.h"
#include "protos/varint.h"

namespace tracerd {
namespace {

namespace out = fields::FtraceEventBundle::CompactSched;

// In the order of CompactSched::Column.
constexpr uint32_t kColumnNumbers[] = {out::kSwitchTimestamp,     out::kSwitchPrevState,
                                       out::kSwitchNextPid,       out::kSwitchNextPrio,
                                       out::kSwitchNextCommIndex, out::kSwitchOrigin,
                                       out::kWakingTimestamp,     out::kWakingPid,
                                       out::kWakingTargetCpu,     out::kWakingPrio,
                                       out::kWakingCommIndex,     out::kWakingCommonFlags,
                                       out::kWakingCommonPid,     out::kWakingCommonPreemptCount,
                                       out::kWakingSuccess};

constexpr size_t kColumnCapacity = (CompactSched::kMaxRows + 1) * kMaxVarintSize;
constexpr size_t kNumbersInOrigin = 7;

// Finds fields of the shape that the columns expect, and counts them.
class ShapeCheck {
 public:
  explicit ShapeCheck(const EventFormat& format) : format_(format) {}

  uint32_t Comm(std::string_view name) { return Find(name, FieldKind::kString, 16); }
  uint32_t Integer(std::string_view name, uint32_t size = 4) {
    return Find(name, FieldKind::kInteger, size);
  }
  bool FoundAll(size_t expected) const {
    return found_ == expected && format_.fields.size() == expected;
  }

 private:
  uint32_t Find(std::string_view name, FieldKind kind, uint32_t size) {
    const FieldFormat* field = format_.FindField(name);
    if (field == nullptr || field->kind != kind || field->size != size ||
        field->storage != FieldStorage::kInline)
      return 0;
    if (kind == FieldKind::kInteger && !field->is_signed) return 0;
    ++found_;
    return field->offset;
  }

  const EventFormat& format_;
  size_t found_ = 0;
};

int32_t LoadInt(const char* record, uint32_t offset) {
  return LoadUnaligned<int32_t>(record + offset);
}

}  // namespace

CompactSched::CompactSched()
    : storage_(new char[kColumnCapacity * (kColumnCount - 1 + kNumbersInOrigin)]) {
  char* next = storage_.get();
  for (int column = 0; column < kColumnCount; ++column) {
    starts_[column] = next;
    next += kColumnCapacity * (column == kSwitchOrigin ? kNumbersInOrigin : 1);
  }
  Clear();
}

bool CompactSched::AcceptSwitchFormat(const EventFormat& format) {
  const FieldFormat* state = format.FindField("prev_state");
  const uint32_t state_size = state != nullptr && state->size == 4 ? 4 : 8;
  ShapeCheck shape(format);
  switch_ = {shape.Comm("prev_comm"),    shape.Integer("prev_pid"),
             shape.Integer("prev_prio"), shape.Integer("prev_state", state_size),
             shape.Comm("next_comm"),    shape.Integer("next_pid"),
             shape.Integer("next_prio"), state_size};
  return shape.FoundAll(7);
}

bool CompactSched::AcceptWakingFormat(const EventFormat& format) {
  ShapeCheck shape(format);
  waking_ = {shape.Comm("comm"), shape.Integer("pid"), shape.Integer("prio"),
             shape.Integer("target_cpu"), shape.Integer("success")};
  return waking_.success == 0 ? shape.FoundAll(4) : shape.FoundAll(5) && waking_.target_cpu != 0;
}

[[gnu::always_inline]] inline void CompactSched::Put(Column column, uint64_t value) {
  ends_[column] = PutVarintWide(ends_[column], value);
}

[[gnu::noinline]] uint32_t CompactSched::AddName(Comm comm) {
  const char* text = reinterpret_cast<const char*>(comm.words);
  const size_t size = strnlen(text, sizeof(comm));
  intern_table_ += static_cast<char>(MakeTag(out::kInternTable, WireType::kBytes));
  intern_table_ += static_cast<char>(size);
  intern_table_.append(text, size);
  return ++interned_;
}

[[gnu::always_inline]] inline uint32_t CompactSched::Intern(Comm comm) {
  CacheSlot& slot = cache_[(comm.words[0] + comm.words[1] * 31) * 0x9e3779b97f4a7c15 >> 57];
  if (slot.place == 0 || slot.comm != comm) [[unlikely]]
    slot = {comm, AddName(comm)};
  return slot.place - 1;
}

size_t CompactSched::Size() const {
  size_t size = intern_table_.size();
  for (int column = 0; column < kColumnCount; ++column) size += ends_[column] - starts_[column];
  return size;
}

void CompactSched::AddSwitch(uint64_t timestamp, const char* record) {
  const Running leaving{LoadUnaligned<Comm>(record + switch_.prev_comm),
                        LoadInt(record, switch_.prev_pid), LoadInt(record, switch_.prev_prio),
                        LoadInt(record, 4), LoadUnaligned<uint16_t>(record + 2)};
  if (switches_ == 0 || leaving != running_) {
    Put(kSwitchOrigin, switches_);
    Put(kSwitchOrigin, leaving.common_pid);
    Put(kSwitchOrigin, leaving.common_bits & 0xff);
    Put(kSwitchOrigin, leaving.common_bits >> 8);
    Put(kSwitchOrigin, leaving.pid);
    Put(kSwitchOrigin, leaving.prio);
    Put(kSwitchOrigin, Intern(leaving.comm));
  }
  const int32_t next_pid = LoadInt(record, switch_.next_pid);
  running_ = {LoadUnaligned<Comm>(record + switch_.next_comm), next_pid,
              LoadInt(record, switch_.next_prio), next_pid, leaving.common_bits};
  Put(kSwitchTimestamp, timestamp - std::exchange(last_switch_time_, timestamp));
  Put(kSwitchPrevState, switch_.state_size == 8
                            ? LoadUnaligned<int64_t>(record + switch_.prev_state)
                            : LoadInt(record, switch_.prev_state));
  Put(kSwitchNextPid, running_.pid);
  Put(kSwitchNextPrio, running_.prio);
  Put(kSwitchNextComm, Intern(running_.comm));
  ++switches_;
  ++rows_;
}

void CompactSched::AddWaking(uint64_t timestamp, const char* record) {
  Put(kWakingTimestamp, timestamp - std::exchange(last_waking_time_, timestamp));
  Put(kWakingPid, LoadInt(record, waking_.pid));
  Put(kWakingTargetCpu, LoadInt(record, waking_.target_cpu));
  Put(kWakingPrio, LoadInt(record, waking_.prio));
  Put(kWakingComm, Intern(LoadUnaligned<Comm>(record + waking_.comm)));
  Put(kWakingFlags, static_cast<uint8_t>(record[2]));
  Put(kWakingCommonPid, LoadInt(record, 4));
  Put(kWakingPreemptCount, static_cast<uint8_t>(record[3]));
  if (waking_.success != 0) Put(kWakingSuccess, LoadInt(record, waking_.success));
  ++rows_;
}

char* CompactSched::Write(char* out) {
  if (rows_ == 0) return out;
  *out = MakeTag(fields::FtraceEventBundle::kCompactSched, WireType::kBytes);
  char* const length = out + 1;
  out = length + kPaddedLengthSize;
  out += intern_table_.copy(out, intern_table_.size());
  for (int column = 0; column < kColumnCount; ++column) {
    const size_t size = ends_[column] - starts_[column];
    if (size == 0) continue;
    out = PutVarint(PutVarint(out, MakeTag(kColumnNumbers[column], WireType::kBytes)), size);
    std::memcpy(out, starts_[column], size);
    out += size;
  }
  PutPaddedLength(length, out);
  Clear();
  return out;
}

void CompactSched::Clear() {
  ends_ = starts_;
  intern_table_.clear();
  cache_ = {};
  interned_ = switches_ = 0;
  rows_ = 0;
  last_switch_time_ = last_waking_time_ = 0;
}

}  // namespace tracerd
