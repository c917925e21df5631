#include "probes/calls/call_records.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cstring>

#include "probes/bpf/bpf_object.h"
#include "probes/ftrace/made_format.h"

namespace tracerd {
namespace {

enum : uint16_t { kFoundAsleepId = 65530, kQuotaId, kExchangeId, kLongCallId };

struct CallRecord {
  uint16_t type = 0;
  uint16_t flags = 0;
  uint32_t pid = 0;
  uint64_t futex_address = 0;
  uint32_t futex_op = 0;
  uint32_t futex_val = 0;
  uint32_t futex_follows_zero = 0;
  char state[4] = {};
  char call[24] = {};
  char file_type[8] = {};
  char file[112] = {};
};

constexpr std::string_view kCallFields = R"(
 field:u64 futex_address; offset:8; size:8; signed:0;
 field:u32 futex_op; offset:16; size:4; signed:0;
 field:u32 futex_val; offset:20; size:4; signed:0;
 field:u32 futex_follows_zero; offset:24; size:4; signed:0;
 field:char state[4]; offset:28; size:4; signed:0;
 field:char call[24]; offset:32; size:24; signed:0;
 field:char file_type[8]; offset:56; size:8; signed:0;
 field:char file[112]; offset:64; size:112; signed:0;)";

constexpr std::string_view kCallText =
    "state=%s call=%s futex_address=0x%llx futex_op=%u futex_val=%u futex_follows_zero=%u "
    "file_type=%s file=%s";
constexpr std::string_view kCallValues =
    "REC->state, REC->call, REC->futex_address, REC->futex_op, REC->futex_val, "
    "REC->futex_follows_zero, REC->file_type, REC->file";

struct FoundAsleepRecord {
  CallRecord call;
  uint64_t futex_has_owner = 0;
};

constexpr std::string_view kOwnerField = R"(
 field:u64 futex_has_owner; offset:176; size:8; signed:0;)";

struct LongCallRecord {
  CallRecord call;
  uint64_t stretch = 0;
  uint64_t kernel_time = 0;
  uint64_t faults = 0;
};

constexpr std::string_view kLengthFields = R"(
 field:u64 stretch; offset:176; size:8; signed:0;
 field:u64 kernel_time; offset:184; size:8; signed:0;
 field:u64 faults; offset:192; size:8; signed:0;)";

struct ExchangeRecord {
  uint16_t type = kExchangeId;
  uint16_t flags = 0;
  uint32_t pid = 0;
  uint64_t dur = 0;
  uint64_t is_server = 0;
  char server[64] = {};
  char client[64] = {};
};

constexpr std::string_view kExchangeFields = R"(
 field:u64 dur; offset:8; size:8; signed:0;
 field:u64 is_server; offset:16; size:8; signed:0;
 field:char server[64]; offset:24; size:64; signed:0;
 field:char client[64]; offset:88; size:64; signed:0;)";

struct QuotaRecord {
  uint16_t type = kQuotaId;
  uint16_t flags = 0;
  uint32_t pid = 0;
  uint32_t queue = 0;
  uint32_t is_throttled = 0;
};

constexpr std::string_view kQuotaFields = R"(
 field:u32 queue; offset:8; size:4; signed:0;
 field:u32 is_throttled; offset:12; size:4; signed:0;)";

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

std::string MakeCall(const CallMessage& message, std::string_view name_of_call) {
  CallRecord call{.type = message.kind == kLongCall ? kLongCallId : kFoundAsleepId,
                  .pid = message.tid,
                  .futex_address = message.futex_address,
                  .futex_op = message.futex_operation,
                  .futex_val = message.futex_value,
                  .futex_follows_zero = message.futex_follows_zero,
                  .state = {message.state}};
  CopyText(name_of_call, call.call);
  CopyText(NameType(message.object), call.file_type);
  CopyText(NameFile(message.object), call.file);
  if (message.kind != kLongCall)
    return std::string(BytesOf(FoundAsleepRecord{call, message.futex_has_owner}));
  const LongCallRecord record{call, message.time - message.start, message.kernel_time,
                              message.faults};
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

std::map<std::string, std::string> ListCallFormats() {
  std::map<std::string, std::string> formats;
  const auto add = [&](const std::string& name, uint16_t id, std::string_view fields,
                       std::string_view text, std::string_view values) {
    formats[name] = MadeFormat(name, id, fields, fmt::format(R"("{}", {})", text, values));
  };
  add("found_asleep", kFoundAsleepId, fmt::format("{}{}", kCallFields, kOwnerField),
      fmt::format("futex_has_owner=%llu {}", kCallText),
      fmt::format("REC->futex_has_owner, {}", kCallValues));
  add("long_call", kLongCallId, fmt::format("{}{}", kCallFields, kLengthFields),
      fmt::format("stretch=%llu kernel_time=%llu faults=%llu {}", kCallText),
      fmt::format("REC->stretch, REC->kernel_time, REC->faults, {}", kCallValues));
  add("exchange", kExchangeId, kExchangeFields, "dur=%llu is_server=%llu client=%s server=%s",
      "REC->dur, REC->is_server, REC->client, REC->server");
  add("cpu_quota", kQuotaId, kQuotaFields, "queue=%u is_throttled=%u",
      "REC->queue, REC->is_throttled");
  return formats;
}

std::string CallRecordMaker::Make(const CallMessage& message) {
  if (message.kind == kExchange) return MakeExchange(message);
  if (message.kind == kLongCall || message.kind == kFoundAsleep)
    return MakeCall(message, NameCall(message.number));
  const QuotaRecord record{.queue = NumberQueue(message.queue),
                           .is_throttled = message.kind == kThrottled ? 1U : 0U};
  return std::string(BytesOf(record));
}

std::string CallRecordMaker::NameCall(uint32_t number) const {
  if (number == kNoCall) return "";
  const bool is_known = number < call_names_.size() && !call_names_[number].empty();
  return is_known ? call_names_[number] : fmt::format("syscall_{}", number);
}

uint32_t CallRecordMaker::NumberQueue(uint64_t address) {
  return queue_numbers_.try_emplace(address, queue_numbers_.size() + 1).first->second;
}

}  // namespace tracerd
