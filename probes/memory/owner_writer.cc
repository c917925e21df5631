#include "probes/memory/owner_writer.h"

#include "probes/own_packet.h"

namespace tracerd {
namespace {

namespace field = fields::PageOwner;

// Zero stands for none. By the time that they wrap, the first are long gone.
int32_t NextId(int32_t* last) { return *last = *last % INT32_MAX + 1; }

}  // namespace

// Returns whether anything has changed.
bool OwnerWriter::UpdateProcess(PageOwner* owner, HeldPages* pages) const {
  if (owner->key.tid == 0 || owner->has_exited) return false;
  const std::optional<TaskIdentity> task =
      owner->is_closed ? std::nullopt : names_->Identify(owner->key.tid);
  const bool is_same_thread = task && (owner->pid == 0 || task->born_at == owner->born_at);
  bool has_changed = false;
  if (is_same_thread) {
    const std::string_view cgroup =
        task->moved_at == owner->key.moved_at ? task->cgroup : owner->cgroup;
    has_changed = task->pid != owner->pid || task->name != owner->name || cgroup != owner->cgroup;
    if (has_changed) {
      owner->pid = task->pid;
      owner->name = task->name;
      owner->cgroup = std::string(cgroup);
      owner->born_at = task->born_at;
    }
  }
  const std::optional<TaskIdentity> process = is_same_thread ? task : names_->Identify(owner->pid);
  owner->has_exited =
      !process || process->has_exited || (!is_same_thread && process->born_at > owner->since);
  if (!is_same_thread || owner->has_exited) pages->Close(owner);
  return has_changed || owner->has_exited;
}

void OwnerWriter::WriteChanges(uint64_t time, HeldPages* pages) {
  for (PageOwner& owner : pages->owners()) {
    // The sink is full, and this one is tried again next time.
    if (owner.samples != 0 && owner.key.stack && !WriteIfNew(time, owner.key.stack.get())) continue;
    const bool has_new_process = owner.samples != 0 && UpdateProcess(&owner, pages);
    if (!has_new_process && owner.samples == owner.written_samples &&
        owner.exact_samples == owner.written_exact_samples)
      continue;
    owner.written_samples = owner.samples;
    owner.written_exact_samples = owner.exact_samples;
    if (owner.id == 0) owner.id = NextId(&last_owner_id_);
    WireWriter value;
    value.Bytes(fields::TracerdPacket::kPageOwner, Encode(owner).bytes());
    if (owner.samples == 0) {
      changes_.End(owner.id, time, std::move(value));
    } else {
      changes_.Set(owner.id, time, std::move(value));
    }
  }
  changes_.Write();
  pages->DropEmptyOwners();
}

bool OwnerWriter::WriteIfNew(uint64_t time, KernelStack* stack) {
  if (stack->id != 0) return true;
  const int32_t id = NextId(&last_stack_id_);
  WireWriter message;
  message.Integer(fields::PageStack::kId, id);
  EncodeFrames(*stack, fields::PageStack::kFrame, &message);
  if (sink_->WriteState({StateTopic::kPageStack, id}, time,
                        OwnPacket(time, fields::TracerdPacket::kPageStack, message)))
    stack->id = id;
  return stack->id != 0;
}

WireWriter OwnerWriter::Encode(const PageOwner& owner) {
  WireWriter out;
  out.Integer(field::kId, owner.id);
  if (owner.samples == 0) return out;
  out.Integer(field::kSamples, owner.samples);
  if (owner.exact_samples != 0) out.Integer(field::kExactSamples, owner.exact_samples);
  out.Integer(field::kMobility, owner.key.mobility);
  if (owner.key.use != 0) out.Integer(field::kUse, owner.key.use);
  if (owner.key.stack) out.Integer(field::kStackId, owner.key.stack->id);
  if (owner.pid == 0) return out;
  out.Integer(field::kPid, owner.pid);
  out.Bytes(field::kName, owner.name);
  if (!owner.cgroup.empty()) out.Bytes(field::kCgroup, owner.cgroup);
  out.Integer(field::kSinceTs, owner.since);
  if (owner.has_exited) out.Integer(field::kHasExited, true);
  return out;
}

void OwnerWriter::EncodeFrames(const KernelStack& stack, uint32_t frame_field, WireWriter* out) {
  bool has_name = false;
  for (const KernelFrame& frame : name_frames_(stack)) {
    has_name |= !frame.function.empty();
    out->Bytes(frame_field, frame.module.empty()
                                ? std::string(frame.function)
                                : fmt::format("{} [{}]", frame.function, frame.module));
  }
  has_nameless_stack_ |= !has_name && !stack.addresses.empty();
}

void OwnerWriter::WriteOomStack(uint64_t time, const KernelStack& stack) {
  WireWriter message;
  EncodeFrames(stack, fields::OomStack::kFrame, &message);
  sink_->WriteData(buffer_, time, OwnPacket(time, fields::TracerdPacket::kOomStack, message));
}

}  // namespace tracerd
