// Android's calls from one process to another.
//
// A call is a slice "binder transaction" on the caller, from sending it to getting the answer, and
// a slice "binder reply" on the thread that serves it. A one-way call is an instant on each. A flow
// joins the two. The server may call back into the caller, so these slices nest.

#include <fmt/core.h>

#include <unordered_map>

#include "analysis/importers/importers.h"

namespace tracerd {
namespace {

constexpr std::string_view kCall = "binder transaction";
constexpr std::string_view kReply = "binder reply";
constexpr std::string_view kLockWait = "binder lock waiting";
constexpr std::string_view kLockHeld = "binder lock held";
constexpr int64_t kOneWay = 0x01;

// The letter and the number of an ioctl code in linux/android/binder.h. The rest is a size, which
// differs between architectures.
enum Code : uint16_t {
  kSendCall = 0x6300,
  kSendReply = 0x6301,
  kSendScatteredCall = 0x6311,
  kSendScatteredReply = 0x6312,
  kDead = 0x7205,
  kComplete = 0x7206,
  kFailed = 0x7211,
  kFrozen = 0x7212,
  kSpamSuspect = 0x7213,
  kPendingFrozen = 0x7214,
};

// Queries match these words, so they are Perfetto's to the letter.
std::string DescribeFlags(int64_t flags) {
  constexpr std::pair<int64_t, std::string_view> kMeanings[] = {
      {kOneWay, "this is a one-way call: async, no return; "},
      {0x04, "contents are the components root object; "},
      {0x08, "contents are a 32-bit status code; "},
      {0x10, "allow replies with file descriptors; "}};
  std::string text = fmt::format("{:#04x} {}", flags, flags == 0 ? "No Flags Set" : "");
  for (const auto& [bit, meaning] : kMeanings) {
    if ((flags & bit) != 0) text += meaning;
  }
  return text;
}

class BinderImporter : public Importer {
 public:
  explicit BinderImporter(ImportContext* context)
      : trace_(context->trace), tasks_(context->tasks), tracks_(context->tracks) {
    context->On("binder_transaction",
                {"debug_id", "target_node", "to_proc", "to_thread", "reply", "code", "flags"},
                [this](const Event& event, Field id, Field node, Field pid, Field tid, Field reply,
                       Field code, Field flags) {
                  Send(event, {id.number(), node.number(), pid.number(), tid.number(),
                               reply.number() != 0, code.number(), flags.number(), event.utid});
                });
    context->On("binder_transaction_received", {"debug_id"},
                [this](const Event& event, Field id) { Receive(event, id.number()); });
    context->On("binder_transaction_alloc_buf", {"debug_id", "data_size", "offsets_size"},
                [this](const Event&, Field id, Field data, Field offsets) {
                  const auto sent = in_flight_.find(id.number());
                  if (sent == in_flight_.end() || !sent->second.awaits_reply()) return;
                  tracks_.AddArg(sent->second.slice, "data size", ArgValue::Uint(data.number()));
                  tracks_.AddArg(sent->second.slice, "offsets size",
                                 ArgValue::Uint(offsets.number()));
                });
    context->On("binder_command", {"cmd"},
                [this](const Event& event, Field code) { OnCommand(event, code.number()); });
    context->On("binder_return", {"cmd"},
                [this](const Event& event, Field code) { OnReturn(event, code.number()); });
    // Older drivers have one lock for everything.
    context->On("binder_lock", {"tag"},
                [this](const Event& event, Field) { Begin(event, kLockWait); });
    context->On("binder_locked", {"tag"}, [this](const Event& event, Field) {
      if (End(event, kLockWait) != kNone) Begin(event, kLockHeld);
    });
    context->On("binder_unlock", {"tag"},
                [this](const Event& event, Field) { End(event, kLockHeld); });
  }

 private:
  struct Transaction {
    bool is_one_way() const { return !is_reply && (flags & kOneWay) != 0; }
    bool awaits_reply() const { return !is_reply && !is_one_way(); }

    int64_t id;
    int64_t node;
    int64_t to_pid;
    int64_t to_tid;
    bool is_reply;
    int64_t code;
    int64_t flags;
    uint32_t sender;
    // The sender's.
    uint32_t slice = kNone;
  };

  // What the driver's next verdict to a thread is about.
  enum class Pending { kOwnCall, kUnsentCall, kUnsentReply, kNothingOpen };

  // The lock is taken and dropped in the midst of calls, so each name keeps its own order.
  static const void* OpenerOf(std::string_view name) { return name.data(); }

  uint32_t Categorize(uint32_t slice) {
    if (slice != kNone) trace_.slices[slice].category = trace_.strings.Intern("binder");
    return slice;
  }

  uint32_t Begin(const Event& event, std::string_view name) {
    return Categorize(tracks_.Begin(event, tracks_.ThreadTrack(event.utid), name, OpenerOf(name)));
  }

  uint32_t Mark(const Event& event, std::string_view name) {
    return Categorize(tracks_.Mark(event, tracks_.ThreadTrack(event.utid), name));
  }

  uint32_t End(const Event& event, std::string_view name) {
    const uint32_t slice = tracks_.FindOpen(tracks_.ThreadTrack(event.utid), OpenerOf(name));
    tracks_.EndSlice(event.ts, slice);
    return slice;
  }

  ArgValue Text(std::string_view text) { return ArgValue::String(trace_.strings.Intern(text)); }

  void Describe(uint32_t slice, const Transaction& sent) {
    tracks_.AddArg(slice, "transaction id", ArgValue::Int(sent.id));
    tracks_.AddArg(slice, "destination node", ArgValue::Int(sent.node));
    tracks_.AddArg(slice, "destination process", ArgValue::Int(sent.to_pid));
    tracks_.AddArg(slice, "reply transaction?", ArgValue::Bool(sent.is_reply));
    tracks_.AddArg(slice, "flags", Text(DescribeFlags(sent.flags)));
    tracks_.AddArg(slice, "code", Text(fmt::format("{:#04x} Java Layer Dependent", sent.code)));
    tracks_.AddArg(slice, "calling tid", ArgValue::Uint(trace_.threads[sent.sender].tid));
  }

  void NameDestination(uint32_t slice, uint32_t utid) {
    const ThreadRow& thread = trace_.threads[utid];
    tracks_.AddArg(slice, "destination thread", ArgValue::Int(thread.tid));
    if (thread.name != StringId::kNull)
      tracks_.AddArg(slice, "destination name", ArgValue::String(thread.name));
  }

  void Send(const Event& event, Transaction sent) {
    if (sent.is_reply) {
      sent.slice = End(event, kReply);
      NameDestination(sent.slice, tasks_.Thread(sent.to_tid));
    } else {
      sent.slice =
          sent.is_one_way() ? Mark(event, "binder transaction async") : Begin(event, kCall);
    }
    Describe(sent.slice, sent);
    pending_[event.utid] = sent.awaits_reply() ? Pending::kOwnCall : Pending::kNothingOpen;
    in_flight_.insert_or_assign(sent.id, sent);
  }

  void Receive(const Event& event, int64_t id) {
    const auto found = in_flight_.extract(id);
    if (!found) return;
    const Transaction& sent = found.mapped();
    if (sent.is_reply) {
      End(event, kCall);
    } else if (sent.is_one_way()) {
      const uint32_t slice = Mark(event, "binder async rcv");
      Describe(slice, sent);
      tracks_.AddFlow(sent.slice, slice);
    } else {
      NameDestination(sent.slice, event.utid);
      tracks_.AddFlow(sent.slice, Begin(event, kReply));
    }
  }

  // The driver can refuse a command before it makes a transaction of it.
  void OnCommand(const Event& event, uint16_t code) {
    if (code == kSendCall || code == kSendScatteredCall)
      pending_[event.utid] = Pending::kUnsentCall;
    if (code == kSendReply || code == kSendScatteredReply)
      pending_[event.utid] = Pending::kUnsentReply;
  }

  // A failure is all the answer that a call will get.
  void OnReturn(const Event& event, uint16_t code) {
    const bool has_failed = code == kDead || code == kFailed || code == kFrozen;
    if (!has_failed && code != kComplete && code != kSpamSuspect && code != kPendingFrozen) return;
    const Pending pending = std::exchange(pending_[event.utid], Pending::kOwnCall);
    if (pending == Pending::kUnsentReply) End(event, kReply);
    if (pending == Pending::kOwnCall && has_failed) End(event, kCall);
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  TrackTracker& tracks_;
  std::unordered_map<int64_t, Transaction> in_flight_;
  // By utid.
  std::unordered_map<uint32_t, Pending> pending_;
};

}  // namespace

std::unique_ptr<Importer> MakeBinderImporter(ImportContext* context) {
  return std::make_unique<BinderImporter>(context);
}

}  // namespace tracerd
