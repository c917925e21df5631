#include "probes/calls/long_calls.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <tuple>

#include "base/clock.h"
#include "base/strings.h"
#include "base/worker.h"
#include "probes/bpf/bpf_object.h"
#include "probes/bpf/event_feed.h"
#include "probes/calls/call_records.h"
#include "probes/calls/sleepers.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/kernel_view/kernel_layout.h"
#include "protos/syscalls.h"

namespace tracerd {

extern const std::string_view kLongCallsElf;

namespace {

#ifdef __aarch64__
constexpr std::string_view kMachine = "aarch64";
// orig_x0, x1, x2 and x0. PSTATE has a bit for 32-bit code.
constexpr CallConstants kRegisters = {.first_argument_word = 34,
                                      .second_argument_word = 1,
                                      .third_argument_word = 2,
                                      .result_word = 0,
                                      .result_replaces_argument = true,
                                      .probed_argument_word = 0,
                                      .mode_word = 33,
                                      .mode_mask = 0x10,
                                      .native_mode = 0};
#else
constexpr std::string_view kMachine = "x86_64";
// di, si, dx and ax. 64-bit code has a segment of its own.
constexpr CallConstants kRegisters = {.first_argument_word = 14,
                                      .second_argument_word = 13,
                                      .third_argument_word = 12,
                                      .result_word = 10,
                                      .result_replaces_argument = false,
                                      .probed_argument_word = 14,
                                      .mode_word = 17,
                                      .mode_mask = 0xffff,
                                      .native_mode = 0x33};
#endif

constexpr std::pair<CallKind, std::string_view> kCallsOfKinds[] = {
    {kSendCall, "write writev sendto sendmsg sendmmsg sendfile"},
    {kReceiveCall, "read readv recvfrom recvmsg recvmmsg"},
    {kCloseCall, "close"},
    {kSyncCall, "fsync fdatasync"},
    {kFutexCall, "futex"},
    {kDescriptorCall,
     "pread64 pwrite64 preadv pwritev preadv2 pwritev2 connect accept accept4 flock fcntl ioctl "
     "fallocate ftruncate getdents64"}};

Result<std::shared_ptr<BpfObject>> LoadProgram(const std::vector<std::string>& names) {
  const Result<KernelLayout>& layout = FindKernelLayout();
  CallConstants constants = kRegisters;
  constants.has_socket_events = layout.ok() && layout->has_socket_events;
  for (const auto& [kind, calls] : kCallsOfKinds) {
    for (const std::string_view call : Split(calls)) {
      const auto found = std::ranges::find(names, call);
      if (found != names.end()) constants.kinds[found - names.begin()] = kind;
    }
  }
  constexpr uint32_t kRingSize = 4 << 20;
  BpfObject::Image image = {kLongCallsElf, std::string(BytesOf(constants)), {{"ring", kRingSize}}};
  if (constants.has_socket_events) {
    image.omitted_programs = {"OnReturn"};
  } else {
    image.omitted_programs = {"OnSend", "OnReceive"};
  }
  ASSIGN_OR_RETURN(std::shared_ptr<BpfObject> program, BpfObject::Load(image));
  // The plain kprobes tell of quotas too, and of a refusal. These add whose quota it was.
  if (program->AddKprobe("OnUnthrottle", "unthrottle_cfs_rq").ok())
    std::ignore = program->AddKprobe("OnThrottle", "throttle_cfs_rq");
  return program;
}

class LongCalls : public DataSource {
 public:
  LongCalls(const SourceContext& context, FtraceSource* kernel)
      : context_(context), kernel_(kernel), worker_(context.loop) {}

  void Prepare(const Done& done) override {
    if (!context_.settings.ftrace->uses_bpf) return done({});
    const auto load = [names = records_.call_names()] { return LoadProgram(names); };
    worker_.Run(load, [this, done](Result<std::shared_ptr<BpfObject>> program) {
      if (program.ok()) return done(Adopt(*std::move(program)));
      context_.service->Note("what threads sleep in is not recorded; no BPF: " +
                             program.status().message());
      done({});
    });
  }

  void Start(const Done& done) override {
    if (feed_) feed_->Start();
    done({});
  }

  // So each file tells of the waits that began before it, and of those that outlast it.
  void DescribePresent(const Callback& done) override {
    if (!feed_) return done();
    worker_.Run([program = program_] { return FindSleepers(*program); },
                [this, done](Result<Sleepers> found) {
                  if (found.ok()) return TakeSleepers(*std::move(found), done);
                  context_.service->Note("threads that stay asleep are not recorded: " +
                                         found.status().message());
                  done();
                });
  }

  void StopCollecting() override {
    stop_time_ = std::min(stop_time_, BootNanos());
    if (feed_) feed_->Stop();
  }

  bool has_data() const override { return false; }

 private:
  Status Adopt(std::shared_ptr<BpfObject> program) {
    program_ = std::move(program);
    feed_.emplace(context_, program_, kernel_, std::bind_front(&LongCalls::Inject, this));
    for (const auto& [name, format] : ListCallFormats())
      RETURN_IF_ERROR(kernel_->Declare({"tracerd", name}, format, sizeof(uint64_t)));
    return {};
  }

  void TakeSleepers(Sleepers found, const Callback& done) {
    KeepForNextDrain(found.described);
    worker_.Run(
        [proc = kernel_->proc(), sleepers = std::move(found.maybe_on_locks)] {
          return DescribeFutexes(proc, sleepers);
        },
        [this, done](const std::vector<CallMessage>& sleepers) {
          KeepForNextDrain(sleepers);
          done();
        });
  }

  // After the stop, a thread may be in another sleep than the last that the events tell of.
  void KeepForNextDrain(const std::vector<CallMessage>& sleepers) {
    std::ranges::copy_if(sleepers, std::back_inserter(sleepers_),
                         [this](const CallMessage& sleeper) { return sleeper.time < stop_time_; });
  }

  void Inject(std::vector<CallMessage> messages) {
    std::ranges::move(std::exchange(sleepers_, {}), std::back_inserter(messages));
    if (!kernel_->proc().traced_list_path().empty()) KeepOnlyTraced(&messages);
    feed_->Inject(std::move(messages), std::bind_front(&CallRecordMaker::Make, &records_));
  }

  // The program sees every task, and the recording is of a few.
  void KeepOnlyTraced(std::vector<CallMessage>* messages) {
    // One that has ended since the last drain is no longer listed.
    const std::set<int64_t> were_traced = std::exchange(traced_, kernel_->proc().ReadTracedList());
    std::erase_if(*messages, [&](const CallMessage& message) {
      return message.tid != 0 && !traced_.contains(message.tid) &&
             !were_traced.contains(message.tid);
    });
  }

  const SourceContext context_;
  FtraceSource* const kernel_;
  // As of the last drain. Empty if all are.
  std::set<int64_t> traced_;
  CallRecordMaker records_{SyscallNames(kMachine)};
  // These two are empty without BPF.
  std::shared_ptr<BpfObject> program_;
  std::optional<BpfEventFeed<CallMessage>> feed_;
  // Those found since the last drain.
  std::vector<CallMessage> sleepers_;
  uint64_t stop_time_ = UINT64_MAX;
  Worker worker_;
};

}  // namespace

Status TryLongCalls() { return LoadProgram(SyscallNames(kMachine)).status(); }

std::unique_ptr<DataSource> MakeLongCalls(const SourceContext& context, FtraceSource* kernel) {
  if (kernel == nullptr || !context.settings.ftrace->records_long_calls) return nullptr;
  return std::make_unique<LongCalls>(context, kernel);
}

}  // namespace tracerd
