#ifndef TRACERD_PROBES_MEMORY_OWNER_WRITER_H_
#define TRACERD_PROBES_MEMORY_OWNER_WRITER_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "probes/change_writer.h"
#include "probes/memory/held_pages.h"
#include "probes/procfs/task_names.h"
#include "probes/symbols/kernel_frames.h"
#include "protos/field_numbers.h"

namespace tracerd {

// Puts the owners of sampled pages into the trace, with their processes and their stacks.
class OwnerWriter {
 public:
  using NameFrames = std::function<std::vector<KernelFrame>(const KernelStack&)>;

  OwnerWriter(PacketSink* sink, uint8_t buffer, const TaskNames* names, NameFrames name_frames)
      : sink_(sink),
        buffer_(buffer),
        names_(names),
        name_frames_(std::move(name_frames)),
        changes_(sink, buffer, StateTopic::kPageOwner,
                 ChangeWriter::InField(fields::TracePacket::kTracerd)) {}

  // Writes those that have changed, and drops those that hold nothing.
  void WriteChanges(uint64_t time, HeldPages* pages);
  void WriteOomStack(uint64_t time, const KernelStack& stack);
  // Whether it has met a stack of which the kernel's symbols name no frame.
  bool has_nameless_stack() const { return has_nameless_stack_; }

 private:
  bool UpdateProcess(PageOwner* owner, HeldPages* pages) const;
  // Returns whether the stack is in the trace.
  bool WriteIfNew(uint64_t time, KernelStack* stack);
  static WireWriter Encode(const PageOwner& owner);
  void EncodeFrames(const KernelStack& stack, uint32_t field, WireWriter* out);

  PacketSink* const sink_;
  const uint8_t buffer_;
  const TaskNames* const names_;
  const NameFrames name_frames_;
  ChangeWriter changes_;
  int32_t last_owner_id_ = 0;
  int32_t last_stack_id_ = 0;
  bool has_nameless_stack_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_OWNER_WRITER_H_
