// Where the running kernel keeps what tracerd reads of its structures. A field that this kernel
// lacks reads as zero.

#ifndef TRACERD_PROBES_KERNEL_VIEW_KERNEL_LAYOUT_H_
#define TRACERD_PROBES_KERNEL_VIEW_KERNEL_LAYOUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "probes/kernel_view/kernel_types.h"

namespace tracerd {

struct KernelLayout {
  struct {
    KernelField flags, head, mapping, index, map_count, references, cgroup;
  } page;
  // address_space
  struct {
    KernelField inode, pages, first_entry;
  } mapping;
  struct {
    KernelField number, file_system, links, first_name, device, size;
  } inode;
  // super_block
  struct {
    KernelField device, magic;
  } file_system;
  struct {
    KernelField parent, name, name_size, alias;
  } dentry;
  // task_struct
  struct {
    KernelField next, leader, files, ids, pid;
  } task;
  // pid
  struct {
    KernelField level, numbers;
  } ids;
  // upid
  struct {
    KernelField number, space;
  } id;
  // files_struct
  struct {
    KernelField table;
  } files;
  // fdtable
  struct {
    KernelField files, size;
  } file_table;
  struct {
    KernelField mapping, inode, object, mode;
  } file;
  // pipe_inode_info
  struct {
    KernelField head, tail, buffers, slots;
  } pipe;
  struct {
    KernelField flags;
  } pipe_buffer;
  struct {
    KernelField type, sock;
  } socket;
  struct {
    KernelField family, received, unacknowledged, in_flight, queue, queue_length;
  } sock;
  // sk_buff
  struct {
    KernelField next, size, size_in_pages, has_head_in_page;
  } packet;
  struct {
    KernelField name;
  } bpf_map;
  struct {
    KernelField file, exporter;
  } dma_buf;
  struct {
    KernelField tree;
  } anon_vma;
  // rb_node
  struct {
    KernelField left, right;
  } tree_node;
  // anon_vma_chain
  struct {
    KernelField node, vma;
  } vma_link;
  // vm_area_struct
  struct {
    KernelField start, end, first_index, space;
  } vma;
  // mm_struct
  struct {
    KernelField owner;
  } space;
  // xa_node
  struct {
    KernelField shift, slots;
  } xarray_node;

  // Of a page's flags.
  struct {
    uint64_t listed, dirty, writeback, active, unevictable, swap_backed, head;
  } masks{};
  uint64_t page_struct_size = 0;
  uint64_t id_size = 0;
  uint64_t pipe_buffer_size = 0;
  // The sizes of the structures that make up a cgroup with the memory controller.
  struct {
    std::vector<uint64_t> once, for_each_node, for_each_cpu;
  } cgroup;
  // See rss_counters.bpf.h.
  bool has_plain_rss_counts = false;
  // See exchanges.bpf.h.
  bool has_socket_events = false;
  // In BTF, the structures that the BPF programs read.
  std::string types_for_programs;
};

// The kernel's BTF is parsed for it, once in a process's life. The first call is a job for a
// worker.
const Result<KernelLayout>& FindKernelLayout();

}  // namespace tracerd

#endif  // TRACERD_PROBES_KERNEL_VIEW_KERNEL_LAYOUT_H_
