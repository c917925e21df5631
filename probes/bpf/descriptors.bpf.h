// What one of a task's descriptors stands for.

#ifndef TRACERD_PROBES_BPF_DESCRIPTORS_BPF_H_
#define TRACERD_PROBES_BPF_DESCRIPTORS_BPF_H_

#include "probes/bpf/common.bpf.h"

struct inode {
  unsigned short i_mode;
  unsigned long i_ino;
} KERNEL_STRUCT;

struct qstr {
  const unsigned char* name;
} KERNEL_STRUCT;

struct dentry {
  struct dentry* d_parent;
  struct qstr d_name;
} KERNEL_STRUCT;

struct path {
  struct dentry* dentry;
} KERNEL_STRUCT;

struct file {
  struct path f_path;
  struct inode* f_inode;
  void* private_data;
} KERNEL_STRUCT;

struct fdtable {
  unsigned int max_fds;
  struct file** fd;
} KERNEL_STRUCT;

struct files_struct {
  struct fdtable* fdt;
} KERNEL_STRUCT;

struct task_struct___files {
  struct files_struct* files;
} KERNEL_STRUCT;

struct in6_addr {
  char unused;
};

struct sock_common {
  __u32 skc_daddr;
  __u32 skc_rcv_saddr;
  __u16 skc_dport;
  __u16 skc_num;
  unsigned short skc_family;
  struct in6_addr skc_v6_daddr;
  struct in6_addr skc_v6_rcv_saddr;
} KERNEL_STRUCT;

struct sock {
  __u16 sk_type;
  __u32 sk_max_ack_backlog;
  struct socket* sk_socket;
} KERNEL_STRUCT;

struct ipv6_pinfo {
  int mcast_oif;
} KERNEL_STRUCT;

struct inet_sock {
  struct ipv6_pinfo* pinet6;
  int mc_index;
} KERNEL_STRUCT;

struct socket {
  struct file* file;
  struct sock* sk;
} KERNEL_STRUCT;

struct unix_address {
  int len;
} KERNEL_STRUCT;

struct unix_sock {
  struct unix_address* addr;
  struct sock* peer;
} KERNEL_STRUCT;

enum { kTypeMask = 0170000, kSocketType = 0140000 };
enum { kUnixFamily = 1, kInternetFamily = 2, kInternet6Family = 10 };
enum { kStreamSocket = 1 };

// Null if it is not open.
static __always_inline const struct file* FindFile(const void* any_task, __u32 descriptor) {
  const struct task_struct___files* const task = any_task;
  const struct fdtable* const table = BPF_CORE_READ(task, files, fdt);
  if (descriptor >= BPF_CORE_READ(table, max_fds)) return NULL;
  return (const void*)WordAt(BPF_CORE_READ(table, fd), descriptor);
}

// Null if it is none.
static __always_inline const void* FindSocket(const struct file* file) {
  if ((BPF_CORE_READ(file, f_inode, i_mode) & kTypeMask) != kSocketType) return NULL;
  const struct socket* const socket = BPF_CORE_READ(file, private_data);
  return BPF_CORE_READ(socket, sk);
}

static __always_inline __u16 FamilyOf(const struct sock_common* socket) {
  return BPF_CORE_READ(socket, skc_family);
}

// Null for a socket without a name.
static __always_inline const struct unix_address* FindUnixName(const struct unix_sock* socket) {
  return bpf_core_field_exists(socket->addr) ? BPF_CORE_READ(socket, addr) : NULL;
}

static __always_inline const struct unix_address* FindPeersName(const struct unix_sock* socket) {
  if (!bpf_core_field_exists(socket->peer)) return NULL;
  return FindUnixName((const void*)BPF_CORE_READ(socket, peer));
}

// It inherits its listener's backlog, but that may be zero. TCP also notes the interface that the
// connection came in on, in a field for multicast that no program can set on a stream.
static __always_inline bool WasAccepted(const void* socket) {
  if (BPF_CORE_READ((const struct sock*)socket, sk_max_ack_backlog) != 0) return true;
  if (BPF_CORE_READ((const struct sock*)socket, sk_type) != kStreamSocket) return false;
  const struct inet_sock* const internet = socket;
  if (BPF_CORE_READ(internet, mc_index) != 0) return true;
  return bpf_core_field_exists(internet->pinet6) && BPF_CORE_READ(internet, pinet6, mcast_oif) != 0;
}

// An accepted Unix socket inherits its listener's name.
static __always_inline __u8 FindRole(const struct file* file) {
  const void* const socket = FindSocket(file);
  const __u16 family = FamilyOf(socket);
  if (family == kUnixFamily) {
    const bool has_name = FindUnixName(socket) != NULL;
    if (has_name == (FindPeersName(socket) != NULL)) return kNoEnd;
    return has_name ? kServerEnd : kClientEnd;
  }
  if (family != kInternetFamily && family != kInternet6Family) return kNoEnd;
  if (BPF_CORE_READ((const struct sock_common*)socket, skc_dport) == 0) return kNoEnd;
  return WasAccepted(socket) ? kServerEnd : kClientEnd;
}

static __always_inline void DescribeUnixSocket(const void* socket, struct FileMessage* object) {
  // A sockaddr_un follows the structure, and its path follows its family.
  const struct unix_address* name = FindUnixName(socket);
  if (!name) name = FindPeersName(socket);
  if (!name || !bpf_core_type_exists(struct unix_address)) return;
  const char* const path = (const char*)name + bpf_core_type_size(struct unix_address) + 2;
  bpf_probe_read_kernel_str(object->name, sizeof(object->name), path);
}

static __always_inline void DescribeInternetSocket(const struct sock_common* socket,
                                                   struct FileMessage* object) {
  object->local_port = BPF_CORE_READ(socket, skc_num);
  object->peer_port = __builtin_bswap16(BPF_CORE_READ(socket, skc_dport));
  if (object->family == kInternetFamily) {
    bpf_core_read(object->local_address, sizeof(__u32), &socket->skc_rcv_saddr);
    bpf_core_read(object->peer_address, sizeof(__u32), &socket->skc_daddr);
  } else if (bpf_core_field_exists(socket->skc_v6_daddr)) {
    bpf_core_read(object->local_address, sizeof(object->local_address), &socket->skc_v6_rcv_saddr);
    bpf_core_read(object->peer_address, sizeof(object->peer_address), &socket->skc_v6_daddr);
  }
}

static __always_inline void DescribeFile(const struct file* file, struct FileMessage* object) {
  object->mode = BPF_CORE_READ(file, f_inode, i_mode);
  const void* const socket = FindSocket(file);
  if (socket) {
    object->family = FamilyOf(socket);
    object->role = FindRole(file);
    if (object->family == kUnixFamily) DescribeUnixSocket(socket, object);
    if (object->family == kInternetFamily || object->family == kInternet6Family)
      DescribeInternetSocket(socket, object);
    return;
  }
  const struct dentry* const entry = BPF_CORE_READ(file, f_path.dentry);
  const struct dentry* const parent = BPF_CORE_READ(entry, d_parent);
  bpf_probe_read_kernel_str(object->name, sizeof(object->name), BPF_CORE_READ(entry, d_name.name));
  if (parent != entry)
    bpf_probe_read_kernel_str(object->directory, sizeof(object->directory),
                              BPF_CORE_READ(parent, d_name.name));
}

#endif  // TRACERD_PROBES_BPF_DESCRIPTORS_BPF_H_
