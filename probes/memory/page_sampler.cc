#include "probes/memory/page_sampler.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/clock.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/kernel_view/kernel_names.h"
#include "probes/memory/moved_pages.h"
#include "probes/memory/owner_writer.h"
#include "probes/memory/page_feed.h"
#include "probes/memory/page_stacks.h"
#include "probes/memory/rise_watch.h"
#include "probes/memory_notes.h"
#include "probes/own_packet.h"
#include "probes/symbols/kernel_frames.h"

namespace tracerd {
namespace {

constexpr uint64_t kPeriodMs = 250;
constexpr uint64_t kRisePeriodMs = 500;
constexpr uint64_t kRisePeriodInLullMs = 1000;
constexpr size_t kMaxOwners = 8192;
// Beyond this, events no longer wait for the kernel's symbols.
constexpr size_t kMaxWaitingEvents = 250'000;
// Fewer in one period come on an idle machine too.
constexpr size_t kEventsOfActivity = 8;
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

class PageSampler : public DataSource {
 public:
  PageSampler(const SourceContext& context, RingHub* hub, FtraceSource* kernel, TaskNames* names,
              StackSource* stacks)
      : context_(context),
        hub_(hub),
        kernel_(kernel),
        names_(names),
        stacks_(stacks),
        stride_(ChooseStride(context.settings.memory->page_sample_size)),
        symbols_(hub->Symbols()),
        pages_(stride_),
        moved_(context.loop, kernel->proc(), stride_,
               [this](uint64_t name) { ReleaseMoved(name); }),
        writer_(context.sink, context.settings.memory->buffer, names,
                [this](const KernelStack& stack) { return NameFrames(stack); }),
        notes_(context.sink),
        timer_(Watch::Timer(context.loop,
                            [this] {
                              CatchUp();
                              moved_.CheckIfDue();
                            })),
        after_wakeup_(Watch::Timer(context.loop, [this] { CatchUp(); })),
        rise_timer_(Watch::Timer(context.loop, [this] { SampleIfRising(); })) {}

  void Prepare(const Done& done) override {
    if (!context_.settings.ftrace->uses_bpf) return OpenFilteredFeed("it is disabled", done);
    Open(MakeBpfPageFeed, "BPF", [this, done](const Status& opened) {
      if (!opened.ok()) return OpenFilteredFeed(opened.message(), done);
      moved_.Prepare();
      context_.service->Note(is_only_while_rising()
                                 ? "pages are sampled with BPF, while shared or kernel memory rises"
                                 : "pages are sampled with BPF");
      done({});
    });
  }

  void Start(const Done& done) override {
    if (!feed_) return done({});
    started_at_ = BootNanos();
    names_->KeepDeadSince(started_at_);
    WriteSampling();
    feed_->Start();
    if (!is_only_while_rising()) {
      context_.lull->Pace(&timer_, kPeriodMs);
      return done(feed_->Resume());
    }
    timer_.StartInStep(Lull::kPeriodMs);
    rise_timer_.StartInStep(kRisePeriodMs);
    context_.lull->OnChange([this] {
      if (rise_timer_.started())
        rise_timer_.StartInStep(context_.lull->is_on() ? kRisePeriodInLullMs : kRisePeriodMs);
    });
    SampleIfRising();
    done({});
  }

  void HandOver() override { CatchUp(); }

  void DescribePresent(const Callback& done) override {
    CatchUp(CheckDepth::kAll);
    moved_.Check([this, done] {
      CatchUp();
      done();
    });
  }

  void Flush(const Callback& done) override {
    CatchUp();
    symbols_->WhenRead(lifetime_.Guard([this, done] {
      CatchUp();
      user_stacks() != nullptr ? user_stacks()->Flush(done) : done();
    }));
  }

  void StopCollecting() override {
    rise_timer_.Stop();
    if (feed_) feed_->Stop();
    if (stopped_at_ == UINT64_MAX) stopped_at_ = BootNanos();
  }

  void Stop(const Callback& done) override {
    StopCollecting();
    timer_.Stop();
    after_wakeup_.Stop();
    Flush(done);
  }

  bool has_data() const override { return feed_ != nullptr; }

 private:
  using FeedFactory = std::unique_ptr<PageFeed> (*)(const PageFeed::Setup&);

  PageStacks* user_stacks() const { return feed_ != nullptr ? feed_->user_stacks() : nullptr; }

  bool is_only_while_rising() const { return context_.settings.memory->samples_only_while_rising; }

  std::vector<KernelFrame> NameFrames(const KernelStack& stack) const {
    return feed_->namer() != nullptr ? feed_->namer()->Name(stack.addresses)
                                     : NameKernelFrames(symbols_->code(), stack.addresses);
  }

  void SampleIfRising() {
    const bool is_rising = rise_.IsRising(BootNanos());
    if (std::exchange(was_rising_, is_rising) == is_rising) return;
    // In a pause there are only the old samples to look at.
    timer_.StartInStep(is_rising ? kPeriodMs : Lull::kPeriodMs);
    if (!is_rising) {
      feed_->Pause();
      return CatchUp();
    }
    context_.lull->NoteActivity();
    if (const Status resumed = feed_->Resume(); !resumed.ok()) NoteNoSamples(resumed.message());
  }

  void NoteNoSamples(const std::string& why) {
    notes_.Add(fmt::format("Pages could not be sampled: {}.", why));
  }

  // The rest waits until the latest event has settled, and a flood of them is taken together.
  void OnWakeup() {
    constexpr uint64_t kDelayMs = 20;
    feed_->Drain(SettledTime(), CheckDepth::kSome);
    if (!after_wakeup_.started()) after_wakeup_.StartOnce(kDelayMs);
  }

  uint64_t SettledTime() const { return std::min(BootNanos() - kSettlingTime, stopped_at_); }

  void Open(FeedFactory make, std::string_view source, const Done& done) {
    const auto on_loss = [this](uint32_t cpu, std::optional<uint64_t> count) {
      OnLoss(cpu, count);
    };
    const PageFeed::Setup setup{
        context_, hub_, stacks_, stride_, &events_, on_loss, [this] { OnWakeup(); }};
    PageFeed* const feed = tried_feeds_.emplace_back(make(setup)).get();
    feed->Open([this, feed, source, done](const Status& opened) {
      if (opened.ok()) {
        feed_ = feed;
        source_ = source;
        if (feed->namer() == nullptr) symbols_->WantCode();
      }
      done(opened);
    });
  }

  void OpenFilteredFeed(const std::string& why, const Done& done) {
    if (context_.settings.memory->page_stacks && stacks_ != nullptr)
      stacks_->Warn(fmt::format("No stacks of pages are recorded, for want of BPF: {}.", why));
    // The filters would miss the releases in a pause.
    if (is_only_while_rising()) return DoWithout("no BPF: " + why, done);
    Open(MakeFilteredPageFeed, "ftrace's filters", [this, why, done](const Status& opened) {
      if (!opened.ok()) return DoWithout(opened.message(), done);
      context_.service->Note("pages are sampled with ftrace's filters; no BPF: " + why);
      done({});
    });
  }

  void DoWithout(const std::string& why, const Done& done) {
    context_.service->Note("pages are not sampled: " + why);
    NoteNoSamples(why);
    done({});
  }

  void OnLoss(uint32_t cpu, std::optional<uint64_t> count) {
    context_.sink->losses()[{fields::Loss::Cause::kKernelOverrun, cpu}].Add(
        {count.value_or(0), count ? 0u : 1u});
    if (!std::exchange(has_lost_events_, true)) WriteSampling();
  }

  void WriteSampling() {
    WireWriter message;
    message.Integer(fields::PageSampling::kInterval, stride_ * getpagesize());
    message.Bytes(fields::PageSampling::kSource, source_);
    if (is_only_while_rising()) message.Integer(fields::PageSampling::kIsOnlyWhileRising, true);
    if (has_lost_events_) message.Integer(fields::PageSampling::kHasLostEvents, true);
    context_.sink->WritePermanentState(
        OwnPacket(started_at_, fields::TracerdPacket::kPageSampling, message));
  }

  void CatchUp(CheckDepth depth = CheckDepth::kSome) {
    if (!feed_) return;
    const uint64_t now = SettledTime();
    feed_->Drain(now, depth);
    // Those rings tell of the tasks that allocated.
    kernel_->Drain();
    if (events_.waiting() >= kEventsOfActivity) context_.lull->NoteActivity();
    if (feed_->namer() == nullptr) {
      if (events_.waiting() != 0) symbols_->CheckModules();
      if (symbols_->is_reading() && events_.waiting() < kMaxWaitingEvents) return;
    }

    for (PageEvent& event : events_.TakeBefore(now)) Apply(std::move(event));
    for (const uint64_t frame : feed_->LeaveOutBusyFrames(now)) pages_.Release(frame, 0);
    WriteOwners(now);
    if (user_stacks() != nullptr) user_stacks()->OnCaughtUp(now);
    names_->KeepDeadSince(now);
    events_.DropUnusedStacks([this](int32_t id) {
      context_.sink->ForgetState({StateTopic::kPageStack, id});
    });
    if (writer_.has_nameless_stack())
      notes_.Add("The kernel hides its symbols, so sampled pages have no kind and no function.");
    context_.sink->Publish();
  }

  void Apply(PageEvent event) {
    // Events that have waited for the symbols still make a curve.
    if (event.time > written_at_ + 2 * kPeriodMs * kNanosPerMilli) WriteOwners(event.time - 1);
    switch (event.kind) {
      case PageEvent::Kind::kAllocation:
        if (!feed_->Admit(event.frame) || IsForMove(event)) return;
        for (uint64_t page = 0; page < PagesIn(event.order) && event.place.is_known();
             page += stride_)
          moved_.OnAllocation({event.place.mapping, event.place.index + page});
        if (const std::optional<TaskIdentity> task = names_->Identify(event.key.tid)) {
          if (task->moved_at <= event.time) event.key.moved_at = task->moved_at;
        } else if (!names_->IsKnown(event.key.tid)) {
          event.key.tid = 0;
        }
        pages_.Allocate(event.frame, event.order, event.key, event.time);
        break;
      case PageEvent::Kind::kMove:
        FollowMove(event);
        [[fallthrough]];
      case PageEvent::Kind::kRelease:
        pages_.Release(event.frame, event.order);
        break;
      case PageEvent::Kind::kOomKill:
        // What filled the memory is gone a moment later.
        WriteOwners(event.time - 1);
        if (event.key.stack) writer_.WriteOomStack(event.time, *event.key.stack);
        return;
    }
    if (user_stacks() != nullptr) user_stacks()->Apply(event);
  }

  // Such a page is no new memory. The one whose content it gets has the owner, if it is a sample.
  bool IsForMove(const PageEvent& event) const {
    KernelStack* const stack = event.key.stack.get();
    if (stack == nullptr || event.key.mobility != fields::PageOwner::Mobility::kMovable)
      return false;
    if (!stack->is_of_move) {
      stack->is_of_move = std::ranges::any_of(NameFrames(*stack), [](const KernelFrame& frame) {
        return frame.function.find("collapse_") != std::string_view::npos ||
               frame.function.ends_with("_collapse") || frame.function == "khugepaged" ||
               frame.function.starts_with("migrate_pages");
      });
    }
    return *stack->is_of_move;
  }

  void FollowMove(const PageEvent& event) {
    for (uint64_t page = 0; page < PagesIn(event.order); page += stride_) {
      const uint64_t frame = event.frame + page;
      if (!pages_.Holds(frame)) continue;
      const uint64_t name = moved_.Add({event.place.mapping, event.place.index + page});
      pages_.Rename(frame, name);
      if (user_stacks() != nullptr) user_stacks()->Rename(frame, name);
    }
  }

  void ReleaseMoved(uint64_t name) {
    pages_.Release(name, 0);
    if (user_stacks() != nullptr) user_stacks()->Release(name);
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

  const SourceContext context_;
  RingHub* const hub_;
  FtraceSource* const kernel_;
  TaskNames* const names_;
  // Null if the recording has no stacks.
  StackSource* const stacks_;
  const uint64_t stride_;
  const std::shared_ptr<KernelSymbols> symbols_;
  PageEvents events_;
  // One that fails to open is kept, since it says so from within a call of its own.
  std::vector<std::unique_ptr<PageFeed>> tried_feeds_;
  // Null if pages cannot be sampled.
  PageFeed* feed_ = nullptr;
  std::string_view source_;
  HeldPages pages_;
  MovedPages moved_;
  OwnerWriter writer_;
  MemoryNotes notes_;
  uint64_t started_at_ = 0;
  uint64_t written_at_ = 0;
  uint64_t stopped_at_ = UINT64_MAX;
  bool has_lost_events_ = false;
  RiseWatch rise_{Procfs()};
  bool was_rising_ = false;
  Watch timer_;
  Watch after_wakeup_;
  Watch rise_timer_;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<DataSource> MakePageSampler(const SourceContext& context, RingHub* hub,
                                            FtraceSource* kernel, TaskNames* names,
                                            StackSource* stacks) {
  const std::optional<MemorySettings>& settings = context.settings.memory;
  if (!settings || settings->page_sample_size == 0) return nullptr;
  return std::make_unique<PageSampler>(context, hub, kernel, names, stacks);
}

}  // namespace tracerd
