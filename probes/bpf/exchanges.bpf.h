// A wait for another program's answer is often in a call that names no socket, such as epoll_wait.
// So this keeps the direction of each socket's last transfer. An *exchange* is the time until that
// turns round: from a client's request to the reply, as either side sees it.

#ifndef TRACERD_PROBES_BPF_EXCHANGES_BPF_H_
#define TRACERD_PROBES_BPF_EXCHANGES_BPF_H_

#include "probes/bpf/calls.bpf.h"

#define LONG_EXCHANGE (NANOS_PER_SECOND / 200)

// A power of two. Two sockets that share a slot only make each other unknown.
enum { kTransferSlots = 1 << 16 };

struct Transfer {
  // Its inode or, on a kernel without sockets' events, a process and its descriptor.
  __u64 socket;
  __u64 time;
  __u32 tid;
  __u32 kind;
};

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, kTransferSlots);
  __type(key, __u32);
  __type(value, struct Transfer);
} transfers SEC(".maps");

static __always_inline __u64 KeyOfDescriptor(__u64 pid, __u32 descriptor) {
  return pid << 32 | descriptor;
}

static __always_inline struct Transfer* FindLastTransfer(__u64 socket) {
  const __u32 kSpread = 40503;
  const __u32 slot = ((socket >> 32) * kSpread + socket) & (kTransferSlots - 1);
  return bpf_map_lookup_elem(&transfers, &slot);
}

static __always_inline bool EndsLongExchange(const struct Transfer* last,
                                             const struct Transfer* next) {
  const bool turns_round = (last->kind == kSendCall && next->kind == kReceiveCall) ||
                           (last->kind == kReceiveCall && next->kind == kSendCall);
  return turns_round && (__s64)(next->time - last->time) >= (__s64)LONG_EXCHANGE &&
         last->socket == next->socket && last->tid == next->tid;
}

// Returns the start of the long exchange that the transfer ends, or zero.
static __always_inline __u64 NoteTransfer(const struct Transfer* transfer) {
  struct Transfer* const last = FindLastTransfer(transfer->socket);
  if (!last) return 0;
  const __u64 start = EndsLongExchange(last, transfer) ? last->time : 0;
  *last = *transfer;
  return start;
}

// The other turn is a server's wait for the next request, or a client's pause.
static __always_inline void EndExchange(const struct file* file, __u64 start,
                                        const struct Transfer* end) {
  if (FindRole(file) != (end->kind == kSendCall ? kServerEnd : kClientEnd)) return;
  struct CallMessage message;
  StartMessage(kExchange, end->tid, start, end->time, &message);
  DescribeFile(file, &message.object);
  Send(&message, sizeof(message));
}

// For a client that is asleep in a call that receives: when it sent its request, or zero.
static __always_inline __u64 FindOpenExchange(const struct task_struct* task, __u32 descriptor,
                                              __u64 now) {
  const struct file* const file = FindFile(task, descriptor);
  const struct Transfer reply = {
      .socket = constants.has_socket_events
                    ? BPF_CORE_READ(file, f_inode, i_ino)
                    : KeyOfDescriptor(BPF_CORE_READ(task, tgid), descriptor),
      .time = now,
      .tid = BPF_CORE_READ(task, pid),
      .kind = kReceiveCall};
  const struct Transfer* const last = FindLastTransfer(reply.socket);
  return last && EndsLongExchange(last, &reply) && FindRole(file) == kClientEnd ? last->time : 0;
}

static __always_inline int OnSocketTransfer(const __u64* arguments, __u32 kind) {
  const struct sock* const socket = (const void*)arguments[0];
  if (!state.has_started || (int)arguments[1] <= 0 || !socket) return 0;
  const struct file* const file = socket->sk_socket->file;
  // The kernel's own sockets have none.
  if (!file) return 0;
  const struct Transfer transfer = {file->f_inode->i_ino, bpf_ktime_get_boot_ns(),
                                    bpf_get_current_pid_tgid(), kind};
  const __u64 start = NoteTransfer(&transfer);
  if (start != 0) EndExchange((const void*)AddressOf(file), start, &transfer);
  return 0;
}

// The kernel may skip a program while another run of it is preempted. These are two, so that this
// does not hide both a reply and the next request, and make two exchanges into one.
SEC("tp_btf/sock_send_length")
int OnSend(const __u64* arguments) { return OnSocketTransfer(arguments, kSendCall); }

SEC("tp_btf/sock_recv_length")
int OnReceive(const __u64* arguments) { return OnSocketTransfer(arguments, kReceiveCall); }

// Linux 6.3 added those two events. Without them, it takes a look at the end of every call.
SEC("raw_tp/sys_exit")
int OnReturn(const __u64* arguments) {
  if (!state.has_started) return 0;
  const void* const registers = (const void*)arguments[0];
  const struct CallWords words = ReadCallWords(registers);
  const __u8 kind = KindOfCall(words.number);
  const bool has_transferred =
      (__s64)arguments[1] > 0 && (kind == kSendCall || kind == kReceiveCall);
  if (!has_transferred && kind != kCloseCall) return 0;
  const __u64 ids = bpf_get_current_pid_tgid();
  const struct Transfer transfer = {KeyOfDescriptor(ids >> 32, words.first_argument),
                                    bpf_ktime_get_boot_ns(), ids, kind};
  const __u64 start = NoteTransfer(&transfer);
  if (start != 0 && IsNative(registers)) {
    const void* const task = (const void*)bpf_get_current_task();
    EndExchange(FindFile(task, words.first_argument), start, &transfer);
  }
  return 0;
}

#endif  // TRACERD_PROBES_BPF_EXCHANGES_BPF_H_
