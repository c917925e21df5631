// Sampled memory that is still held, by the stack that took it. It is written as Perfetto's heap
// profiles, with only what has changed.
//
// A *block* is one sample. Its *origin* is its stack, which is named only if the block outlives its
// first moments: most do not. From then on it counts for a *site*, which is a process, a heap and a
// named stack.

#ifndef TRACERD_PROBES_STACKS_HELD_MEMORY_H_
#define TRACERD_PROBES_STACKS_HELD_MEMORY_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "probes/change_writer.h"
#include "probes/stacks/stack_source.h"

namespace tracerd {

class HeldMemory {
 public:
  // An address space, and a place in it. Zero stands for the machine's own.
  using BlockId = std::pair<int32_t, uint64_t>;

  struct Amount {
    // A block of `size` bytes that stands for `weight`.
    static Amount OfSample(uint64_t size, uint64_t weight);
    void Add(const Amount& other, int times);

    int64_t size = 0;
    int64_t count = 0;
    // The square of the standard error of `size`.
    double variance = 0;
  };

  HeldMemory(const SourceContext& context, StackSource* stacks, uint64_t interval);

  // The blocks share the stack, and each has the amount. `heap` is a constant of trace_format.h.
  void Hold(std::span<const BlockId> blocks, const Amount& amount, std::string_view heap,
            uint64_t time, RawStack stack);
  // Nothing happens for one that is not held.
  void Release(BlockId block);
  void Rename(BlockId block, BlockId name);
  // These two return the places of the blocks that they take. The second is for a process of which
  // no more will be known: its sites stay as they are.
  std::vector<uint64_t> ReleaseOlder(int32_t pid, uint64_t time);
  std::vector<uint64_t> Abandon(int32_t pid);
  // After that, it leaves the process out of later files.
  void ForgetProcess(int32_t pid);

  // Has the older origins named, and writes what has changed.
  void Tick();
  // The same for all of them, and then it calls back.
  void Flush(const Callback& done);
  size_t block_count() const { return blocks_.size(); }

 private:
  using SiteKey = std::tuple<int32_t, std::string_view, Frames>;

  struct Site {
    // Zero until it is in the trace.
    int32_t callstack = 0;
    Amount allocated;
    Amount held;
    bool has_changed = false;
  };

  struct Origin {
    std::string_view heap;
    uint64_t time = 0;
    // Until it is handed on to be named.
    std::optional<RawStack> stack;
    Amount held;
    // Null until it has been named.
    Site* site = nullptr;
  };

  struct Block {
    Amount amount;
    std::shared_ptr<Origin> origin;
  };

  using Blocks = std::map<BlockId, Block>;

  Blocks::iterator Release(Blocks::iterator block);
  RawStack TakeStack(Origin* origin);
  void NameOlderThan(uint64_t time);
  void Settle(int32_t pid, NamedStack named, Origin* origin);
  void WriteChanges();
  void DropEmptySites();
  WireWriter Encode(const SiteKey& key, const Site& site) const;
  void ForgetSite(const Site& site, uint64_t time);

  PacketSink* const sink_;
  StackSource* const stacks_;
  const uint64_t interval_;
  ChangeWriter changes_;
  Blocks blocks_;
  // In the order of time.
  std::deque<std::shared_ptr<Origin>> unnamed_;
  size_t unnamed_bytes_ = 0;
  std::map<SiteKey, Site> sites_;
  bool has_changes_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_HELD_MEMORY_H_
