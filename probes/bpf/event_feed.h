// Puts a BPF program's messages among a recording's kernel events, after each drain of those.

#ifndef TRACERD_PROBES_BPF_EVENT_FEED_H_
#define TRACERD_PROBES_BPF_EVENT_FEED_H_

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "probes/bpf/bpf_object.h"
#include "probes/bpf/size_programs.h"
#include "probes/data_source.h"
#include "probes/ftrace/ftrace_source.h"

namespace tracerd {

// A Message has a `cpu`, and a `time` on the boot clock.
template <typename Message>
class BpfEventFeed {
 public:
  // It is called after each drain with the ring's messages, and hands those it wants to Inject.
  using OnMessages = std::function<void(std::vector<Message>)>;

  BpfEventFeed(const SourceContext& context, std::shared_ptr<BpfObject> program,
               FtraceSource* kernel, OnMessages on_messages)
      : context_(context),
        program_(std::move(program)),
        kernel_(kernel),
        on_messages_(std::move(on_messages)),
        filling_(Watch::Readable(context.loop, program_->wake_fd(), [this] { kernel_->Drain(); })) {
    kernel_->AfterEachDrain([this](uint64_t time) { OnDrained(time); });
  }

  void Start() {
    filling_.Start();
    program_->Start();
  }

  void Stop() {
    filling_.Stop();
    program_->Detach();
  }

  // `make_record(message)` gives a string of bytes, in a format that has been declared.
  template <typename MakeRecord>
  void Inject(std::vector<Message> messages, const MakeRecord& make_record) {
    // Each change of CPU begins a new bundle.
    std::ranges::stable_sort(
        messages, {}, [](const Message& message) { return std::pair(message.cpu, message.time); });
    const uint64_t clock_offset = kernel_->ToBootTime(0);
    for (const Message& message : messages)
      kernel_->Inject(message.cpu, message.time - clock_offset, make_record(message));
  }

 private:
  void OnDrained(uint64_t time) {
    // What happens after the last drain would otherwise fill the ring, and wake the loop.
    if (time == FtraceSource::kEndOfTime) Stop();
    std::vector<Message> messages;
    program_->ReadRing(
        [&](std::string_view bytes) { messages.push_back(MessageFrom<Message>(bytes)); });
    on_messages_(std::move(messages));
    CountLostMessages(context_, program_.get());
  }

  const SourceContext context_;
  const std::shared_ptr<BpfObject> program_;
  FtraceSource* const kernel_;
  const OnMessages on_messages_;
  Watch filling_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_BPF_EVENT_FEED_H_
