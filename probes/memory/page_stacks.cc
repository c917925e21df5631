#include "probes/memory/page_stacks.h"

#include <unistd.h>

#include "base/clock.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {

PageStacks::PageStacks(const SourceContext& context, StackSource* stacks, uint64_t stride)
    : stride_(stride), held_(context, stacks, stride * getpagesize()) {}

void PageStacks::Apply(const PageEvent& event) {
  const uint64_t pages = uint64_t{1} << event.order;
  std::vector<HeldMemory::BlockId> blocks;
  for (uint64_t page = 0; page < pages; page += stride_) blocks.emplace_back(0, event.frame + page);
  // At an allocation, what is still held there was released unseen.
  for (const HeldMemory::BlockId& block : blocks) held_.Release(block);
  // The thread is zero in a release, and for a process that is not recorded.
  std::optional<StackAssembler::Assembled> taken = assembler_.Take(event.key.tid, event.time);
  if (!taken) return;

  // A file's pages are no loss, whoever has read them.
  const bool is_shared = event.key.use == fields::PageOwner::Use::kShared;
  if (!event.place.is_anonymous() && !is_shared) return;
  const uint64_t page_size = getpagesize();
  if (!is_shared) taken->stack.user.set_touched_mebibyte(event.place.index * page_size >> 20);
  held_.Hold(
      blocks,
      HeldMemory::Amount::OfSample(std::min(pages, stride_) * page_size, stride_ * page_size),
      is_shared ? kSharedPages : kMappedPages, event.time, std::move(taken->stack));
}

void PageStacks::OnCaughtUp(uint64_t time) {
  // A sample follows its stack by a moment, and by longer if its thread is preempted.
  assembler_.DropBefore(time - 20 * kNanosPerMilli);
  held_.Tick();
}

}  // namespace tracerd
