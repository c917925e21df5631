#include "probes/calls/call_records.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstring>

#include "probes/bpf/bpf_object.h"

namespace tracerd {
namespace {

struct LongCallRecord {
  uint16_t type = 65533;
  uint16_t flags = 0;
  uint32_t pid = 0;
  uint64_t stretch = 0;
  uint64_t kernel_time = 0;
  int64_t result = 0;
  uint64_t futex_address = 0;
  uint32_t futex_op = 0;
  uint32_t futex_val = 0;
  uint32_t futex_follows_zero = 0;
  uint32_t faults = 0;
  char call[24] = {};
  char file_type[8] = {};
  char file[112] = {};
};

struct ExchangeRecord {
  uint16_t type = 65532;
  uint16_t flags = 0;
  uint32_t pid = 0;
  uint64_t dur = 0;
  uint64_t is_server = 0;
  char server[64] = {};
  char client[64] = {};
};

struct QuotaRecord {
  uint16_t type = 65531;
  uint16_t flags = 0;
  uint32_t pid = 0;
  uint32_t queue = 0;
  uint32_t is_throttled = 0;
};

template <size_t kSize>
void CopyText(std::string_view text, char (&field)[kSize]) {
  text.copy(field, kSize - 1);
}

template <size_t kSize>
std::string_view TextOf(const char (&field)[kSize]) {
  return {field, strnlen(field, kSize)};
}

// A socket of IPv6 also takes clients of IPv4, and both ends must name those alike.
std::string NameEndpoint(int family, const __u8 (&address)[16], uint16_t port) {
  constexpr std::string_view kMappedPrefix = "::ffff:";
  char buffer[INET6_ADDRSTRLEN] = {};
  inet_ntop(family, address, buffer, sizeof(buffer));
  std::string_view host = buffer;
  if (host.starts_with(kMappedPrefix) && host.find('.') != std::string_view::npos)
    host.remove_prefix(kMappedPrefix.size());
  const bool needs_brackets = host.find(':') != std::string_view::npos;
  return needs_brackets ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool IsOfInternet(const FileMessage& file) {
  return file.family == AF_INET || file.family == AF_INET6;
}

std::string NameOwnEnd(const FileMessage& socket) {
  return NameEndpoint(socket.family, socket.local_address, socket.local_port);
}

std::string NameOtherEnd(const FileMessage& socket) {
  return NameEndpoint(socket.family, socket.peer_address, socket.peer_port);
}

std::string_view NameType(const FileMessage& file) {
  if (file.mode == 0 && file.name[0] == '\0') return "";
  return S_ISFIFO(file.mode) ? "pipe" : S_ISSOCK(file.mode) ? "socket" : "file";
}

// A socket goes by its server's end.
std::string NameFile(const FileMessage& file) {
  if (IsOfInternet(file)) return file.role == kClientEnd ? NameOtherEnd(file) : NameOwnEnd(file);
  const std::string_view directory = TextOf(file.directory);
  const std::string name(TextOf(file.name));
  return directory.empty() || directory == "/" ? name : fmt::format("{}/{}", directory, name);
}

std::string MakeLongCall(const CallMessage& message, std::string_view name_of_call) {
  LongCallRecord record{.pid = message.tid,
                        .stretch = message.time - message.start,
                        .kernel_time = message.kernel_time,
                        .result = message.result,
                        .futex_address = message.futex_address,
                        .futex_op = message.futex_operation,
                        .futex_val = message.futex_value,
                        .futex_follows_zero = message.futex_follows_zero,
                        .faults = static_cast<uint32_t>(message.faults)};
  CopyText(name_of_call, record.call);
  CopyText(NameType(message.object), record.file_type);
  CopyText(NameFile(message.object), record.file);
  return std::string(BytesOf(record));
}

std::string MakeExchange(const CallMessage& message) {
  const FileMessage& socket = message.object;
  const bool is_server = socket.role == kServerEnd;
  ExchangeRecord record{
      .pid = message.tid, .dur = message.time - message.start, .is_server = is_server ? 1U : 0U};
  CopyText(NameFile(socket), record.server);
  if (IsOfInternet(socket))
    CopyText(is_server ? NameOtherEnd(socket) : NameOwnEnd(socket), record.client);
  return std::string(BytesOf(record));
}

}  // namespace

const char* const kLongCallFormat = R"(name: long_call
ID: 65533
format:
 field:unsigned short common_type; offset:0; size:2; signed:0;
 field:unsigned char common_flags; offset:2; size:1; signed:0;
 field:unsigned char common_preempt_count; offset:3; size:1; signed:0;
 field:int common_pid; offset:4; size:4; signed:1;

 field:u64 stretch; offset:8; size:8; signed:0;
 field:u64 kernel_time; offset:16; size:8; signed:0;
 field:s64 result; offset:24; size:8; signed:1;
 field:u64 futex_address; offset:32; size:8; signed:0;
 field:u32 futex_op; offset:40; size:4; signed:0;
 field:u32 futex_val; offset:44; size:4; signed:0;
 field:u32 futex_follows_zero; offset:48; size:4; signed:0;
 field:u32 faults; offset:52; size:4; signed:0;
 field:char call[24]; offset:56; size:24; signed:0;
 field:char file_type[8]; offset:80; size:8; signed:0;
 field:char file[112]; offset:88; size:112; signed:0;

print fmt: "call=%s result=%lld stretch=%llu kernel_time=%llu faults=%u futex_address=0x%llx futex_op=%u futex_val=%u futex_follows_zero=%u file_type=%s file=%s", REC->call, REC->result, REC->stretch, REC->kernel_time, REC->faults, REC->futex_address, REC->futex_op, REC->futex_val, REC->futex_follows_zero, REC->file_type, REC->file
)";

const char* const kExchangeFormat = R"(name: exchange
ID: 65532
format:
 field:unsigned short common_type; offset:0; size:2; signed:0;
 field:unsigned char common_flags; offset:2; size:1; signed:0;
 field:unsigned char common_preempt_count; offset:3; size:1; signed:0;
 field:int common_pid; offset:4; size:4; signed:1;

 field:u64 dur; offset:8; size:8; signed:0;
 field:u64 is_server; offset:16; size:8; signed:0;
 field:char server[64]; offset:24; size:64; signed:0;
 field:char client[64]; offset:88; size:64; signed:0;

print fmt: "dur=%llu is_server=%llu client=%s server=%s", REC->dur, REC->is_server, REC->client, REC->server
)";

const char* const kQuotaFormat = R"(name: cpu_quota
ID: 65531
format:
 field:unsigned short common_type; offset:0; size:2; signed:0;
 field:unsigned char common_flags; offset:2; size:1; signed:0;
 field:unsigned char common_preempt_count; offset:3; size:1; signed:0;
 field:int common_pid; offset:4; size:4; signed:1;

 field:u32 queue; offset:8; size:4; signed:0;
 field:u32 is_throttled; offset:12; size:4; signed:0;

print fmt: "queue=%u is_throttled=%u", REC->queue, REC->is_throttled
)";

std::string CallRecordMaker::Make(const CallMessage& message) {
  if (message.kind == kExchange) return MakeExchange(message);
  if (message.kind == kLongCall) return MakeLongCall(message, NameCall(message.number));
  const QuotaRecord record{.queue = NumberQueue(message.queue),
                           .is_throttled = message.kind == kThrottled ? 1U : 0U};
  return std::string(BytesOf(record));
}

std::string CallRecordMaker::NameCall(uint32_t number) const {
  const bool is_known = number < call_names_.size() && !call_names_[number].empty();
  return is_known ? call_names_[number] : fmt::format("syscall_{}", number);
}

uint32_t CallRecordMaker::NumberQueue(uint64_t address) {
  return queue_numbers_.try_emplace(address, queue_numbers_.size() + 1).first->second;
}

}  // namespace tracerd
