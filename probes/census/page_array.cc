#include "probes/census/page_array.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>

namespace tracerd {

Result<uint64_t> FindPageArray(KernelView* kernel, const PageFrames& frames) {
  // Few pages have any one count, and none but ours has each of these in turn.
  constexpr uint64_t kMappings = 4;
  const KernelLayout& layout = kernel->layout;
  const uint64_t page_size = getpagesize();
  if (!std::has_single_bit(layout.page_struct_size) || layout.page_struct_size > kLongestKernelRead)
    return Error("this kernel's pages have an unusual layout");
  const UniqueFd file(memfd_create("tracerd-census", MFD_CLOEXEC));
  if (!file.valid() || ftruncate(file.get(), getpagesize()) != 0)
    return ErrnoError("cannot make a memfd");

  std::vector<Mapping> mappings;
  std::vector<uint64_t> candidates;
  uint64_t page = 0;
  while (mappings.size() < kMappings) {
    ASSIGN_OR_RETURN(Mapping mapping, Mapping::Create(page_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                                      file.get(), "a page"));
    madvise(mapping.data(), page_size, MADV_NOHUGEPAGE);
    *static_cast<volatile char*>(mapping.data()) = 1;
    mappings.push_back(std::move(mapping));
    if (mappings.size() == 1) {
      const uint64_t own_file = kernel->FindFile(kernel->CurrentTask(), file.get());
      // A file of one page points straight to it.
      page = kernel->Read(kernel->Read(own_file, layout.file.mapping), layout.mapping.first_entry);
      candidates = frames.ListLikePlaces(page / layout.page_struct_size);
    }
    std::erase_if(candidates,
                  [&](uint64_t frame) { return frames.MapCountOf(frame) != mappings.size(); });
  }
  if (candidates.size() != 1) return Error("this kernel's array of pages was not found");
  return page - candidates.front() * layout.page_struct_size;
}

}  // namespace tracerd
