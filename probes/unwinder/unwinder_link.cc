#include "probes/unwinder/unwinder_link.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/clock.h"
#include "base/process.h"
#include "protos/runtimes.h"
#include "protos/trace_format.h"
#include "transport/channel.h"

namespace tracerd {
namespace {

namespace util = google::protobuf::util;

// For one step, such as reading a file's debug information.
constexpr int kPatienceSeconds = 4;
constexpr int kMostAttempts = 4;
constexpr size_t kMostShunnedFiles = 1000;
constexpr uint64_t kLongestLife = 600 * kNanosPerSecond;
constexpr uint64_t kLongestLifeIfLarge = 30 * kNanosPerSecond;

// The name outlives the reply.
std::string_view NameHeap(const unwinder::Reply::Unwound& unwound) {
  if (const Runtime* const runtime = FindRuntimeOfHeap(unwound.touched_heap()))
    return runtime->heap_name;
  return unwound.has_touched_heap() ? kHeapPages : std::string_view();
}

}  // namespace

Status UnwinderLink::Start() {
  ASSIGN_OR_RETURN(SocketPair sockets, MakeSocketPair());
  const timeval patience{.tv_sec = kPatienceSeconds};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(sockets.near.get(), SOL_SOCKET, option, &patience, sizeof(patience));
  const UniqueFd memory(memfd_create("tracerd-progress", MFD_CLOEXEC));
  if (ftruncate(memory.get(), sizeof(UnwinderProgress)) != 0)
    return ErrnoError("cannot make shared memory");
  ASSIGN_OR_RETURN(progress_, Mapping::Create(sizeof(UnwinderProgress), PROT_READ, MAP_SHARED,
                                              memory.get(), "shared memory"));
  ASSIGN_OR_RETURN(pid_,
                   Spawn({"tracerd", "unwinder"},
                         {{sockets.far.get(), kUnwinderSocket}, {memory.get(), kUnwinderProgress}},
                         "/proc/self/exe"));
  socket_ = std::move(sockets.near);
  started_at_ = BootNanos();
  return {};
}

void UnwinderLink::End() {
  if (pid_ != 0) WaitOrKill(std::exchange(pid_, 0), 0);
  socket_.Reset();
  modules_.clear();
  places_.clear();
  is_large_ = false;
}

std::vector<UnwoundStack> UnwinderLink::Unwind(unwinder::Request request) {
  std::vector<UnwoundStack> stacks(request.stack_size());
  const std::optional<unwinder::Reply> reply = Ask(&request);
  if (!reply || reply->stack_size() != request.stack_size()) return stacks;
  for (int index = 0; index < reply->stack_size(); ++index) {
    const unwinder::Reply::Unwound& unwound = reply->stack(index);
    stacks[index] = {.is_complete = unwound.is_complete(), .touched_heap = NameHeap(unwound)};
    for (const uint32_t place : unwound.place()) {
      if (place < places_.size()) stacks[index].places.push_back(places_[place]);
    }
  }
  return stacks;
}

unwinder::Reply UnwinderLink::FindAllocators(unwinder::Request request) {
  request.set_wants_allocators(true);
  return Ask(&request).value_or(unwinder::Reply());
}

std::optional<unwinder::Reply> UnwinderLink::Ask(unwinder::Request* request) {
  if (BootNanos() - started_at_ > (is_large_ ? kLongestLifeIfLarge : kLongestLife)) End();
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const bool is_new = pid_ == 0;
    if (const Status started = is_new ? Start() : Status(); !started.ok()) {
      troubles_.push_back(fmt::format("Stacks could not be unwound: {}.", started.message()));
      break;
    }
    request->clear_shunned();
    for (const auto& [key, file] : shunned_) *request->add_shunned() = file;
    if (std::optional<unwinder::Reply> reply = AskOnce(*request)) return reply;
    End();
    // An old one may just have been idle for long.
    if (!ShunFileInUse(*request) && is_new) {
      troubles_.emplace_back("The unwinder has failed, so some stacks are missing.");
      break;
    }
  }
  return std::nullopt;
}

std::optional<unwinder::Reply> UnwinderLink::AskOnce(const unwinder::Request& request) {
  if (!util::SerializeDelimitedToFileDescriptor(request, socket_.get()) || !AwaitReply())
    return std::nullopt;
  google::protobuf::io::FileInputStream input(socket_.get());
  unwinder::Reply reply;
  if (!util::ParseDelimitedFromZeroCopyStream(&reply, &input, nullptr) || !Learn(reply))
    return std::nullopt;
  return reply;
}

bool UnwinderLink::AwaitReply() const {
  // However it gets on, a request may take only so many times as long.
  constexpr int kMostWaits = 15;
  pollfd socket{.fd = socket_.get(), .events = POLLIN};
  for (int waits = 0; waits < kMostWaits; ++waits) {
    const uint64_t steps = progress().steps;
    const int ready = poll(&socket, 1, kPatienceSeconds * 1000);
    if (ready > 0) return true;
    if (ready == 0 && progress().steps == steps) break;
  }
  return false;
}

bool UnwinderLink::Learn(const unwinder::Reply& reply) {
  for (const unwinder::Reply::Module& module : reply.new_module())
    modules_.push_back(std::make_shared<unwinder::Reply::Module>(module));
  for (const unwinder::Reply::Place& place : reply.new_place()) {
    if (place.module() >= modules_.size()) return false;
    places_.push_back(std::make_shared<CodePlace>(CodePlace{modules_[place.module()], place}));
  }
  is_large_ = reply.is_large();
  return true;
}

bool UnwinderLink::ShunFileInUse(const unwinder::Request& request) {
  const std::pair<uint64_t, uint64_t> key(progress().device, progress().inode);
  const auto region = std::ranges::find_if(request.region(), [&](const unwinder::Region& each) {
    return std::pair(each.device(), each.inode()) == key;
  });
  if (key.second == 0 || region == request.region().end()) return false;
  if (shunned_.size() == kMostShunnedFiles) shunned_.clear();
  unwinder::ShunnedFile& file = shunned_[key];
  file.set_device(key.first);
  file.set_inode(key.second);
  file.set_only_its_lines(progress().reads_lines);
  troubles_.push_back(fmt::format("{} is damaged, or too slow to read, so its frames have no {}.",
                                  region->path(), file.only_its_lines() ? "lines" : "names"));
  return true;
}

}  // namespace tracerd
