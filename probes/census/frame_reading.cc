#include "probes/census/frame_reading.h"

#include <linux/kernel-page-flags.h>
#include <unistd.h>

#include <unordered_map>

#include "probes/kernel_view/page_structs.h"

namespace tracerd {
namespace {

// Before Linux 6.10, only the first page of a large folio has its flags.
bool LacksItsFoliosFlags(uint64_t flags) {
  constexpr uint64_t kUses = 1 << KPF_LRU | 1 << KPF_ANON | 1 << KPF_SLAB | 1 << KPF_HUGE;
  return (flags & 1 << KPF_COMPOUND_TAIL) != 0 && (flags & kUses) == 0;
}

void AddByFlags(const PageFrames& frames, uint64_t frame, PageTally* tally) {
  uint64_t flags = frames.FlagsOf(frame);
  // A folio is aligned to its size, so clearing the lowest bits leads to its first page.
  while (LacksItsFoliosFlags(flags) && frame != 0) {
    frame &= frame - 1;
    flags = frames.FlagsOf(frame);
  }
  const auto has = [flags](int bit) { return ((flags >> bit) & 1) != 0; };
  if (has(KPF_SLAB)) return tally->Add(PageUse::kSlab);
  if (has(KPF_HUGE) || has(KPF_BUDDY)) return tally->Add(PageUse::kOther);
  if (has(KPF_ANON)) return tally->Add(PageUse::kAnonymous);
  if (!has(KPF_LRU) || has(KPF_SWAPCACHE)) return tally->Add(PageUse::kOther);
  tally->Add(has(KPF_SWAPBACKED) ? PageUse::kShared : PageUse::kCached,
             {.cgroup = frames.CgroupOf(frame),
              .is_dirty = has(KPF_DIRTY),
              .is_under_writeback = has(KPF_WRITEBACK),
              .is_mapped = has(KPF_MMAP),
              .is_active = has(KPF_ACTIVE),
              .is_locked = has(KPF_UNEVICTABLE)});
}

class StructReader {
 public:
  StructReader(const PageFrames& frames, KernelView* kernel, uint64_t page_array, PageTally* tally)
      : frames_(frames),
        kernel_(kernel),
        layout_(kernel->layout),
        page_array_(page_array),
        tally_(tally) {}

  void Add(std::span<const uint64_t> frames) {
    std::vector<uint64_t> addresses;
    for (const uint64_t frame : frames) addresses.push_back(AddressOf(frame));
    const PageStructs pages(kernel_, addresses);
    for (size_t i = 0; i < frames.size(); ++i) AddPage(frames[i], pages, i);
  }

 private:
  // A page that nobody maps, and that has no special type.
  static constexpr uint32_t kPlainAndUnmapped = UINT32_MAX;
  static constexpr uint64_t kAnonymousMark = 1;

  uint64_t AddressOf(uint64_t frame) const {
    return page_array_ + frame * layout_.page_struct_size;
  }

  void AddPage(uint64_t frame, const PageStructs& pages, size_t index) {
    const uint64_t head_address = pages.HeadAddress(index);
    // Memory that has never been used may not have been set up at all.
    const uint64_t type = pages.OfHead(index, layout_.page.map_count);
    const bool is_free = pages.OfHead(index, layout_.page.references) == 0 &&
                         (type == kPlainAndUnmapped || type == 0);
    if (is_free) return tally_->Add(PageUse::kOther);
    const uint64_t flags = pages.OfHead(index, layout_.page.flags);
    const auto& masks = layout_.masks;
    if ((flags & masks.listed) == 0) return AddByFlags(frames_, frame, tally_);
    const uint64_t mapping = pages.OfHead(index, layout_.page.mapping);
    if ((mapping & kAnonymousMark) != 0) return tally_->Add(PageUse::kAnonymous);
    if (mapping == 0) return tally_->Add(PageUse::kOther);
    tally_->Add((flags & masks.swap_backed) != 0 ? PageUse::kShared : PageUse::kCached,
                {.mapping = mapping,
                 .cgroup = FindCgroup(head_address, pages.OfHead(index, layout_.page.cgroup)),
                 .is_dirty = (flags & masks.dirty) != 0,
                 .is_under_writeback = (flags & masks.writeback) != 0,
                 .is_mapped = pages.Of(index, layout_.page.map_count) != kPlainAndUnmapped ||
                              IsMappedWhole(frame, head_address),
                 .is_active = (flags & masks.active) != 0,
                 .is_locked = (flags & masks.unevictable) != 0});
  }

  // A huge page that is mapped as one has no counts in its parts.
  bool IsMappedWhole(uint64_t frame, uint64_t head_address) {
    const uint64_t frames_in_huge_page = getpagesize() / sizeof(uint64_t);
    const uint64_t head_frame = (head_address - page_array_) / layout_.page_struct_size;
    if (head_frame % frames_in_huge_page != 0) return false;
    if (std::exchange(last_head_frame_, head_frame) != head_frame)
      is_last_mapped_ = frames_.MapCountOf(frame) != 0;
    return is_last_mapped_;
  }

  // What the page's word points to differs between kernels, but equal words are one cgroup.
  uint64_t FindCgroup(uint64_t address, uint64_t word) {
    if (const auto known = cgroups_.find(word); known != cgroups_.end()) return known->second;
    const uint64_t inode = frames_.CgroupOf((address - page_array_) / layout_.page_struct_size);
    const bool is_unchanged = kernel_->Read(address, layout_.page.cgroup) == word;
    if (is_unchanged) cgroups_[word] = inode;
    return inode;
  }

  const PageFrames& frames_;
  KernelView* const kernel_;
  const KernelLayout& layout_;
  const uint64_t page_array_;
  PageTally* const tally_;
  std::unordered_map<uint64_t, uint64_t> cgroups_;
  uint64_t last_head_frame_ = 0;
  bool is_last_mapped_ = false;
};

}  // namespace

PageTally TallyByFlags(const PageFrames& frames, uint64_t stride) {
  PageTally tally{.interval = stride * getpagesize()};
  frames.ForEachSample(stride, [&](std::span<const uint64_t> batch) {
    for (const uint64_t frame : batch) AddByFlags(frames, frame, &tally);
  });
  return tally;
}

PageTally TallyByStructs(const PageFrames& frames, uint64_t stride, KernelView* kernel,
                         uint64_t page_array) {
  PageTally tally{.interval = stride * getpagesize()};
  StructReader reader(frames, kernel, page_array, &tally);
  frames.ForEachSample(stride, [&](std::span<const uint64_t> batch) { reader.Add(batch); });
  return tally;
}

}  // namespace tracerd
