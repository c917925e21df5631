#include "daemon/service/connection.h"

#include <algorithm>

namespace tracerd {
namespace {

constexpr uint32_t kMaxStallSeconds = 10;

}  // namespace

Connection::Connection(EventLoop* loop, UniqueFd socket, uid_t uid, Callbacks callbacks)
    : loop_(loop),
      uid_(uid),
      callbacks_(std::move(callbacks)),
      channel_(
          loop, std::move(socket),
          [this](const std::string& message) { return OnMessage(message); },
          [this](const std::string& refusal) { OnClose(refusal); }),
      unattached_check_(Watch::Timer(loop, [this] { FailUnattachedFiles(); })),
      stall_check_(Watch::Timer(loop, [this] { FailStalledFiles(); })) {}

void Connection::Send(const control::Reply& reply) {
  if (!is_gone_) channel_.Send(reply.SerializeAsString());
}

void Connection::SendError(const std::string& message) {
  control::Reply reply;
  reply.set_error(message);
  Send(reply);
}

std::shared_ptr<TraceWriter> Connection::OpenFile(control::Reply::NeedOutput::Purpose purpose,
                                                  const OutputSettings& settings,
                                                  const std::string& trigger) {
  const uint32_t number = ++files_opened_;
  const auto on_done = [=, this](const Status& status) {
    const std::shared_ptr<TraceWriter> file = files_.extract(number).mapped().writer;
    // The writer is the caller.
    loop_->Post([file] {});
    control::Reply reply;
    control::Reply::FileClosed* closed = reply.mutable_file_closed();
    closed->set_file(number);
    closed->set_bytes(file->written());
    if (!trigger.empty()) closed->set_trigger(trigger);
    if (!status.ok()) closed->set_error(status.message());
    if (output_status_.ok() && purpose != control::Reply::NeedOutput::TRIGGERED_SNAPSHOT)
      output_status_ = status;
    Send(reply);
    callbacks_.on_change(this);
  };
  control::Reply reply;
  reply.mutable_need_output()->set_file(number);
  reply.mutable_need_output()->set_purpose(purpose);
  Send(reply);
  if (is_gone_) unattached_check_.StartOnce(0);
  return files_[number].writer = std::make_shared<TraceWriter>(loop_, settings, on_done);
}

bool Connection::OnMessage(const std::string& message) {
  control::Request request;
  if (!request.ParseFromString(message) || request.kind_case() == control::Request::KIND_NOT_SET)
    return false;
  if (!request.has_output()) {
    callbacks_.on_request(this, request);
    return true;
  }
  UniqueFd descriptor = request.output().has_error() ? UniqueFd() : channel_.TakeDescriptor();
  const auto file = files_.find(request.output().file());
  if (file == files_.end()) return false;
  if (descriptor.valid()) {
    file->second.writer->Attach(std::move(descriptor));
  } else {
    file->second.writer->Fail(
        Status(request.output().has_error() ? request.output().error() : "no descriptor came"));
  }
  return true;
}

void Connection::OnClose(const std::string& refusal) {
  if (!refusal.empty()) SendError(refusal);
  is_gone_ = true;
  FailUnattachedFiles();
  LimitStalls();
  callbacks_.on_change(this);
}

void Connection::FailUnattachedFiles() {
  for (const auto& [number, file] : std::map(files_)) {
    if (!file.writer->is_attached()) file.writer->Fail(Status("the client has gone"));
  }
}

void Connection::LimitStalls() {
  if (!stall_check_.started()) stall_check_.StartEvery(1000);
}

void Connection::FailStalledFiles() {
  // Files that share a stream get their descriptors in turn, however slow its reader is.
  const bool is_writing = std::ranges::any_of(
      files_, [](const auto& entry) { return entry.second.writer->is_attached(); });
  std::vector<std::shared_ptr<TraceWriter>> stalled;
  for (auto& [number, file] : files_) {
    const uint64_t before = std::exchange(file.taken_at_last_check, file.writer->taken());
    const bool awaits_turn = is_writing && !file.writer->is_attached();
    const bool is_stalled =
        !awaits_turn && file.writer->is_blocked() && file.writer->taken() == before;
    file.stalled_seconds = is_stalled ? file.stalled_seconds + 1 : 0;
    if (file.stalled_seconds >= kMaxStallSeconds) stalled.push_back(file.writer);
  }
  for (const std::shared_ptr<TraceWriter>& writer : stalled) {
    writer->Fail(
        Error("{} for {} s",
              writer->is_attached() ? "nothing has read it" : "the client has not opened it",
              kMaxStallSeconds));
  }
}

}  // namespace tracerd
