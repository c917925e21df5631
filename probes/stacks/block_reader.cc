#include "probes/stacks/block_reader.h"

#include "base/clock.h"
#include "protos/trace_format.h"

namespace tracerd {

Result<std::shared_ptr<BpfObject>> LoadBlockProgram(std::string_view elf) {
  static constexpr uint32_t kRingSize = 8 << 20;
  return BpfObject::Load({elf, std::string(BytesOf(OwnRegisterLayout())), {{"ring", kRingSize}}});
}

void LoadBlockProgram(const SourceContext& context, std::string_view elf, Worker* worker,
                      const std::function<void(Result<std::shared_ptr<BpfObject>>)>& then) {
  if (!context.settings.ftrace->uses_bpf) return then(Error("it takes BPF, which is disabled"));
  worker->Run([elf] { return LoadBlockProgram(elf); }, then);
}

BlockReader::BlockReader(const SourceContext& context, StackSource* stacks,
                         std::shared_ptr<BpfObject> program)
    : stacks_(stacks),
      program_(std::move(program)),
      interval_(context.settings.memory->heap_sample_size),
      held_(context, stacks, interval_),
      filling_(Watch::Readable(context.loop, program_->wake_fd(), [this] { Drain(); })) {}

void BlockReader::Start() {
  program_->SetBlockInterval(interval_);
  program_->Start();
  filling_.Start();
}

void BlockReader::Stop() {
  program_->Stop();
  Drain();
  filling_.Stop();
  has_stopped_ = true;
}

void BlockReader::Drain() {
  if (has_stopped_) return;
  const uint64_t began_at = BootNanos();
  program_->ReadRing([this](std::string_view bytes) { Add(bytes); });
  assembler_.DropBefore(began_at - kNanosPerSecond);
  // The interval doubles with each sixteenth of the table, which therefore has room for any heap.
  constexpr uint64_t kLargestInterval = 1 << 30;
  const size_t doublings = std::min<size_t>(held_.block_count() / (kMostBlocks / 16), 16);
  program_->SetBlockInterval(std::min(interval_ << doublings, kLargestInterval));
  const uint64_t lost = program_->TakeLosses();
  stacks_->CountLostSamples(lost);
  if (lost != 0)
    stacks_->Warn("Samples of a heap were lost, so a block may be shown that was freed.");
}

void BlockReader::Add(std::string_view bytes) {
  if (assembler_.Add(bytes)) return;
  if (bytes[0] == kBlockFreed) {
    const BlockKey key = MessageFrom<FreeMessage>(bytes).key;
    return held_.Release({key.pid, key.address});
  }
  const auto message = MessageFrom<BlockMessage>(bytes);
  const HeldMemory::BlockId block(message.key.pid, message.key.address);
  const bool is_kernels = block.first == 0;
  RawStack stack{.pid = block.first,
                 .kernel = {message.stack, message.stack + message.depth},
                 .has_user_part = !is_kernels};
  if (auto assembled = is_kernels ? std::nullopt : assembler_.Take(message.tid, message.time)) {
    stack = std::move(assembled->stack);
    ReturnToCaller(&stack.user);
  }
  held_.Hold({&block, 1}, HeldMemory::Amount::OfSample(message.size, message.weight),
             is_kernels ? kKernelHeap : kMallocHeap, message.time, std::move(stack));
}

void BlockReader::EraseBlocks(int32_t pid, const std::vector<uint64_t>& addresses) {
  for (const uint64_t address : addresses)
    program_->Erase("blocks", BytesOf(BlockKey{address, static_cast<uint64_t>(pid)}));
}

}  // namespace tracerd
