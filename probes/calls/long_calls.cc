#include "probes/calls/long_calls.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/strings.h"
#include "base/worker.h"
#include "probes/bpf/bpf_object.h"
#include "probes/bpf/size_programs.h"
#include "probes/calls/call_records.h"
#include "probes/ftrace/ftrace_source.h"
#include "protos/syscalls.h"

namespace tracerd {

extern const std::string_view kLongCallsElf;

namespace {

#ifdef __aarch64__
constexpr std::string_view kMachine = "aarch64";
// orig_x0, x1 and x2. PSTATE has a bit for 32-bit code.
constexpr CallConstants kRegisters = {.first_argument_word = 34,
                                      .second_argument_word = 1,
                                      .third_argument_word = 2,
                                      .probed_argument_word = 0,
                                      .mode_word = 33,
                                      .mode_mask = 0x10,
                                      .native_mode = 0};
#else
constexpr std::string_view kMachine = "x86_64";
// di, si and dx. 64-bit code has a segment of its own.
constexpr CallConstants kRegisters = {.first_argument_word = 14,
                                      .second_argument_word = 13,
                                      .third_argument_word = 12,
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

Result<std::shared_ptr<BpfObject>> LoadProgram() {
  CallConstants constants = kRegisters;
  const std::vector<std::string> names = SyscallNames(kMachine);
  for (const auto& [kind, calls] : kCallsOfKinds) {
    for (const std::string_view call : Split(calls)) {
      const auto found = std::ranges::find(names, call);
      if (found != names.end()) constants.kinds[found - names.begin()] = kind;
    }
  }
  constexpr uint32_t kRingSize = 4 << 20;
  ASSIGN_OR_RETURN(
      std::shared_ptr<BpfObject> program,
      BpfObject::Load({kLongCallsElf, std::string(BytesOf(constants)), {{"ring", kRingSize}}}));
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
    worker_.Run(LoadProgram, [this, done](Result<std::shared_ptr<BpfObject>> program) {
      if (program.ok()) return done(Adopt(*std::move(program)));
      context_.service->Note("what threads sleep in is not recorded; no BPF: " +
                             program.status().message());
      done({});
    });
  }

  void Start(const Done& done) override {
    if (program_) {
      filling_.Start();
      program_->Start();
    }
    done({});
  }

  void StopCollecting() override {
    if (!program_) return;
    filling_.Stop();
    program_->Detach();
  }

  bool has_data() const override { return false; }

 private:
  Status Adopt(std::shared_ptr<BpfObject> program) {
    program_ = std::move(program);
    filling_ = Watch::Readable(context_.loop, program_->wake_fd(), [this] { kernel_->Drain(); });
    kernel_->AfterEachDrain([this](uint64_t time) {
      if (time == FtraceSource::kEndOfTime) StopCollecting();
      InjectMessages();
    });
    RETURN_IF_ERROR(kernel_->Declare({"tracerd", "long_call"}, kLongCallFormat, sizeof(uint64_t)));
    RETURN_IF_ERROR(kernel_->Declare({"tracerd", "cpu_quota"}, kQuotaFormat, sizeof(uint64_t)));
    return kernel_->Declare({"tracerd", "exchange"}, kExchangeFormat, sizeof(uint64_t));
  }

  void InjectMessages() {
    // The program sees every task, and the recording may be of a few.
    const bool traces_all = kernel_->proc().traced_list_path().empty();
    // One that has ended since the last drain is no longer listed.
    const std::set<int64_t> were_traced = traced_;
    if (!traces_all) traced_ = kernel_->proc().ReadTracedList();
    std::vector<CallMessage> messages;
    program_->ReadRing([&](std::string_view bytes) {
      const auto message = MessageFrom<CallMessage>(bytes);
      if (traces_all || message.tid == 0 || traced_.contains(message.tid) ||
          were_traced.contains(message.tid))
        messages.push_back(message);
    });
    // Each change of CPU begins a new bundle.
    std::ranges::stable_sort(messages, {}, &CallMessage::cpu);
    const uint64_t clock_offset = kernel_->ToBootTime(0);
    for (const CallMessage& message : messages)
      kernel_->Inject(message.cpu, message.time - clock_offset, records_.Make(message));
    CountLostMessages(context_, program_.get());
  }

  const SourceContext context_;
  FtraceSource* const kernel_;
  // As of the last drain. Empty if all are.
  std::set<int64_t> traced_;
  CallRecordMaker records_{SyscallNames(kMachine)};
  // Null without BPF.
  std::shared_ptr<BpfObject> program_;
  Worker worker_;
  Watch filling_;
};

}  // namespace

Status TryLongCalls() { return LoadProgram().status(); }

std::unique_ptr<DataSource> MakeLongCalls(const SourceContext& context, FtraceSource* kernel) {
  if (kernel == nullptr || !context.settings.ftrace->records_long_calls) return nullptr;
  return std::make_unique<LongCalls>(context, kernel);
}

}  // namespace tracerd
