// Copies of a few `struct page`s, and of the first pages of their folios, which have most fields.

#ifndef TRACERD_PROBES_KERNEL_VIEW_PAGE_STRUCTS_H_
#define TRACERD_PROBES_KERNEL_VIEW_PAGE_STRUCTS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "probes/kernel_view/kernel_view.h"

namespace tracerd {

class PageStructs {
 public:
  // At most kMostKernelReads.
  PageStructs(KernelView* kernel, std::span<const uint64_t> addresses);

  uint64_t Of(size_t index, const KernelField& field) const { return Get(pages_, index, field); }
  uint64_t OfHead(size_t index, const KernelField& field) const {
    return Get(heads_.empty() ? pages_ : heads_, index, field);
  }
  uint64_t HeadAddress(size_t index) const { return head_addresses_[index]; }
  // In pages from its head.
  uint64_t PlaceInFolio(size_t index) const {
    return (addresses_[index] - head_addresses_[index]) / size_;
  }

 private:
  uint64_t Get(const std::string& copies, size_t index, const KernelField& field) const;

  const uint64_t size_;
  const std::vector<uint64_t> addresses_;
  const std::string pages_;
  std::vector<uint64_t> head_addresses_;
  // Empty if each page is its own head.
  std::string heads_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_KERNEL_VIEW_PAGE_STRUCTS_H_
