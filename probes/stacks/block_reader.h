// Passes the sampled blocks of a heap from their BPF program on to HeldMemory.

#ifndef TRACERD_PROBES_STACKS_BLOCK_READER_H_
#define TRACERD_PROBES_STACKS_BLOCK_READER_H_

#include <memory>
#include <string_view>

#include "probes/bpf/bpf_object.h"
#include "probes/stacks/held_memory.h"
#include "probes/stacks/stack_assembler.h"

namespace tracerd {

// A job for a worker.
Result<std::shared_ptr<BpfObject>> LoadBlockProgram(std::string_view elf);
// Calls back with the program, or with why there is none.
void LoadBlockProgram(const SourceContext& context, std::string_view elf, Worker* worker,
                      const std::function<void(Result<std::shared_ptr<BpfObject>>)>& then);

class BlockReader {
 public:
  BlockReader(const SourceContext& context, StackSource* stacks,
              std::shared_ptr<BpfObject> program);

  void Start();
  void Drain();
  // Blocks that come from then on are left out.
  void Stop();
  // Takes blocks out of the kernel's table, once HeldMemory has let go of them.
  void EraseBlocks(int32_t pid, const std::vector<uint64_t>& addresses);

  HeldMemory& held() { return held_; }
  const std::shared_ptr<BpfObject>& program() const { return program_; }

 private:
  void Add(std::string_view bytes);

  StackSource* const stacks_;
  const std::shared_ptr<BpfObject> program_;
  const uint64_t interval_;
  StackAssembler assembler_;
  HeldMemory held_;
  bool has_stopped_ = false;
  Watch filling_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_BLOCK_READER_H_
