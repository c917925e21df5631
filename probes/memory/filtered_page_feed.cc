#include "probes/ftrace/ftrace_source.h"
#include "probes/memory/hot_frames.h"
#include "probes/memory/page_feed.h"

namespace tracerd {
namespace {

const EventName kAllocationEvent{"kmem", "mm_page_alloc"};
const EventName kReleaseEvent{"kmem", "mm_page_free"};
const EventName kStackEvent{"ftrace", "kernel_stack"};

constexpr uint32_t kRingKb = 2048;
// The sampler drains it more often, and so does its watermark.
constexpr uint32_t kLongestDrainPeriodMs = 1000;

class FilteredPageFeed : public PageFeed, private RingSubscriber {
 public:
  explicit FilteredPageFeed(Setup setup) : setup_(std::move(setup)), hub_(setup_.hub) {}

  ~FilteredPageFeed() override {
    if (tap_) tap_->Unsubscribe(this);
  }

  void Open(const DataSource::Done& done) override {
    const std::string filter = hot_.Filter(setup_.stride);
    const KernelSettings settings{
        .buffer_size_kb = kRingKb,
        .options = {{"stacktrace", true}},
        .filters = {{kAllocationEvent.FullName(), filter}, {kReleaseEvent.FullName(), filter}}};
    std::vector<EventName> events = {kAllocationEvent, kReleaseEvent};
    if (hub_->tracefs().Exists(kOomKillEvent.Directory())) events.push_back(kOomKillEvent);
    const auto on_open = [this, done](Result<std::shared_ptr<Tap>> tap) {
      done(tap.ok() ? Adopt(*std::move(tap)) : tap.status());
    };
    hub_->OpenOwn(settings, events, lifetime_.Guard(on_open));
  }

  void Start() override { tap_->Subscribe(this, kLongestDrainPeriodMs); }

  Status Resume() override { return tap_->SetTracing(true); }

  void Stop() override { (void)tap_->SetTracing(false); }

  void Drain(uint64_t, CheckDepth) override { tap_->rings().Drain(); }

  bool Admit(uint64_t frame) override {
    hot_.CountAllocation(frame);
    return !hot_.IsLeftOut(frame);
  }

  std::vector<uint64_t> LeaveOutBusyFrames(uint64_t now) override {
    if (is_refiltering_ || !hot_.Review(now)) return {};
    is_refiltering_ = true;
    // Releases come first, so that a frame that comes back is never seen taken and not given back.
    hub_->Refilter(*tap_, {kReleaseEvent, kAllocationEvent}, hot_.Filter(setup_.stride),
                   lifetime_.Guard([this] { is_refiltering_ = false; }));
    std::vector<uint64_t> frames;
    frames.reserve(hot_.left_out().size());
    for (const auto& [frame, until] : hot_.left_out()) frames.push_back(frame);
    return frames;
  }

 private:
  Status Adopt(std::shared_ptr<Tap> tap) {
    if (tap->clock() != "boot") return Error("this kernel's tracer has no clock \"boot\"");
    const Tracefs& tracefs = hub_->tracefs();
    PageEvents::Formats formats{.long_size = tap->rings().layout().long_size};
    ASSIGN_OR_RETURN(formats.allocation,
                     ReadEventFormat(tracefs, kAllocationEvent, formats.long_size));
    ASSIGN_OR_RETURN(formats.release, ReadEventFormat(tracefs, kReleaseEvent, formats.long_size));
    ASSIGN_OR_RETURN(formats.stack, ReadEventFormat(tracefs, kStackEvent, formats.long_size));
    formats.oom_kill = ReadEventFormat(tracefs, kOomKillEvent, formats.long_size).value_or({});
    *setup_.events = PageEvents(std::move(formats));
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
    const bool is_whole =
        WalkRecords(page.records, &clock, [&](uint64_t time, std::string_view record) {
          setup_.events->AddRecord(cpu, time, record);
        });
    if (!is_whole) OnLoss(cpu, std::nullopt);
  }

  void OnLoss(uint32_t cpu, std::optional<uint64_t> count) {
    setup_.events->OnGap(cpu);
    setup_.on_loss(cpu, count);
  }

  const Setup setup_;
  RingHub* const hub_;
  std::shared_ptr<Tap> tap_;
  HotFrames hot_;
  bool is_refiltering_ = false;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<PageFeed> MakeFilteredPageFeed(const PageFeed::Setup& setup) {
  return std::make_unique<FilteredPageFeed>(setup);
}

}  // namespace tracerd
