#include "probes/kernel_view/kernel_layout.h"

#include <malloc.h>

#include "base/strings.h"

namespace tracerd {
namespace {

void FindPages(const KernelTypes& types, KernelLayout* layout) {
  layout->page = {.flags = types.Find("page", "flags"),
                  .head = types.Find("page", "compound_head compound_info"),
                  .mapping = types.Find("page", "mapping"),
                  .index = types.Find("page", "index __folio_index"),
                  .map_count = types.Find("page", "_mapcount"),
                  .references = types.Find("page", "_refcount"),
                  .cgroup = types.Find("page", "memcg_data mem_cgroup")};
  layout->masks = {.listed = types.MaskOf("pageflags", "PG_lru"),
                   .dirty = types.MaskOf("pageflags", "PG_dirty"),
                   .writeback = types.MaskOf("pageflags", "PG_writeback"),
                   .active = types.MaskOf("pageflags", "PG_active"),
                   .unevictable = types.MaskOf("pageflags", "PG_unevictable"),
                   .swap_backed = types.MaskOf("pageflags", "PG_swapbacked"),
                   .head = types.MaskOf("pageflags", "PG_head")};
  layout->page_struct_size = types.SizeOf("page");
  layout->anon_vma = {.tree = types.Find("anon_vma", "rb_root.rb_root.rb_node")};
  layout->tree_node = {.left = types.Find("rb_node", "rb_left"),
                       .right = types.Find("rb_node", "rb_right")};
  layout->vma_link = {.node = types.Find("anon_vma_chain", "rb"),
                      .vma = types.Find("anon_vma_chain", "vma")};
  layout->vma = {.start = types.Find("vm_area_struct", "vm_start"),
                 .end = types.Find("vm_area_struct", "vm_end"),
                 .first_index = types.Find("vm_area_struct", "vm_pgoff"),
                 .space = types.Find("vm_area_struct", "vm_mm")};
  layout->space = {.owner = types.Find("mm_struct", "owner")};
  layout->xarray_node = {.shift = types.Find("xa_node", "shift"),
                         .slots = types.Find("xa_node", "slots")};
}

void FindFiles(const KernelTypes& types, KernelLayout* layout) {
  layout->mapping = {.inode = types.Find("address_space", "host"),
                     .pages = types.Find("address_space", "nrpages"),
                     .first_entry = types.Find("address_space", "i_pages.xa_head")};
  layout->inode = {.number = types.Find("inode", "i_ino"),
                   .file_system = types.Find("inode", "i_sb"),
                   .links = types.Find("inode", "i_nlink"),
                   .first_name = types.Find("inode", "i_dentry.first"),
                   .device = types.Find("inode", "i_rdev"),
                   .size = types.Find("inode", "i_size")};
  layout->dma_buf = {.file = types.Find("dma_buf", "file"),
                     .exporter = types.Find("dma_buf", "exp_name")};
  layout->file_system = {.device = types.Find("super_block", "s_dev"),
                         .magic = types.Find("super_block", "s_magic")};
  layout->dentry = {.parent = types.Find("dentry", "d_parent"),
                    .name = types.Find("dentry", "d_name.name"),
                    .name_size = types.Find("dentry", "d_name.len"),
                    .alias = types.Find("dentry", "d_alias d_u.d_alias")};
}

void FindTasks(const KernelTypes& types, KernelLayout* layout) {
  layout->task = {.next = types.Find("task_struct", "tasks.next"),
                  .leader = types.Find("task_struct", "group_leader"),
                  .files = types.Find("task_struct", "files"),
                  .ids = types.Find("task_struct", "thread_pid"),
                  .pid = types.Find("task_struct", "tgid")};
  layout->ids = {.level = types.Find("pid", "level"), .numbers = types.Find("pid", "numbers")};
  layout->id = {.number = types.Find("upid", "nr"), .space = types.Find("upid", "ns")};
  layout->files = {.table = types.Find("files_struct", "fdt")};
  layout->file_table = {.files = types.Find("fdtable", "fd"),
                        .size = types.Find("fdtable", "max_fds")};
  layout->file = {.mapping = types.Find("file", "f_mapping"),
                  .inode = types.Find("file", "f_inode"),
                  .object = types.Find("file", "private_data"),
                  .mode = types.Find("file", "f_mode")};
  layout->bpf_map = {.name = types.Find("bpf_map", "name")};
  layout->id_size = types.SizeOf("upid");
}

void FindQueues(const KernelTypes& types, KernelLayout* layout) {
  layout->pipe = {.head = types.Find("pipe_inode_info", "head"),
                  .tail = types.Find("pipe_inode_info", "tail"),
                  .buffers = types.Find("pipe_inode_info", "bufs"),
                  .slots = types.Find("pipe_inode_info", "ring_size")};
  layout->pipe_buffer = {.flags = types.Find("pipe_buffer", "flags")};
  layout->pipe_buffer_size = types.SizeOf("pipe_buffer");
  layout->socket = {.type = types.Find("socket", "type"), .sock = types.Find("socket", "sk")};
  layout->sock = {.family = types.Find("sock", "__sk_common.skc_family"),
                  .received = types.Find("sock", "sk_backlog.rmem_alloc"),
                  .unacknowledged = types.Find("sock", "sk_wmem_queued"),
                  .in_flight = types.Find("sock", "sk_wmem_alloc"),
                  .queue = types.Find("sock", "sk_receive_queue.next"),
                  .queue_length = types.Find("sock", "sk_receive_queue.qlen")};
  layout->packet = {.next = types.Find("sk_buff", "next"),
                    .size = types.Find("sk_buff", "truesize"),
                    .size_in_pages = types.Find("sk_buff", "data_len"),
                    .has_head_in_page = types.Find("sk_buff", "head_frag")};
}

std::vector<uint64_t> ListSizes(const KernelTypes& types, std::string_view structures) {
  std::vector<uint64_t> sizes;
  for (const std::string_view name : Split(structures)) {
    if (const uint64_t size = types.SizeOf(name); size != 0) sizes.push_back(size);
  }
  return sizes;
}

Result<KernelLayout> ReadLayout() {
  ASSIGN_OR_RETURN(const KernelTypes types, KernelTypes::Load());
  KernelLayout layout;
  FindPages(types, &layout);
  FindFiles(types, &layout);
  FindTasks(types, &layout);
  FindQueues(types, &layout);
  layout.cgroup = {
      .once = ListSizes(types, "cgroup psi_group mem_cgroup memcg_vmstats obj_cgroup kernfs_node"),
      .for_each_node = ListSizes(types, "mem_cgroup_per_node lruvec_stats shrinker_info_unit"),
      .for_each_cpu =
          ListSizes(types,
                    "cgroup_rstat_cpu cgroup_rstat_base_cpu css_rstat_cpu psi_group_cpu "
                    "memcg_vmstats_percpu lruvec_stats_percpu")};
  // Before Linux 5.13, a cgroup has two of each for every CPU.
  if (types.Find("mem_cgroup", "vmstats_local").exists()) {
    for (const uint64_t size : ListSizes(types, "memcg_vmstats_percpu lruvec_stat lruvec_stat"))
      layout.cgroup.for_each_cpu.push_back(size);
  }
  layout.types_for_programs = types.Extract(
      "bpf_array bpf_func_id kmem_cache list_head mm_rss_stat mm_struct percpu_counter pt_regs "
      "signal_struct task_struct vm_struct dentry fdtable file files_struct inode sock socket "
      "unix_address unix_sock inet_sock ipv6_pinfo");
  layout.has_socket_events = types.SizeOf("trace_event_raw_sock_msg_length") != 0;
  layout.has_plain_rss_counts = types.SizeOf("mm_rss_stat") != 0;
  return layout;
}

}  // namespace

const Result<KernelLayout>& FindKernelLayout() {
  // Never destroyed, since a worker may outlive main.
  static const auto* const kLayout = [] {
    const auto* const layout = new Result<KernelLayout>(ReadLayout());
    malloc_trim(0);
    return layout;
  }();
  return *kLayout;
}

}  // namespace tracerd
