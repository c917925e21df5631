#include "analysis/importers/page_kinds.h"

#include <algorithm>

#include "base/strings.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace mobility_of = fields::PageOwner::Mobility;

// Kernels rename and inline their functions, so these lists have parts of names, between spaces.
constexpr std::string_view kPageAllocators =
    "trace_event_ __traceiter_ ftrace_trace_stack trace_buffer_unlock alloc_pages "
    "alloc_frozen_pages "
    "folio_alloc vma_alloc_folio get_free_pages get_zeroed_page";
constexpr std::string_view kSlabAllocators =
    "allocate_slab new_slab slab_alloc alloc_slab kmalloc kmem_cache_alloc kzalloc kcalloc "
    "krealloc "
    "kvmalloc kvrealloc kmemdup kstrdup kstrndup memdup_user kasprintf kvasprintf refill_sheaf "
    "refill_objects alloc_from_pcs pcs_replace alloc_full_sheaf cache_grow cache_alloc_refill";

struct Rule {
  std::optional<Category> category;
  std::string_view purpose;
  std::string_view functions;
};

// For one frame, the first that matches counts.
constexpr Rule kRules[] = {
    {std::nullopt, "", "alloc_migration_target migrate_pages alloc_misplaced_dst"},
    {Category::kTracer, "",
     "__rb_allocate_pages rb_allocate_cpu_buffer ring_buffer_alloc_read_page"},
    {Category::kPageTables, "page tables",
     "pte_alloc pmd_alloc pud_alloc p4d_alloc pgd_alloc pagetable_alloc"},
    {Category::kZram, "", "zs_malloc alloc_zspage zbud_alloc z3fold_alloc"},
    {Category::kZfsArc, "", "abd_alloc"},
    {Category::kBalloon, "", "balloon"},
    {Category::kShmem, "", "shmem_"},
    {Category::kHugetlb, "huge pages",
     "hugetlb_folio fresh_huge_page buddy_huge_page alloc_pool_huge hugetlb_frozen"},
    {Category::kVmalloc, "", "vmalloc_node vmalloc_area vm_area_alloc_pages"},
    {Category::kPercpu, "", "pcpu_alloc pcpu_populate"},
    {Category::kKernelStacks, "kernel stacks", "alloc_thread_stack dup_task_struct"},
    {Category::kDmabuf, "",
     "system_heap_allocate dma_heap_ dmabuf_page_pool ion_page_pool ion_system"},
    {Category::kUnaccounted, "pipe buffers", "pipe_write anon_pipe_get_page copy_splice_read"},
    {Category::kSockets, "TCP buffers", "tcp_sendmsg"},
    {Category::kUnaccounted, "socket buffers",
     "unix_stream_sendmsg unix_dgram_sendmsg sock_alloc_send"},
    {Category::kPageCache, "",
     "filemap_ page_cache_ pagecache_get_page ractl_alloc_folio do_read_cache_ "
     "getblk sb_bread grow_dev_ bread_gfp breadahead"},
    {Category::kAnon, "",
     "anonymous_page alloc_anon_folio zeroed_movable wp_page_copy do_wp_page do_cow_fault "
     "do_swap_page swap_cache collapse copy_present_ copy_pte_range"},
};
// How many callers of the one that asked are looked at.
constexpr size_t kNearCallers = 3;

// What a slab's pages were taken for.
constexpr Rule kSlabPurposes[] = {
    {{}, "socket buffers", "alloc_skb sock_alloc_send sock_wmalloc"},
    {{}, "pipes", "alloc_pipe_info pipe_resize_ring"},
};

// These make many structures, each in a function of its own. owner_matching.cc knows their names.
constexpr Rule kDeepSlabPurposes[] = {
    {{}, "network namespaces", "copy_net_ns"},
    {{}, "mounts", "do_new_mount do_loopback copy_mnt_ns vfs_get_tree"},
    {{}, "epoll sets", "epoll_ctl"},
};

bool IsOneOf(std::string_view frame, std::string_view functions) {
  const std::string_view function = frame.substr(0, frame.find(' '));
  return std::ranges::any_of(Split(functions), [&](std::string_view part) {
    return function.find(part) != std::string_view::npos;
  });
}

bool HasAny(std::span<const std::string_view> frames, std::string_view functions) {
  return std::ranges::any_of(frames,
                             [&](std::string_view frame) { return IsOneOf(frame, functions); });
}

const Rule* FindRule(std::span<const std::string_view> frames, std::span<const Rule> rules) {
  for (const std::string_view frame : frames) {
    for (const Rule& rule : rules) {
      if (IsOneOf(frame, rule.functions)) return &rule;
    }
  }
  return nullptr;
}

bool IsInModule(std::string_view frame) { return frame.ends_with(']'); }

bool IsAllocator(std::string_view frame) {
  if (IsInModule(frame)) return false;
  return frame.empty() || IsOneOf(frame, kPageAllocators) || IsOneOf(frame, kSlabAllocators);
}

}  // namespace

PageKind ClassifyPage(std::span<const std::string_view> frames, int64_t mobility) {
  const size_t asker = std::ranges::find_if_not(frames, IsAllocator) - frames.begin();
  if (asker == frames.size()) return {};
  const auto near = frames.first(std::min(frames.size(), asker + 1 + kNearCallers));
  // A driver says more than the kernel's helper that it has called.
  const auto driver = std::ranges::find_if(near, IsInModule);
  PageKind kind{.allocator = driver == near.end() ? frames[asker] : *driver};

  if (HasAny(frames.first(asker), kSlabAllocators) &&
      !HasAny(near, "vmalloc_node_range vmalloc_area")) {
    kind.category = mobility == mobility_of::kReclaimable ? Category::kSlabReclaimable
                                                          : Category::kSlabUnreclaimable;
    if (const Rule* rule = FindRule(near, kSlabPurposes)) kind.purpose = rule->purpose;
    if (const Rule* rule = FindRule(frames, kDeepSlabPurposes)) kind.purpose = rule->purpose;
    return kind;
  }

  // Only the pages of users and of files can be moved, and those rules are safe at any depth.
  const bool is_movable = mobility == mobility_of::kMovable;
  if (const Rule* rule = FindRule(is_movable ? frames : near, kRules)) {
    kind.category = rule->category;
    kind.purpose = rule->purpose;
  } else {
    const bool is_fault = is_movable && HasAny(frames, "handle_mm_fault");
    kind.category = is_fault ? Category::kAnon : Category::kUnaccounted;
  }
  if (kind.category == Category::kPageCache &&
      HasAny(frames, "write_begin perform_write buffered_write"))
    kind.purpose = kWrittenFiles;
  if (kind.category == Category::kZram && HasAny(frames, "zswap_"))
    kind.category = Category::kZswap;
  return kind;
}

PageKind ClassifyByUse(int64_t use) {
  namespace use_of = fields::PageOwner::Use;
  if (use == use_of::kAnonymous) return {Category::kAnon};
  if (use == use_of::kShared) return {Category::kShmem};
  if (use == use_of::kCached) return {Category::kPageCache};
  if (use == use_of::kWritten) return {Category::kPageCache, kWrittenFiles};
  return {};
}

fact::OomStack::Cause FindOomCause(std::span<const std::string_view> frames) {
  using fact::OomStack;
  if (HasAny(frames, "moom_callback")) return OomStack::kSysRq;
  if (HasAny(frames, "mem_cgroup_out_of_memory mem_cgroup_oom try_charge"))
    return OomStack::kCgroupLimit;
  if (HasAny(frames, "alloc_pages alloc_frozen_pages pagefault_out_of_memory"))
    return OomStack::kMachineLimit;
  return OomStack::kUnknown;
}

}  // namespace tracerd
