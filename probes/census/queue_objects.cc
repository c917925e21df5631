#include "probes/census/queue_objects.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "probes/census/file_facts.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace kind = fields::MemoryInventory::Kind;
namespace place = fields::MemoryInventory::Place;

constexpr std::string_view kTcp = "TCP sockets";
constexpr std::string_view kUdp = "UDP sockets";
constexpr std::string_view kUnix = "Unix sockets";

std::string_view NameSockets(uint64_t family, uint64_t type) {
  const bool is_internet = family == AF_INET || family == AF_INET6;
  if (is_internet && type == SOCK_STREAM) return kTcp;
  if (is_internet && type == SOCK_DGRAM) return kUdp;
  if (family == AF_UNIX) return kUnix;
  if (family == AF_NETLINK) return "netlink sockets";
  return family == AF_PACKET ? "packet sockets" : "other sockets";
}

struct Queued {
  uint64_t size = 0;
  uint64_t in_pages = 0;
};

// The kernel counts TCP's memory apart. Other packets are in the slab, but for their pages.
HeldObjects OneQueue(std::string_view name, const Queued& queued) {
  HeldObjects queue{kind::kSocketQueues, std::string(name), 1};
  const ObjectStore pages{place::kInOtherPages};
  const ObjectStore slabs{place::kInSlab, "skbuff_* kmalloc-*512 kmalloc-*k"};
  // Only a Unix socket's packets are charged to a cgroup.
  const ObjectStore own_slabs{place::kInSlab, name == kUnix
                                                  ? "skbuff_* kmalloc-cg-512 kmalloc-cg-*k"
                                                  : "skbuff_* kmalloc-512 kmalloc-?k"};
  if (name == kTcp) {
    queue.bytes = {{{{place::kInTcpBuffers}}, queued.size}};
  } else {
    queue.bytes = {{{own_slabs, slabs, pages}, queued.size - queued.in_pages},
                   {{pages}, queued.in_pages}};
  }
  return queue;
}

// What a socket has received. Its first packets stand for all.
Queued MeasureQueue(KernelView* kernel, uint64_t sock) {
  constexpr uint64_t kMostRead = 16;
  constexpr uint64_t kLargestPacket = 16 << 20;
  const KernelLayout& layout = kernel->layout;
  auto [packet, length] = kernel->ReadAll(sock, layout.sock.queue, layout.sock.queue_length);
  Queued sum;
  uint64_t count = 0;
  for (; count < std::min(length, kMostRead) && packet != sock + layout.sock.queue.offset();
       ++count) {
    const auto [next, size, in_pages, has_head_in_page] =
        kernel->ReadAll(packet, layout.packet.next, layout.packet.size, layout.packet.size_in_pages,
                        layout.packet.has_head_in_page);
    // It has been read meanwhile.
    if (next == 0 || size > kLargestPacket) break;
    sum.size += size;
    sum.in_pages += has_head_in_page != 0 ? size : std::min(in_pages, size);
    packet = next;
  }
  if (count < kMostRead) return sum;
  return {sum.size * length / count, sum.in_pages * length / count};
}

// Pages that were spliced in are a file's or a process's. The oldest stands for all.
uint64_t CountOwnPages(KernelView* kernel, uint64_t pipe) {
  // No pipe may have more, unless root has raised the limit a thousandfold.
  constexpr uint64_t kMostPages = 1 << 18;
  // PIPE_BUF_FLAG_PACKET and PIPE_BUF_FLAG_CAN_MERGE.
  constexpr uint64_t kWritten = 0x08 | 0x10;
  const KernelLayout& layout = kernel->layout;
  const auto [head, tail, buffers, slots] = kernel->ReadAll(
      pipe, layout.pipe.head, layout.pipe.tail, layout.pipe.buffers, layout.pipe.slots);
  const uint64_t pages = static_cast<uint32_t>(head - tail);
  if (pages == 0 || pages > std::min(slots, kMostPages)) return 0;
  const uint64_t flags =
      kernel->Read(buffers + tail % slots * layout.pipe_buffer_size, layout.pipe_buffer.flags);
  return (flags & kWritten) != 0 ? pages : 0;
}

// The kernel keeps it as an int, and one above the truth for what is in flight.
uint64_t BytesIn(uint64_t counter) {
  const auto value = static_cast<int32_t>(counter);
  return value > 1 ? value : 0;
}

// "socket:[1234]" and "pipe:[1234]".
uint64_t InodeIn(std::string_view target) {
  return LeadingNumber(target.substr(target.find('[') + 1));
}

}  // namespace

void QueueObjects::Add(const WalkedProcess& process) {
  constexpr uint64_t kOpenForReading = 1;
  const ObjectHolder holder = ObjectHolder::Of(process);
  for (const OpenDescriptor& descriptor : process.descriptors) {
    const bool is_socket = descriptor.target.starts_with("socket:[");
    if (!is_socket && (tasks_ == nullptr || !descriptor.target.starts_with("pipe:["))) continue;
    const uint64_t inode = InodeIn(descriptor.target);
    Opened& known = (is_socket ? sockets_ : pipes_)[inode];
    // It is for a reader to empty it. And init keeps the sockets of the services that it starts.
    if (known.is_readable && known.holder.pid != 1) continue;
    if (tasks_ == nullptr) {
      known = {holder, 0, true};
      networks_.emplace(ReadLink(process.directory + "/ns/net"), process.directory);
      continue;
    }
    KernelView* const kernel = tasks_->kernel();
    const KernelLayout& layout = kernel->layout;
    const auto [its_inode, object, mode] =
        kernel->ReadAll(tasks_->FindFile(process.pid, LeadingNumber(descriptor.number)),
                        layout.file.inode, layout.file.object, layout.file.mode);
    const bool is_readable = (mode & kOpenForReading) != 0;
    const bool is_same_file = kernel->Read(its_inode, layout.inode.number) == inode;
    if (is_same_file && (is_readable || known.object == 0)) known = {holder, object, is_readable};
  }
}

void QueueObjects::Finish() {
  if (tasks_ == nullptr) return AddListedSockets();
  KernelView* const kernel = tasks_->kernel();
  AddSockets(kernel);
  for (const auto& [inode, pipe] : pipes_) {
    const uint64_t pages = CountOwnPages(kernel, pipe.object);
    if (pages == 0) continue;
    objects_->Add(pipe.holder, {kind::kPipeBuffers,
                                "pipe buffers",
                                1,
                                {{{{place::kInOtherPages}}, pages * getpagesize()}}});
  }
}

void QueueObjects::AddSockets(KernelView* kernel) {
  const KernelLayout& layout = kernel->layout;
  for (const auto& [inode, socket] : sockets_) {
    const auto [type, sock] =
        kernel->ReadAll(socket.object, layout.socket.type, layout.socket.sock);
    const auto [family, received, unacknowledged, in_flight] =
        kernel->ReadAll(sock, layout.sock.family, layout.sock.received, layout.sock.unacknowledged,
                        layout.sock.in_flight);
    const std::string_view name = NameSockets(family, type);
    Queued queued;
    if (name == kUnix) {
      // Its packets are counted for their senders, who may have gone.
      queued = MeasureQueue(kernel, sock);
    } else {
      queued.size = BytesIn(received) + BytesIn(name == kTcp ? unacknowledged : in_flight);
      const Queued sample =
          queued.size != 0 && name != kTcp ? MeasureQueue(kernel, sock) : Queued();
      if (sample.size != 0) queued.in_pages = queued.size * sample.in_pages / sample.size;
    }
    if (queued.size != 0) objects_->Add(socket.holder, OneQueue(name, queued));
  }
}

void QueueObjects::AddListedSockets() {
  enum Column { kState = 3, kQueues = 4, kInode = 9 };
  constexpr std::string_view kListening = "0A";
  const std::string totals = proc_.Read("/proc/net/sockstat");
  for (const std::string_view file : {"tcp", "tcp6", "udp", "udp6"}) {
    const bool is_tcp = file.starts_with("tcp");
    // To list them walks a large table of the kernel's, even if there are none.
    const std::vector<std::string_view> counts = Split(ValueOf(totals, is_tcp ? "TCP" : "UDP"));
    const uint64_t pages = counts.empty() ? 0 : LeadingNumber(counts.back());
    if (pages * getpagesize() < 4 * kSmallestItem) continue;
    for (const auto& [network, directory] : networks_) {
      const std::string text = ReadFile(fmt::format("{}/net/{}", directory, file)).value_or("");
      for (const std::string_view line : Split(text, "\n")) {
        const std::vector<std::string_view> words = Split(line);
        if (words.size() <= kInode || words[kState] == kListening) continue;
        const auto socket = sockets_.find(LeadingNumber(words[kInode]));
        uint64_t size = 0;
        for (const std::string_view queue : Split(words[kQueues], ":"))
          size += ParseNumber<uint64_t>(queue, 16).value_or(0);
        if (size != 0 && socket != sockets_.end())
          objects_->Add(socket->second.holder, OneQueue(is_tcp ? kTcp : kUdp, {size}));
      }
    }
  }
}

}  // namespace tracerd
