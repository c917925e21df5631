// What a page is for, from the kernel's stack at its allocation. Pure.
//
// A stack begins with the allocators' own functions. The first one after those asked for the page,
// and it or a near caller tells the kind. Frames further out can mislead: a driver may allocate
// while it serves a page fault.

#ifndef TRACERD_ANALYSIS_IMPORTERS_PAGE_KINDS_H_
#define TRACERD_ANALYSIS_IMPORTERS_PAGE_KINDS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "analysis/model/memory_records.h"

namespace tracerd {

struct PageKind {
  // Empty if the stack has no names, or is that of a page being moved.
  std::optional<Category> category;
  // Such as "pipe buffers". It may be empty.
  std::string_view purpose;
  // One of the frames, or empty.
  std::string_view allocator;
};

// `frames` run from the allocator outwards. `mobility` is a PageOwner.Mobility.
PageKind ClassifyPage(std::span<const std::string_view> frames, int64_t mobility);
// For a page without a stack, from its PageOwner.Use.
PageKind ClassifyByUse(int64_t use);

// From the stack on which the OOM killer chose a victim.
fact::OomStack::Cause FindOomCause(std::span<const std::string_view> frames);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_PAGE_KINDS_H_
