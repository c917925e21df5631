#include "probes/stacks/stack_source.h"

#include <map>

#include "probes/ftrace/ring_hub.h"
#include "probes/own_packet.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

constexpr size_t kStacksPerBatch = 256;
constexpr size_t kMostBytesWithUserParts = 32 << 20;
constexpr size_t kMostWaitingBytes = 64 << 20;
constexpr uint64_t kSweepPeriodMs = 20'000;
constexpr size_t kMostWarnings = 20;

}  // namespace

struct StackSource::Batch {
  struct Entry {
    Job job;
    Frames kernel_frames;
    // Where its user part is, if it is to be unwound.
    std::optional<std::pair<size_t, int>> request_and_stack;
  };

  std::vector<Entry> entries;
  std::vector<unwinder::Request> requests;
  std::map<const CodeMaps::Program*, size_t> request_of_program;
};

Status TryUserStacks() {
  if (!CanUnwind()) return Error("it takes x86-64 or arm64");
  if (!Procfs().HasKernelIds()) return Error("it takes the machine's own PID namespace");
  return CodeWatcher::Try();
}

std::unique_ptr<StackSource> MakeStackSource(const SourceContext& context, RingHub* hub,
                                             const Procfs& proc) {
  if (!context.settings.WantsStacks()) return nullptr;
  auto source = std::make_unique<StackSource>(context, hub->Symbols());
  if (proc.sees_all_tasks()) return source;
  // Perf would give other IDs than the kernel's events do.
  source->Warn("No stacks are recorded: that takes the machine's own PID namespace.");
  return nullptr;
}

StackSource::StackSource(const SourceContext& context, std::shared_ptr<KernelSymbols> symbols)
    : context_(context),
      symbols_(std::move(symbols)),
      code_(context.loop),
      table_(context.sink),
      notes_(context.sink),
      worker_(context.loop),
      dispatch_timer_(Watch::Timer(context.loop, [this] { Dispatch(); })),
      sweep_timer_(Watch::Timer(context.loop, [this] {
        table_.Sweep();
        WriteCounts();
      })) {}

void StackSource::Prepare(const Done& done) {
  sweep_timer_.StartInStep(kSweepPeriodMs);
  if (!context_.settings.WantsUserStacks()) return done({});
  const auto on_watched = [this, done](const Status& status) {
    user_stacks_ = status;
    if (!status.ok())
      Warn(fmt::format("No stacks of programs are recorded: {}.", status.message()));
    done({});
  };
  CanUnwind() ? code_.Open(on_watched) : on_watched(Error("that takes x86-64 or arm64"));
}

void StackSource::Flush(const Callback& done) {
  WriteCounts();
  done();
}

void StackSource::Warn(const std::string& sentence) {
  if (warnings_.size() == kMostWarnings || !warnings_.insert(sentence).second) return;
  notes_.Add(sentence);
  context_.service->Warn(sentence);
}

void StackSource::CountLostSamples(uint64_t count) {
  if (count != 0)
    context_.sink->losses()[{fields::Loss::Cause::kSamplesOverrun, 0}].events += count;
}

// While the unwinder reads a file, most of the memory whose stacks wait for it is given back.
void StackSource::DropUnwantedJobs() {
  jobs_since_drop_ = 0;
  std::erase_if(jobs_, [](const Job& job) { return job.is_wanted && !job.is_wanted(); });
  waiting_bytes_ = 0;
  for (const Job& job : jobs_) waiting_bytes_ += job.stack.size();
}

void StackSource::Name(Job job) {
  if (++jobs_since_drop_ >= kStacksPerBatch && waiting_bytes_ > kMostBytesWithUserParts)
    DropUnwantedJobs();
  if (waiting_bytes_ > kMostBytesWithUserParts) job.stack.user = unwinder::Stack();
  // Even without their user parts, jobs must not pile up behind an unwinder that is stuck.
  if (waiting_bytes_ > kMostWaitingBytes) return CountLostSamples(1);
  waiting_bytes_ += job.stack.size();
  jobs_.push_back(std::move(job));
  if (!is_dispatching_ && !dispatch_timer_.started()) dispatch_timer_.StartOnce(0);
}

void StackSource::WhenNamed(const Callback& then) {
  const auto call_back = [this, then] {
    WriteCounts();
    then();
  };
  if (jobs_.empty() && !is_dispatching_) return call_back();
  jobs_.push_back({.then = [call_back](const NamedStack&) { call_back(); }});
  waiting_bytes_ += jobs_.back().stack.size();
}

void StackSource::Dispatch() {
  is_dispatching_ = !jobs_.empty();
  if (!is_dispatching_) return;
  if (!jobs_.front().stack.kernel.empty()) symbols_->CheckModules();
  if (symbols_->is_reading()) return symbols_->WhenRead(lifetime_.Guard([this] { Dispatch(); }));
  if (code_.is_scanning()) return code_.WhenScanned([this] { Dispatch(); });
  if (code() != nullptr) code_.CatchUp();

  const auto batch = std::make_shared<Batch>();
  for (; !jobs_.empty() && batch->entries.size() < kStacksPerBatch; jobs_.pop_front()) {
    Job& job = jobs_.front();
    waiting_bytes_ -= job.stack.size();
    if (!job.is_wanted || job.is_wanted()) AddToBatch(std::move(job), batch.get());
  }
  const auto unwind = [requests = std::make_shared<std::vector<unwinder::Request>>(
                           std::move(batch->requests))](UnwinderLink* unwinder) {
    std::vector<std::vector<UnwoundStack>> unwound;
    for (unwinder::Request& request : *requests)
      unwound.push_back(unwinder->Unwind(std::move(request)));
    return unwound;
  };
  UseUnwinder(unwind, [this, batch](const std::vector<std::vector<UnwoundStack>>& unwound) {
    Finish(batch.get(), unwound);
    Dispatch();
  });
}

void StackSource::AddToBatch(Job job, Batch* batch) {
  Batch::Entry& entry = batch->entries.emplace_back(Batch::Entry{std::move(job)});
  RawStack& stack = entry.job.stack;
  table_.Append(NameKernelFrames(symbols_->code(), stack.kernel, stack.is_kernel_interrupted),
                &entry.kernel_frames);
  if (stack.user.registers().empty() || stack.user.memory().empty() || code() == nullptr) return;
  const CodeMaps::Program* const program = code_.maps().ProgramAt(stack.pid, stack.user.time());
  if (program == nullptr) return;
  const auto [known, is_new] =
      batch->request_of_program.try_emplace(program, batch->requests.size());
  if (is_new) batch->requests.push_back(code_.maps().RequestFor(stack.pid, *program));
  unwinder::Request& request = batch->requests[known->second];
  entry.request_and_stack = {known->second, request.stack_size()};
  *request.add_stack() = std::move(stack.user);
}

void StackSource::Finish(Batch* batch, const std::vector<std::vector<UnwoundStack>>& unwound) {
  const UnwoundStack none;
  for (Batch::Entry& entry : batch->entries) {
    const auto& place = entry.request_and_stack;
    NamedStack named;
    if (entry.job.stack.has_user_part)
      named = NameUserPart(place ? unwound[place->first][place->second] : none);
    named.frames.insert(named.frames.end(), entry.kernel_frames.begin(), entry.kernel_frames.end());
    entry.job.then(std::move(named));
  }
  context_.sink->Publish();
}

NamedStack StackSource::NameUserPart(const UnwoundStack& unwound) {
  NamedStack named{.is_complete = unwound.is_complete, .touched_heap = unwound.touched_heap};
  if (unwound.places.empty()) {
    ++counts_.missing;
    named.is_complete = false;
    table_.AppendLabel(kNoStack, &named.frames);
  } else if (!unwound.is_complete) {
    ++counts_.incomplete;
    table_.AppendLabel(kTruncatedStack, &named.frames);
  } else {
    ++counts_.complete;
  }
  table_.Append(unwound, &named.frames);
  return named;
}

void StackSource::WriteCounts() {
  if (counts_ == written_counts_) return;
  WireWriter message;
  message.Integer(fields::StackCounts::kComplete, counts_.complete);
  message.Integer(fields::StackCounts::kIncomplete, counts_.incomplete);
  message.Integer(fields::StackCounts::kMissing, counts_.missing);
  context_.sink->WriteLatestState(
      {StateTopic::kStackCounts}, 0,
      OwnPacket(std::nullopt, fields::TracerdPacket::kStackCounts, message));
  written_counts_ = counts_;
}

}  // namespace tracerd
