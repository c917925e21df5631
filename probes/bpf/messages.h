// What the BPF programs and the probes tell each other. It is both C and C++.

#ifndef TRACERD_PROBES_BPF_MESSAGES_H_
#define TRACERD_PROBES_BPF_MESSAGES_H_

#include <linux/types.h>

// Each program has one ring, which is called `ring`.
enum { kBpfRingSize = 1 << 20 };

// All that a program keeps in variables.
struct BpfState {
  // The probes set it.
  __u64 has_started;
  // The probes set it, to be woken after so many more events. Zero asks for nothing.
  __u64 events_until_wakeup;
  // Messages that found no room in the ring, or in a map.
  __u64 lost;
  // Of the last kill, on the boot clock.
  __u64 kill_time;
  // When all processes' sizes were last sent.
  __u64 walk_time;
  // The probes set it, and raise it as the table of sampled blocks fills up.
  __u64 block_interval;
  // That of the probes, whose reading of /proc fills the kernel's caches.
  __u64 ignored_pid;
};

// The first byte of each message that is not about RSS.
enum MessageKind {
  kPageAllocated,
  // Its frame has been allocated again, and is no sample this time.
  kPagePassedOver,
  kOomKillBegun,
  kStackBegun,
  kStackContinued,
  kBlockAllocated,
  kBlockFreed,
  kLongCall,
  kFoundAsleep,
  kExchange,
  kThrottled,
  kUnthrottled
};

// Where things are in the kernel's struct pt_regs, in words. A program serves all architectures.
struct RegisterLayout {
  __u32 size;
  __u32 pc;
  __u32 stack_pointer;
  // Zero if a call leaves it on the stack.
  __u32 return_address;
  __u32 result;
  __u32 arguments[4];
};

enum { kMostRegisters = 34, kStackChunkSize = 4096, kMostStackChunks = 16 };

// A thread's user registers. Its chunks follow, and then the message that it is the stack of.
struct StackMessage {
  __u8 kind;
  __u32 tid;
  __u32 pid;
  __u64 time;
  __u64 registers[kMostRegisters];
};

struct StackChunk {
  __u8 kind;
  __u32 tid;
  __u64 address;
  char bytes[kStackChunkSize];
};

enum { kMostKernelReads = 64, kLongestKernelRead = 256 };

// Both sides of one call of ReadKernel. The results lie one after the other.
struct KernelReads {
  __u64 current_task;
  __u64 addresses[kMostKernelReads];
  char results[kMostKernelReads * kLongestKernelRead];
};

struct RssConstants {
  __u32 step_pages;
  __u32 possible_cpus;
};

// As the fields of the event rss_stat.
struct RssMessage {
  __u64 time;
  __u64 pages;
  __u32 cpu;
  __u32 tid;
  __u32 space_id;
  __u16 member;
  __u16 is_current;
};

enum { kMostProcessesAtKill = 4096 };

// Without a `pid`, it only wakes the probes.
struct SizesMessage {
  __u64 time;
  __u32 pid;
  // The high-water mark of RSS.
  __u32 most_pages;
  __u32 file_pages;
  __u32 anonymous_pages;
  __u32 swapped_pages;
  __u32 shared_pages;
};

enum { kUsualPageStructSize = 64, kUsualStride = 64 };

struct PageConstants {
  // In pages, and a power of two.
  __u64 stride;
  // At least the size of a task's kernel stack.
  __u64 stack_size;
  // The size of a `struct page`, and which of its words these are.
  __u64 page_struct_size;
  __u64 flags_word;
  __u64 mapping_word;
  __u64 index_word;
  // Without a size, no user stacks are taken.
  struct RegisterLayout registers;
};

enum { kPageMessageFrames = 28 };

struct PageMessage {
  __u8 kind;
  __u8 order;
  __u8 mobility;
  __u8 depth;
  // Zero in an interrupt.
  __u32 tid;
  __u64 time;
  // The block's first sampled frame. Frames are numbered from an arbitrary start.
  __u64 frame;
  // The block's first `struct page`.
  __u64 page;
  // What that said a moment later. They are zero if nothing has been noted.
  __u64 flags;
  __u64 mapping;
  __u64 index;
  __u64 stack[kPageMessageFrames];
};

enum { kLongestKernelName = 256 };

// Both sides of one call of NameAddresses.
struct KernelNames {
  __u64 addresses[kPageMessageFrames];
  char names[kPageMessageFrames][kLongestKernelName];
};

// How an allocator's function takes its arguments.
enum HeapCall {
  kCallFree,
  kCallMalloc,
  kCallCalloc,
  kCallRealloc,
  kCallReallocArray,
  kCallMemalign,
  kCallPosixMemalign
};

// How a call of one ends at an instruction. See FunctionExit.
enum HeapExit { kExitReturn, kExitReturnOfFirstArgument, kExitUnknownJump };

// A probe's place in its page is the same in its file and in a process. A few may share a slot.
enum { kHeapProbeSlots = 251 };
static inline __u64 SlotOfHeapProbe(__u64 place) { return place % 4096 % kHeapProbeSlots; }

// Of a process whose heap is followed.
struct HeapProbeUse {
  __u64 entries;
  __u64 exits;
  // Calls that have jumped to code without probes, and have not been seen to return.
  __s64 unseen_returns;
  __u8 was_hit[kHeapProbeSlots];
};

enum { kMostBlocks = 65536, kBlockMessageFrames = 32 };

struct BlockKey {
  __u64 address;
  // Zero for the kernel.
  __u64 pid;
};

struct FreeMessage {
  __u64 kind;
  struct BlockKey key;
};

// A sampled block of a heap. Only the kernel's own allocations go on to `stack`.
struct BlockMessage {
  __u8 kind;
  __u8 depth;
  __u32 tid;
  __u64 time;
  struct BlockKey key;
  __u64 size;
  // How many bytes it stands for.
  __u64 weight;
  __u64 stack[kBlockMessageFrames];
};

// All but the first two have a descriptor as their first argument.
enum CallKind {
  kOtherCall,
  kFutexCall,
  kSendCall,
  kReceiveCall,
  kSyncCall,
  kCloseCall,
  kDescriptorCall
};

enum { kMostCalls = 1024, kNoCall = 0xffff };

// glibc's condition variables count their waiters just before the two words that they wait on. Its
// semaphores and rwlocks have zero there.
#define WORD_BEFORE_FUTEX(address) (((address) & ~7ULL) - sizeof(__u32))

struct CallConstants {
  // Places in the kernel's struct pt_regs. The call's number follows its first argument.
  __u32 first_argument_word;
  __u32 second_argument_word;
  __u32 third_argument_word;
  // Until the call has its result, that word has the first argument, or else -ENOSYS.
  __u32 result_word;
  __u32 result_replaces_argument;
  // A kernel function's first argument, at a kprobe.
  __u32 probed_argument_word;
  // Which bits of which word tell 64-bit code, and their value then.
  __u32 mode_word;
  __u32 mode_mask;
  __u32 native_mode;
  // Whether the kernel has the events sock_send_length and sock_recv_length.
  __u32 has_socket_events;
  // Each call's CallKind, by its number.
  __u8 kinds[kMostCalls];
};

// Of a connection.
enum SocketRole { kNoEnd, kClientEnd, kServerEnd };

struct FileMessage {
  __u16 mode;
  __u16 family;
  __u16 role;
  __u16 local_port;
  __u16 peer_port;
  __u8 local_address[16];
  __u8 peer_address[16];
  // The last two parts of a file's path. A Unix socket's whole path is its name.
  char directory[38];
  char name[64];
};

// A long time in one call, a thread that is asleep, an exchange, or news of a CPU quota.
struct CallMessage {
  __u8 kind;
  __u8 futex_follows_zero;
  __u16 number;
  __u32 cpu;
  __u32 tid;
  // A letter, as in /proc.
  char state;
  // The probes fill it in, for a thread that is found asleep.
  __u8 futex_has_owner;
  __u64 start;
  __u64 time;
  __u64 kernel_time;
  __u64 futex_address;
  __u32 futex_operation;
  __u32 futex_value;
  __u64 faults;
  // The address of the scheduler's queue for one cgroup on one CPU.
  __u64 queue;
  struct FileMessage object;
};

#endif  // TRACERD_PROBES_BPF_MESSAGES_H_
