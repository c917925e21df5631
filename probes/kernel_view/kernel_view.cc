#include "probes/kernel_view/kernel_view.h"

#include <algorithm>

namespace tracerd {

extern const std::string_view kKernelReadsElf;

Result<std::shared_ptr<KernelView>> KernelView::Open() {
  ASSIGN_OR_RETURN(std::shared_ptr<BpfObject> program, BpfObject::LoadToCall(kKernelReadsElf));
  ASSIGN_OR_RETURN(Mapping reads, program->MapValue("reads", sizeof(KernelReads)));
  // No program loads without the layout.
  const auto view =
      std::make_shared<KernelView>(*FindKernelLayout(), std::move(program), std::move(reads));
  if (view->CurrentTask() == 0) return Error("this kernel cannot run a program on demand");
  return view;
}

std::string_view KernelView::Gather(std::span<const uint64_t> addresses, size_t size) {
  std::ranges::copy(addresses, reads().addresses);
  if (program_->Call("ReadKernel", {addresses.size(), size}) == 0)
    std::ranges::fill(reads().results, 0);
  return {reads().results, addresses.size() * size};
}

std::string KernelView::ReadText(uint64_t address, size_t size) {
  return std::string(Gather({&address, 1}, std::min<size_t>(size, kLongestKernelRead)));
}

uint64_t KernelView::CurrentTask() {
  Gather({}, 0);
  return reads().current_task;
}

uint64_t KernelView::FindFile(uint64_t task, uint64_t descriptor) {
  const uint64_t table = Read(Read(task, layout.task.files), layout.files.table);
  const auto [files, size] = ReadAll(table, layout.file_table.files, layout.file_table.size);
  return descriptor < size ? Read(files + descriptor * sizeof(uint64_t), kWord) : 0;
}

}  // namespace tracerd
