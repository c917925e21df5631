#include "probes/kernel_view/page_structs.h"

#include "protos/varint.h"

namespace tracerd {
namespace {

// A later page of a folio has a pointer to the first or, since Linux 7.1, maybe a mask.
uint64_t FindHead(uint64_t address, uint64_t link) {
  constexpr uint64_t kTailMark = 1;
  constexpr uint64_t kLeastMask = ~uint64_t{0} << 28;
  if ((link & kTailMark) == 0) return address;
  return link >= kLeastMask ? address & link : link - kTailMark;
}

}  // namespace

PageStructs::PageStructs(KernelView* kernel, std::span<const uint64_t> addresses)
    : size_(kernel->layout.page_struct_size),
      addresses_(addresses.begin(), addresses.end()),
      pages_(kernel->Gather(addresses, size_)) {
  for (size_t i = 0; i < addresses.size(); ++i)
    head_addresses_.push_back(FindHead(addresses[i], Of(i, kernel->layout.page.head)));
  if (head_addresses_ != addresses_) heads_ = kernel->Gather(head_addresses_, size_);
}

uint64_t PageStructs::Get(const std::string& copies, size_t index, const KernelField& field) const {
  return field.ValueIn(LoadUnaligned<uint64_t>(&copies[index * size_ + field.word_offset()]));
}

}  // namespace tracerd
