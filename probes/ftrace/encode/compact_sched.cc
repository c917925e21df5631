#include "probes/ftrace/encode/compact_sched.h"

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

constexpr size_t kColumnCapacity = (CompactSched::kMaxRows + 2) * kMaxVarintSize;
constexpr size_t kNumbersInOrigin = 7;

// Finds fields of the shape that the columns expect, and counts them.
class ShapeCheck {
 public:
  explicit ShapeCheck(const EventFormat& format) : format_(format) {}

  // Three fields in a row, whose names start with the prefix.
  uint32_t Task(const std::string& prefix) {
    const uint32_t offset = Find(prefix + "comm", FieldKind::kString, 16);
    is_in_order_ &= Integer(prefix + "pid") == offset + 16;
    is_in_order_ &= Integer(prefix + "prio") == offset + 20;
    return offset;
  }
  uint32_t Integer(std::string_view name, uint32_t size = 4) {
    return Find(name, FieldKind::kInteger, size);
  }
  bool FoundAll(size_t expected) const {
    return is_in_order_ && found_ == expected && format_.fields.size() == expected;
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
  bool is_in_order_ = true;
};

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
  switch_ = {shape.Task("prev_"), shape.Integer("prev_state", state_size), shape.Task("next_"),
             state_size};
  return shape.FoundAll(7);
}

bool CompactSched::AcceptWakingFormat(const EventFormat& format) {
  ShapeCheck shape(format);
  waking_ = {shape.Task(""), shape.Integer("target_cpu"), shape.Integer("success")};
  return waking_.success == 0 ? shape.FoundAll(4) : shape.FoundAll(5) && waking_.target_cpu != 0;
}

uint32_t CompactSched::Intern(const Task& task) {
  NameSlot& slot = names_[(task.name[0] + task.name[1] * 31) * 0x9e3779b97f4a7c15 >> 57];
  if (slot.place == 0 || !slot.task.HasNameOf(task)) {
    const char* text = reinterpret_cast<const char*>(task.name);
    const size_t size = strnlen(text, sizeof(task.name));
    intern_table_ += static_cast<char>(MakeTag(out::kInternTable, WireType::kBytes));
    intern_table_ += static_cast<char>(size);
    intern_table_.append(text, size);
    slot = {task, ++interned_};
  }
  return slot.place - 1;
}

void CompactSched::Encode(const char* in_record, EncodedTask* slot) {
  const auto task = LoadUnaligned<Task>(in_record);
  slot->task = task;
  slot->pid.Set(task.pid());
  slot->prio.Set(task.prio());
  slot->name.Set(Intern(task));
}

size_t CompactSched::Size() const {
  size_t size = intern_table_.size();
  for (int column = 0; column < kColumnCount; ++column) size += ends_[column] - starts_[column];
  return size;
}

void CompactSched::AddOrigin(const char* record) {
  const auto leaving = LoadUnaligned<Task>(record + switch_.prev);
  running_common_bits_ = LoadUnaligned<uint16_t>(record + 2);
  Put(kSwitchOrigin, switches_);
  Put(kSwitchOrigin, LoadUnaligned<int32_t>(record + 4));
  Put(kSwitchOrigin, running_common_bits_ & 0xff);
  Put(kSwitchOrigin, running_common_bits_ >> 8);
  Put(kSwitchOrigin, leaving.pid());
  Put(kSwitchOrigin, leaving.prio());
  Put(kSwitchOrigin, Intern(leaving));
}

char* CompactSched::Write(char* out) {
  if (rows() == 0) return out;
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
  names_ = {};
  // No record can have these: an ID that belongs in another slot, and more than 16 bits.
  for (size_t slot = 0; slot < kTaskSlots; ++slot) tasks_[slot].task.id_and_prio = slot + 1;
  running_common_bits_ = UINT32_MAX;
  interned_ = switches_ = wakings_ = 0;
  last_switch_time_ = last_waking_time_ = 0;
}

}  // namespace tracerd
