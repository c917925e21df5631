// The sampled pages that are held, and by whom. Pure.
//
// A frame is sampled if its number is a multiple of the stride. A block that spans several such
// frames is several samples, so it can be split and released piece by piece.

#ifndef TRACERD_PROBES_MEMORY_HELD_PAGES_H_
#define TRACERD_PROBES_MEMORY_HELD_PAGES_H_

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

namespace tracerd {

inline uint64_t PagesIn(uint32_t order) {
  // No kernel has larger blocks. It bounds the work for a damaged record.
  constexpr uint32_t kMaxOrder = 20;
  return uint64_t{1} << std::min(order, kMaxOrder);
}

struct KernelStack {
  // From the allocator outwards.
  std::vector<uint64_t> addresses;
  // Zero until it is in the trace.
  int32_t id = 0;
  // It takes a page to move another one's content into. Empty until that has been asked.
  std::optional<bool> is_of_move;
};

// What a page of a process or of a file is, whichever frame it is in.
struct PagePlace {
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 in the generated body.
  auto operator<=>(const PagePlace&) const = default;
  bool is_known() const { return mapping != 0; }
  bool is_anonymous() const { return (mapping & 1) != 0; }

  // As in its folio: an `address_space`, or an `anon_vma` with the lowest bit set.
  uint64_t mapping = 0;
  uint64_t index = 0;
};

struct PageOwnerKey {
  bool operator<(const PageOwnerKey& other) const {
    return std::tie(tid, moved_at, stack, mobility, use) <
           std::tie(other.tid, other.moved_at, other.stack, other.mobility, other.use);
  }

  // Zero and null are unknown.
  int32_t tid = 0;
  std::shared_ptr<KernelStack> stack;
  uint8_t mobility = 0;
  // A PageOwner.Use, or zero.
  uint8_t use = 0;
  // When the process came to its cgroup. What it took before stays charged to the earlier one.
  uint64_t moved_at = 0;
};

struct PageOwner {
  PageOwnerKey key;
  // When it took its first page.
  uint64_t since = 0;
  uint32_t samples = 0;
  // Those in blocks that are at least a stride long.
  uint32_t exact_samples = 0;

  // The rest is for whoever writes it down.
  int32_t id = 0;
  uint32_t written_samples = 0;
  uint32_t written_exact_samples = 0;
  int32_t pid = 0;
  uint64_t born_at = 0;
  std::string name;
  std::string cgroup;
  bool is_closed = false;
  bool has_exited = false;
};

class HeldPages {
 public:
  // `stride` is in pages, and a power of two.
  explicit HeldPages(uint64_t stride) : stride_(stride) {}

  // A block of 2^order pages, which begins at a sampled frame.
  void Allocate(uint64_t frame, uint32_t order, const PageOwnerKey& key, uint64_t time);
  void Release(uint64_t frame, uint32_t order);
  bool Holds(uint64_t frame) const { return samples_.contains(frame); }
  // The sample keeps its owner, and goes by `name` from now on, which is no frame's number.
  void Rename(uint64_t frame, uint64_t name);

  // Later pages with this owner's key get a new owner, as its thread's ID may be reused.
  void Close(PageOwner* owner);
  // Moves the pages of the smaller half of the owners to ones without a thread or, if they have
  // none already, without a stack.
  void MergeSmallOwners();
  void DropEmptyOwners();

  std::list<PageOwner>& owners() { return owners_; }

 private:
  struct Sample {
    PageOwner* owner;
    bool is_exact;
  };

  static void Count(const Sample& sample, int change);
  PageOwner* FindOrAdd(const PageOwnerKey& key, uint64_t time);

  const uint64_t stride_;
  std::list<PageOwner> owners_;
  std::map<PageOwnerKey, PageOwner*> open_;
  // By frame.
  std::unordered_map<uint64_t, Sample> samples_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_MEMORY_HELD_PAGES_H_
