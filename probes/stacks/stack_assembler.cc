#include "probes/stacks/stack_assembler.h"

#include <cstddef>

#include "probes/bpf/bpf_object.h"
#include "protos/varint.h"

namespace tracerd {

bool StackAssembler::Add(std::string_view message) {
  switch (message[0]) {
    case kStackBegun:
      Begin(message);
      return true;
    case kStackContinued:
      AddChunk(message);
      return true;
    default:
      return false;
  }
}

void StackAssembler::Begin(std::string_view message) {
  const auto begun = MessageFrom<StackMessage>(message);
  Assembled& assembled = stacks_[{begun.time, begun.tid}];
  assembled.stack.pid = static_cast<int32_t>(begun.pid);
  assembled.stack.has_user_part = true;
  assembled.stack.user.set_time(begun.time);
  SetKernelRegisters(begun.registers, &assembled.stack.user);
  assembled.stack_pointer = begun.registers[OwnRegisterLayout().stack_pointer];
  latest_[begun.tid] = begun.time;
}

void StackAssembler::AddChunk(std::string_view message) {
  // Beyond this, stacks come without their memory.
  constexpr size_t kMostBytes = 32 << 20;
  const auto tid = LoadUnaligned<uint32_t>(&message[offsetof(StackChunk, tid)]);
  const auto address = LoadUnaligned<uint64_t>(&message[offsetof(StackChunk, address)]);
  const auto latest = latest_.find(tid);
  if (latest == latest_.end() || bytes_ > kMostBytes) return;
  Assembled& assembled = stacks_.at({latest->second, tid});
  std::string& memory = *assembled.stack.user.mutable_memory();
  const uint64_t copied_to = assembled.stack_pointer + memory.size();
  const uint64_t end = address + kStackChunkSize;
  if (end <= copied_to ||
      end - assembled.stack_pointer > size_t{kMostStackChunks} * kStackChunkSize)
    return;
  bytes_ += end - copied_to;
  // Pages that could not be read are left as zeros.
  if (address > copied_to) memory.append(address - copied_to, '\0');
  memory +=
      message.substr(offsetof(StackChunk, bytes) + (address < copied_to ? copied_to - address : 0));
}

StackAssembler::Assembled StackAssembler::Remove(std::map<Key, Assembled>::iterator entry) {
  const auto [time, tid] = entry->first;
  if (const auto latest = latest_.find(tid); latest != latest_.end() && latest->second == time)
    latest_.erase(latest);
  bytes_ -= entry->second.stack.user.memory().size();
  return std::move(stacks_.extract(entry).mapped());
}

std::optional<StackAssembler::Assembled> StackAssembler::Take(uint32_t tid, uint64_t time) {
  const auto found = stacks_.find({time, tid});
  return found == stacks_.end() ? std::nullopt : std::optional(Remove(found));
}

void StackAssembler::DropBefore(uint64_t time) {
  while (!stacks_.empty() && stacks_.begin()->first.first < time) Remove(stacks_.begin());
}

}  // namespace tracerd
