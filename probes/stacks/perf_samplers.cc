#include "probes/stacks/perf_samplers.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <list>

#include "probes/ftrace/ftrace_source.h"
#include "probes/procfs/task_names.h"
#include "probes/stacks/sample_writer.h"

namespace tracerd {
namespace {

// Each takes a descriptor on every CPU.
constexpr size_t kMostTracepoints = 64;

struct Tracepoint {
  EventName event;
  std::string filter;
  // Not zero if the recording lacks the event, which then gets the sampled records under this ID.
  uint16_t copy_id = 0;
};

// By their IDs.
using Tracepoints = std::map<uint16_t, Tracepoint>;

size_t RingSizeFor(const SamplerSettings& settings) {
  constexpr size_t kLeastForStacks = 128 << 10;
  constexpr uint32_t kMostPages = 16384;
  if (settings.ring_pages != 0)
    return std::max(size_t{std::min(settings.ring_pages, kMostPages)} * getpagesize(),
                    kLeastForStacks);
  if (!settings.user_frames) return 512 << 10;
  return sysconf(_SC_NPROCESSORS_CONF) <= 8 ? 8 << 20 : 2 << 20;
}

Result<std::shared_ptr<PerfRings>> OpenRings(const SamplerSettings& settings,
                                             const Tracepoints& tracepoints) {
  auto rings = std::make_shared<PerfRings>(RingSizeFor(settings), settings.cpus);
  perf_event_attr attributes = AttributesFor(settings);
  if (tracepoints.empty()) RETURN_IF_ERROR(rings->Add(attributes));
  for (const auto& [id, tracepoint] : tracepoints) {
    attributes.config = id;
    RETURN_IF_ERROR(rings->Add(attributes, tracepoint.filter));
  }
  return rings;
}

bool MatchesAny(const std::vector<std::string>& patterns, const std::string& program) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return MatchesGlob(pattern,
                       pattern.starts_with('/') ? program : program.substr(program.rfind('/') + 1));
  });
}

// It may wait for the process.
bool IsInScope(const SamplerScope& scope, int32_t pid) {
  std::string program;
  if (!scope.commands.empty() || !scope.excluded_commands.empty()) {
    program = Procfs().ReadTaskFile(pid, "cmdline");
    program.resize(std::strlen(program.c_str()));
  }
  if (std::ranges::count(scope.excluded_pids, pid) != 0 ||
      MatchesAny(scope.excluded_commands, program))
    return false;
  return (scope.pids.empty() && scope.commands.empty()) ||
         std::ranges::count(scope.pids, pid) != 0 || MatchesAny(scope.commands, program);
}

std::set<int32_t> KeepInScope(const SamplerScope& scope, std::set<int32_t> pids) {
  std::erase_if(pids, [&](int32_t pid) { return !IsInScope(scope, pid); });
  return pids;
}

class Sampler {
 public:
  Sampler(const SourceContext& context, FtraceSource* kernel, const TaskNames* names,
          StackSource* stacks, SamplerSettings settings, Worker* worker)
      : context_(context),
        kernel_(kernel),
        names_(names),
        stacks_(stacks),
        worker_(worker),
        settings_(std::move(settings)),
        writer_(context, stacks, settings_.buffer) {
    settings_.user_frames &= stacks->code() != nullptr;
    attributes_ = AttributesFor(settings_);
  }

  // It is open when the worker is done.
  void Open() {
    if (const Status chosen = ChooseEvents(); !chosen.ok()) return Refuse(chosen);
    if (settings_.kernel_frames) stacks_->WantKernelNames();
    worker_->Run([settings = settings_,
                  tracepoints = tracepoints_] { return OpenRings(settings, tracepoints); },
                 [this](Result<std::shared_ptr<PerfRings>> rings) {
                   if (!rings.ok()) return Refuse(rings.status());
                   rings_ = *std::move(rings);
                   for (auto& [id, tracepoint] : tracepoints_)
                     tracepoint.copy_id = kernel_->DeclareCopy(tracepoint.event).value_or(0);
                 });
  }

  void Start(bool is_alone) {
    if (!rings_) return;
    if (is_alone && tracepoints_.size() <= 1) writer_.WriteCountsOf(Name());
    filling_ = rings_->WatchRings(context_.loop, [this] { kernel_->Drain(); });
    rings_->SetEnabled(true);
  }

  // After a drain of the kernel's events, so that the tasks of the samples are known.
  void Drain() {
    if (!rings_) return;
    auto samples = std::make_shared<std::vector<PerfSample>>();
    std::set<int32_t> pids;
    const uint64_t time_asleep = MeasureTimeAsleep();
    stacks_->CountLostSamples(
        rings_->Read([&](uint32_t cpu, const perf_event_header& header, PerfFields fields) {
          if (header.type == PERF_RECORD_THROTTLE)
            stacks_->Warn(
                fmt::format("The kernel has held back samples of {}: they come too fast.", Name()));
          if (header.type != PERF_RECORD_SAMPLE) return;
          PerfSample sample = ParsePerfSample(attributes_, cpu, header, fields, time_asleep);
          if (!IsTraced(sample)) return;
          CopyRecord(sample);
          pids.insert(sample.stack.pid);
          samples->push_back(std::move(sample));
        }));
    if (samples->empty()) return;
    samples_taken_ += samples->size();
    // The worker can be stuck on a process.
    constexpr int kMostWaitingDrains = 16;
    if (waiting_drains_ == kMostWaitingDrains) return stacks_->CountLostSamples(samples->size());
    const auto write = [this, samples](const std::set<int32_t>& in_scope) {
      --waiting_drains_;
      for (PerfSample& sample : *samples) {
        const std::string event = EventOf(sample);
        if (in_scope.contains(sample.stack.pid)) writer_.Write(std::move(sample), event);
      }
    };
    ++waiting_drains_;
    const SamplerScope& scope = settings_.scope;
    if (scope.commands.empty() && scope.excluded_commands.empty())
      return write(KeepInScope(scope, pids));
    worker_->Run([scope, pids] { return KeepInScope(scope, pids); }, write);
  }

  void Close() {
    if (!rings_) return;
    rings_->SetEnabled(false);
    Drain();
    filling_.clear();
    context_.service->Note(fmt::format("{} of {}", FormatCount(samples_taken_, "sample"), Name()));
    worker_->Run([rings = std::move(rings_)] {});
  }

  bool is_open() const { return rings_ != nullptr; }

 private:
  std::string Name() const {
    if (!settings_.name.empty()) return settings_.name;
    if (settings_.samples_recorded_events) return "the recorded events";
    const std::string_view counter = CounterNameOf(settings_);
    return !settings_.tracepoint.empty() ? settings_.tracepoint
                                         : std::string(counter.empty() ? "a counter" : counter);
  }

  void Refuse(const Status& why) {
    stacks_->Warn(fmt::format("No stacks are recorded for {}: {}.", Name(), why.message()));
  }

  Status ChooseEvents() {
    if (attributes_.type != PERF_TYPE_TRACEPOINT)
      return CounterNameOf(settings_).empty() ? Error("tracerd does not offer that one") : Status();
    if (settings_.samples_recorded_events) {
      for (const auto& [event, plan] : kernel_->recorded()) {
        if (!FtraceSource::IsMade(*plan)) AddTracepoint(event, FilterOfRecording(event));
      }
    } else {
      ASSIGN_OR_RETURN(const std::vector<EventName> events,
                       MatchEvents(kernel_->tracefs(), settings_.tracepoint));
      for (const EventName& event : events) AddTracepoint(event, settings_.filter);
    }
    if (tracepoints_.size() > kMostTracepoints)
      return Error("that is over the limit of {} events", kMostTracepoints);
    return tracepoints_.empty() ? Error("this kernel has no such tracepoint") : Status();
  }

  void AddTracepoint(const EventName& event, const std::string& filter) {
    const Result<EventFormat> format =
        ReadEventFormat(kernel_->tracefs(), event, kernel_->long_size());
    if (format.ok() && event.group != "ftrace") tracepoints_[format->id] = {event, filter};
  }

  std::string FilterOfRecording(const EventName& event) const {
    for (const auto& [pattern, filter] : context_.settings.ftrace->kernel.filters) {
      if (event.Matches(pattern)) return filter;
    }
    return "";
  }

  bool IsTraced(const PerfSample& sample) const {
    return kernel_->proc().traced_list_path().empty() || names_->IsKnown(sample.tid);
  }

  const Tracepoint* TracepointOf(const PerfSample& sample) const {
    const auto found = tracepoints_.find(PerfFields(sample.record).Take<uint16_t>());
    return found == tracepoints_.end() ? nullptr : &found->second;
  }

  std::string EventOf(const PerfSample& sample) const {
    const Tracepoint* const tracepoint = TracepointOf(sample);
    return tracepoint != nullptr && settings_.name.empty() ? tracepoint->event.name : Name();
  }

  void CopyRecord(const PerfSample& sample) {
    const Tracepoint* const tracepoint = TracepointOf(sample);
    if (tracepoint == nullptr || tracepoint->copy_id == 0) return;
    std::string record = sample.record;
    std::memcpy(record.data(), &tracepoint->copy_id, sizeof(tracepoint->copy_id));
    kernel_->Inject(sample.cpu, sample.time - kernel_->ToBootTime(0), record);
  }

  const SourceContext context_;
  FtraceSource* const kernel_;
  const TaskNames* const names_;
  StackSource* const stacks_;
  Worker* const worker_;
  SamplerSettings settings_;
  perf_event_attr attributes_{};
  Tracepoints tracepoints_;
  // Null unless it is open.
  std::shared_ptr<PerfRings> rings_;
  std::vector<Watch> filling_;
  int waiting_drains_ = 0;
  uint64_t samples_taken_ = 0;
  SampleWriter writer_;
};

class PerfSamplers : public DataSource {
 public:
  PerfSamplers(const SourceContext& context, FtraceSource* kernel, TaskNames* names,
               StackSource* stacks)
      : kernel_(kernel), stacks_(stacks), worker_(context.loop) {
    for (const SamplerSettings& settings : context.settings.samplers)
      samplers_.emplace_back(context, kernel, names, stacks, settings, &worker_);
  }

  void Prepare(const Done& done) override {
    for (Sampler& sampler : samplers_) sampler.Open();
    kernel_->AfterEachDrain([this](uint64_t time) {
      for (Sampler& sampler : samplers_)
        time == FtraceSource::kEndOfTime ? sampler.Close() : sampler.Drain();
    });
    worker_.WhenDone([done] { done({}); });
  }

  void Start(const Done& done) override {
    for (Sampler& sampler : samplers_) sampler.Start(/*is_alone=*/samplers_.size() == 1);
    done({});
  }

  // The kernel's events have been drained before.
  void Flush(const Callback& done) override {
    worker_.WhenDone([this, done] { stacks_->WhenNamed(done); });
  }

  bool has_data() const override { return std::ranges::any_of(samplers_, &Sampler::is_open); }

 private:
  FtraceSource* const kernel_;
  StackSource* const stacks_;
  Worker worker_;
  std::list<Sampler> samplers_;
};

}  // namespace

std::unique_ptr<DataSource> MakePerfSamplers(const SourceContext& context, FtraceSource* kernel,
                                             TaskNames* names, StackSource* stacks) {
  if (context.settings.samplers.empty() || stacks == nullptr) return nullptr;
  return std::make_unique<PerfSamplers>(context, kernel, names, stacks);
}

}  // namespace tracerd
