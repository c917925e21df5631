// Puts together the user stacks that a BPF program sends in pieces. Pure.

#ifndef TRACERD_PROBES_STACKS_STACK_ASSEMBLER_H_
#define TRACERD_PROBES_STACKS_STACK_ASSEMBLER_H_

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "probes/stacks/raw_stack.h"

namespace tracerd {

class StackAssembler {
 public:
  struct Assembled {
    RawStack stack;
    uint64_t stack_pointer = 0;
  };

  // Returns false for a message of another kind.
  bool Add(std::string_view message);
  std::optional<Assembled> Take(uint32_t tid, uint64_t time);
  void DropBefore(uint64_t time);

 private:
  // The time and the thread.
  using Key = std::pair<uint64_t, uint32_t>;

  void Begin(std::string_view message);
  void AddChunk(std::string_view message);
  Assembled Remove(std::map<Key, Assembled>::iterator entry);

  size_t bytes_ = 0;
  std::map<Key, Assembled> stacks_;
  // By thread, the time of the stack that its chunks belong to.
  std::unordered_map<uint32_t, uint64_t> latest_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_STACK_ASSEMBLER_H_
