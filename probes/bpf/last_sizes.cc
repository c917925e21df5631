#include "probes/bpf/last_sizes.h"

#include <unistd.h>

#include <algorithm>

#include "base/worker.h"
#include "probes/bpf/bpf_object.h"
#include "probes/bpf/size_programs.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/memory_notes.h"
#include "probes/own_packet.h"
#include "probes/procfs/task_names.h"
#include "protos/trace_format.h"

namespace tracerd {

extern const std::string_view kLastSizesElf;

namespace {

struct HookedProgram {
  std::shared_ptr<BpfObject> object;
  // Debian's kernels refuse a kprobe to the systemd unit. Forks and kills need none.
  Status exits_status;
  BpfLink at_exits;
};

// Linux 6.16 moved the tracepoint to before an exiting task lets go of its memory, and gave it the
// field `group_dead`.
bool HasMemoryAtExitEvent(const Tracefs& tracefs) {
  const Result<EventFormat> format =
      ReadEventFormat(tracefs, {"sched", "sched_process_exit"}, sizeof(uint64_t));
  return format.ok() && format->FindField("group_dead") != nullptr;
}

Result<HookedProgram> LoadProgram(bool uses_exit_event) {
  const RssConstants constants{.possible_cpus = CountPossibleCpus()};
  ASSIGN_OR_RETURN(std::shared_ptr<BpfObject> object,
                   BpfObject::Load({kLastSizesElf, std::string(BytesOf(constants))}));
  Result<BpfLink> at_exits = uses_exit_event
                                 ? object->AttachTracepoint("OnExit", "sched_process_exit")
                                 : object->AttachKprobe("OnExitCall", "do_exit");
  return HookedProgram{std::move(object), at_exits.status(), std::move(at_exits).value_or(nullptr)};
}

WireWriter Encode(const SizesMessage& sizes) {
  namespace process = fields::ProcessStats::Process;
  const uint64_t page_kb = getpagesize() / 1024;
  const uint64_t resident = uint64_t{sizes.anonymous_pages} + sizes.file_pages + sizes.shared_pages;
  WireWriter packet;
  packet.Integer(fields::TracePacket::kTimestamp, sizes.time);
  packet.Message(fields::TracePacket::kProcessStats, [&] {
    packet.Message(fields::ProcessStats::kProcesses, [&] {
      packet.Integer(process::kPid, sizes.pid);
      packet.Integer(process::kVmRssKb, resident * page_kb);
      packet.Integer(process::kRssAnonKb, sizes.anonymous_pages * page_kb);
      packet.Integer(process::kRssFileKb, sizes.file_pages * page_kb);
      packet.Integer(process::kRssShmemKb, sizes.shared_pages * page_kb);
      packet.Integer(process::kVmSwapKb, sizes.swapped_pages * page_kb);
      // The kernel raises its mark only before RSS falls.
      packet.Integer(process::kVmHwmKb, std::max<uint64_t>(sizes.most_pages, resident) * page_kb);
    });
  });
  return packet;
}

class LastSizes : public DataSource {
 public:
  LastSizes(const SourceContext& context, FtraceSource* kernel, TaskNames* names)
      : context_(context), kernel_(kernel), names_(names), worker_(context.loop) {}

  void Prepare(const Done& done) override {
    if (!context_.settings.memory->uses_bpf) return DoWithout("it is disabled", done);
    worker_.Run(
        [uses_event = HasMemoryAtExitEvent(kernel_->tracefs())] { return LoadProgram(uses_event); },
        [this, done](Result<HookedProgram> program) {
          if (!program.ok()) return DoWithout(program.status().message(), done);
          Adopt(*std::move(program));
          done({});
        });
  }

  void Start(const Done& done) override {
    if (program_.object) {
      filling_.Start();
      program_.object->Start();
    }
    done({});
  }

  void StopCollecting() override {
    if (!program_.object) return;
    filling_.Stop();
    program_.at_exits.reset();
    program_.object->Detach();
  }

  bool has_data() const override { return false; }

 private:
  void DoWithout(const std::string& why, const Done& done) {
    context_.service->Note("processes' sizes are only polled; no BPF: " + why);
    done({});
  }

  void Adopt(HookedProgram program) {
    program_ = std::move(program);
    filling_ =
        Watch::Readable(context_.loop, program_.object->wake_fd(), [this] { kernel_->Drain(); });
    kernel_->AfterEachDrain([this](uint64_t time) {
      if (time == FtraceSource::kEndOfTime) StopCollecting();
      WriteMessages();
    });
    context_.service->Note(
        fmt::format("processes' sizes are polled, and read with BPF at forks{} and kills",
                    program_.at_exits ? ", exits" : ""));
    if (!program_.at_exits)
      MemoryNotes(context_.sink)
          .Add(fmt::format("No sizes at exits, so the last peak of a process that was not killed "
                           "may be missing: {}.",
                           program_.exits_status.message()));
    WireWriter source;
    source.Bytes(fields::RssSteps::kSource, kRssFromPollsAndExits);
    context_.sink->WritePermanentState(
        OwnPacket(std::nullopt, fields::TracerdPacket::kRssSteps, source));
  }

  void WriteMessages() {
    const bool traces_all = kernel_->proc().traced_list_path().empty();
    bool is_quiet = true;
    program_.object->ReadRing([&](std::string_view bytes) {
      is_quiet = false;
      const auto sizes = MessageFrom<SizesMessage>(bytes);
      if (sizes.pid != 0 && (traces_all || names_->IsKnown(static_cast<int32_t>(sizes.pid))))
        context_.sink->WriteData(context_.settings.processes->buffer, sizes.time, Encode(sizes));
    });
    CountLostMessages(context_, program_.object.get());
    ReviewLull(context_, program_.object.get(), is_quiet);
  }

  const SourceContext context_;
  FtraceSource* const kernel_;
  TaskNames* const names_;
  // Its object is null without BPF.
  HookedProgram program_;
  Worker worker_;
  Watch filling_;
};

}  // namespace

Status TrySizesAtExits(const Tracefs& tracefs) {
  ASSIGN_OR_RETURN(const HookedProgram program, LoadProgram(HasMemoryAtExitEvent(tracefs)));
  return program.exits_status;
}

std::unique_ptr<DataSource> MakeLastSizes(const SourceContext& context, FtraceSource* kernel,
                                          TaskNames* names) {
  if (!context.settings.memory || kernel == nullptr || kernel->records_rss() ||
      context.settings.processes->poll_period_ms == 0)
    return nullptr;
  return std::make_unique<LastSizes>(context, kernel, names);
}

}  // namespace tracerd
