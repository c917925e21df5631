// Reads the running kernel's structures, as a debugger would.
//
// Nothing is locked, so whatever is read may have changed or gone a moment later. No read can fault
// or wait: one that fails gives zeros. So whoever follows pointers bounds the number of steps, and
// checks what it finds against something that it knows.

#ifndef TRACERD_PROBES_KERNEL_VIEW_KERNEL_VIEW_H_
#define TRACERD_PROBES_KERNEL_VIEW_KERNEL_VIEW_H_

#include <array>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "probes/bpf/bpf_object.h"
#include "probes/kernel_view/kernel_layout.h"

namespace tracerd {

inline constexpr KernelField kWord = {.bits = 64};

// For one thread at a time.
class KernelView {
 public:
  // A job for a worker. The error says what stands in the way.
  static Result<std::shared_ptr<KernelView>> Open();

  KernelView(const KernelLayout& its_layout, std::shared_ptr<BpfObject> program, Mapping reads)
      : layout(its_layout), program_(std::move(program)), reads_(std::move(reads)) {}

  // `size` bytes from each address, within the limits of KernelReads. They last until the next
  // read.
  std::string_view Gather(std::span<const uint64_t> addresses, size_t size);

  // Some fields of the structure at `address`. All are zero if that is null.
  template <typename... Fields>
  std::array<uint64_t, sizeof...(Fields)> ReadAll(uint64_t address, const Fields&... fields) {
    std::array<uint64_t, sizeof...(Fields)> words{};
    if (address == 0) return words;
    const std::array addresses = {(address + fields.word_offset())...};
    std::memcpy(words.data(), Gather(addresses, sizeof(uint64_t)).data(), sizeof(words));
    const uint64_t* word = words.data();
    return {fields.ValueIn(*word++)...};
  }
  uint64_t Read(uint64_t address, const KernelField& field) { return ReadAll(address, field)[0]; }
  // It is cut to the length of a file's name.
  std::string ReadText(uint64_t address, size_t size);

  // The task_struct of the calling thread.
  uint64_t CurrentTask();
  // The `struct file` that a task has under that descriptor, or zero.
  uint64_t FindFile(uint64_t task, uint64_t descriptor);

  const KernelLayout& layout;

 private:
  KernelReads& reads() const { return *reinterpret_cast<KernelReads*>(reads_.data()); }

  const std::shared_ptr<BpfObject> program_;
  const Mapping reads_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_KERNEL_VIEW_KERNEL_VIEW_H_
