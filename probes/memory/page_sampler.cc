#include "probes/memory/page_sampler.h"

#include <unistd.h>

#include <bit>

#include "base/clock.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/memory/hot_frames.h"
#include "probes/memory/memory_notes.h"
#include "probes/memory/own_packet.h"
#include "probes/memory/owner_writer.h"
#include "probes/memory/page_events.h"

namespace tracerd {
namespace {

const EventName kAllocationEvent{"kmem", "mm_page_alloc"};
const EventName kReleaseEvent{"kmem", "mm_page_free"};
const EventName kStackEvent{"ftrace", "kernel_stack"};

constexpr uint64_t kPeriodMs = 250;
constexpr uint32_t kRingKb = 2048;
constexpr size_t kMaxOwners = 8192;
// Beyond this, events no longer wait for the kernel's symbols.
constexpr size_t kMaxWaitingEvents = 250'000;
// An event has its time a moment before it and its stack can be read.
constexpr uint64_t kSettlingTime = kNanosPerMilli;

// In pages. By default a machine has at most 131,072 samples.
uint64_t ChooseStride(const std::optional<uint64_t>& wanted_size) {
  const uint64_t page_size = getpagesize();
  const uint64_t memory = sysconf(_SC_PHYS_PAGES) * page_size;
  const uint64_t size =
      wanted_size.value_or(std::max<uint64_t>(256 << 10, std::bit_ceil(memory >> 17)));
  // The filter's mask needs a bit, to keep out failed allocations: their frame is -1.
  return std::max<uint64_t>(std::bit_floor(size / page_size), 2);
}

class PageSampler : public DataSource, private RingSubscriber {
 public:
  explicit PageSampler(SourceContext* context)
      : context_(context),
        stride_(ChooseStride(context->settings.memory->page_sample_size)),
        symbols_(context->hub->Symbols()),
        pages_(stride_),
        writer_(context->sink, context->settings.memory->buffer, context->task_names,
                symbols_.get()),
        notes_(context->sink),
        timer_(Watch::Timer(context->loop, [this] { CatchUp(); })) {}

  ~PageSampler() override {
    if (tap_) tap_->Unsubscribe(this);
  }

  void Prepare(const Done& done) override {
    const std::string filter = hot_.Filter(stride_);
    const KernelSettings settings{
        .buffer_size_kb = kRingKb,
        .options = {{"stacktrace", true}},
        .filters = {{kAllocationEvent.FullName(), filter}, {kReleaseEvent.FullName(), filter}}};
    std::vector<EventName> events = {kAllocationEvent, kReleaseEvent};
    if (context_->hub->tracefs().Exists(kOomKillEvent.Directory())) events.push_back(kOomKillEvent);
    const auto on_open = [this, done](Result<std::shared_ptr<Tap>> tap) {
      const Status adopted = tap.ok() ? Adopt(*std::move(tap)) : tap.status();
      if (!adopted.ok()) {
        context_->setup.add_note("pages are not sampled: " + adopted.message());
        notes_.Add(fmt::format("Pages could not be sampled: {}.", adopted.message()));
      }
      done({});
    };
    context_->hub->OpenOwn(settings, events, lifetime_.Guard(on_open));
  }

  void Start(const Done& done) override {
    if (!tap_) return done({});
    started_at_ = BootNanos();
    context_->task_names->KeepDeadSince(started_at_);
    WriteSampling();
    // The timer here drains it, and so does its watermark.
    tap_->Subscribe(this, 4 * kPeriodMs);
    timer_.StartInStep(kPeriodMs);
    done(tap_->SetTracing(true));
  }

  void HandOver() override { CatchUp(); }

  void DescribePresent(const Callback& done) override {
    CatchUp();
    done();
  }

  void Flush(const Callback& done) override {
    CatchUp();
    symbols_->WhenRead(lifetime_.Guard([this, done] {
      CatchUp();
      done();
    }));
  }

  void StopCollecting() override {
    if (tap_) (void)tap_->SetTracing(false);
    if (stopped_at_ == UINT64_MAX) stopped_at_ = BootNanos();
  }

  void Stop(const Callback& done) override {
    StopCollecting();
    timer_.Stop();
    Flush(done);
  }

  bool has_data() const override { return tap_ != nullptr; }

 private:
  Status Adopt(std::shared_ptr<Tap> tap) {
    if (tap->clock() != "boot") return Error("this kernel's tracer has no clock \"boot\"");
    const Tracefs& tracefs = context_->hub->tracefs();
    PageEvents::Formats formats{.long_size = tap->rings().layout().long_size};
    ASSIGN_OR_RETURN(formats.allocation,
                     ReadEventFormat(tracefs, kAllocationEvent, formats.long_size));
    ASSIGN_OR_RETURN(formats.release, ReadEventFormat(tracefs, kReleaseEvent, formats.long_size));
    ASSIGN_OR_RETURN(formats.stack, ReadEventFormat(tracefs, kStackEvent, formats.long_size));
    formats.oom_kill = ReadEventFormat(tracefs, kOomKillEvent, formats.long_size).value_or({});
    events_.emplace(std::move(formats));
    symbols_->WantCode();
    tap_ = std::move(tap);
    return {};
  }

  void OnDrainStart() override {}
  void OnCpuDrained(uint32_t) override {}
  void OnDrained(uint64_t) override {}
  void OnExhausted() override {}

  void OnPage(uint32_t cpu, const RingPage& page) override {
    if (page.follows_loss) OnLoss(cpu, page.lost_events);
    uint64_t clock = page.timestamp;
    const bool is_whole = WalkRecords(
        page.records, &clock,
        [&](uint64_t time, std::string_view record) { events_->AddRecord(cpu, time, record); });
    if (!is_whole) OnLoss(cpu, std::nullopt);
  }

  void OnLoss(uint32_t cpu, std::optional<uint64_t> count) {
    events_->OnGap(cpu);
    context_->sink->losses()[{fields::Loss::Cause::kKernelOverrun, cpu}].Add(
        {count.value_or(0), count ? 0u : 1u});
    if (!std::exchange(has_lost_events_, true)) WriteSampling();
  }

  void WriteSampling() {
    WireWriter message;
    message.Integer(fields::PageSampling::kInterval, stride_ * getpagesize());
    if (has_lost_events_) message.Integer(fields::PageSampling::kHasLostEvents, true);
    context_->sink->WritePermanentState(
        OwnPacket(started_at_, fields::TracerdPacket::kPageSampling, message));
  }

  void CatchUp() {
    if (!tap_) return;
    const uint64_t now = std::min(BootNanos() - kSettlingTime, stopped_at_);
    tap_->rings().Drain();
    // Those rings tell of the tasks that allocated.
    context_->kernel_events->Drain();
    if (events_->waiting() != 0) symbols_->CheckModules();
    if (symbols_->is_reading() && events_->waiting() < kMaxWaitingEvents) return;

    for (const PageEvent& event : events_->TakeBefore(now)) Apply(event);
    if (!is_refiltering_ && hot_.Review(now)) Refilter();
    WriteOwners(now);
    context_->task_names->KeepDeadSince(now);
    events_->DropUnusedStacks([this](int32_t id) {
      context_->sink->ForgetState({StateTopic::kPageStack, id});
    });
    if (writer_.has_nameless_stack())
      notes_.Add("The kernel hides its symbols, so sampled pages have no kind and no function.");
    context_->sink->Publish();
  }

  void Apply(PageEvent event) {
    // Events that have waited for the symbols still make a curve.
    if (event.time > written_at_ + 2 * kPeriodMs * kNanosPerMilli) WriteOwners(event.time - 1);
    switch (event.kind) {
      case PageEvent::Kind::kAllocation:
        hot_.CountAllocation(event.frame);
        if (hot_.IsLeftOut(event.frame)) return;
        if (const std::optional<TaskIdentity> task =
                context_->task_names->Identify(event.key.tid)) {
          if (task->moved_at <= event.time) event.key.moved_at = task->moved_at;
        } else if (!context_->task_names->IsKnown(event.key.tid)) {
          event.key.tid = 0;
        }
        return pages_.Allocate(event.frame, event.order, event.key, event.time);
      case PageEvent::Kind::kRelease:
        return pages_.Release(event.frame, event.order);
      case PageEvent::Kind::kOomKill:
        // What filled the memory is gone a moment later.
        WriteOwners(event.time - 1);
        if (event.key.stack) writer_.WriteOomStack(event.time, *event.key.stack);
        return;
    }
  }

  void WriteOwners(uint64_t time) {
    written_at_ = std::max({written_at_, time, started_at_});
    writer_.WriteChanges(written_at_, &pages_);
    if (pages_.owners().size() <= kMaxOwners) return;
    pages_.MergeSmallOwners();
    writer_.WriteChanges(written_at_, &pages_);
    notes_.Add(
        fmt::format("Sampled pages reached the bound of {} owners: the smallest are merged, "
                    "and have no process.",
                    FormatCount(kMaxOwners)));
  }

  void Refilter() {
    for (const auto& [frame, until] : hot_.left_out()) pages_.Release(frame, 0);
    is_refiltering_ = true;
    // Releases come first, so that a frame that comes back is never seen taken and not given back.
    context_->hub->Refilter(*tap_, {kReleaseEvent, kAllocationEvent}, hot_.Filter(stride_),
                            lifetime_.Guard([this] { is_refiltering_ = false; }));
  }

  SourceContext* const context_;
  const uint64_t stride_;
  const std::shared_ptr<KernelSymbols> symbols_;
  // Null if pages cannot be sampled.
  std::shared_ptr<Tap> tap_;
  std::optional<PageEvents> events_;
  HeldPages pages_;
  HotFrames hot_;
  OwnerWriter writer_;
  MemoryNotes notes_;
  uint64_t started_at_ = 0;
  uint64_t written_at_ = 0;
  uint64_t stopped_at_ = UINT64_MAX;
  bool has_lost_events_ = false;
  bool is_refiltering_ = false;
  Watch timer_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<DataSource> MakePageSampler(SourceContext* context) {
  const std::optional<MemorySettings>& settings = context->settings.memory;
  if (!settings || settings->page_sample_size == 0) return nullptr;
  return std::make_unique<PageSampler>(context);
}

}  // namespace tracerd
