#include <unistd.h>

#include <algorithm>
#include <unordered_map>

#include "base/worker.h"
#include "probes/bpf/bpf_object.h"
#include "probes/bpf/messages.h"
#include "probes/kernel_view/kernel_view.h"
#include "probes/memory/page_feed.h"
#include "probes/memory/page_stacks.h"

namespace tracerd {

extern const std::string_view kPageSamplesElf;

namespace {

struct Programs {
  std::shared_ptr<BpfObject> sampler;
  // Null if this kernel has none.
  std::shared_ptr<KernelView> kernel;
};

// A kernel that lacks a pair does not move pages in that way, or cannot tell of it.
void WatchMoves(BpfObject* sampler) {
  constexpr std::pair<const char*, const char*> kPairs[] = {
      {"mm_migrate_pages_start", "mm_migrate_pages"},
      {"mm_collapse_huge_page_isolate", "mm_collapse_huge_page"}};
  for (const auto& [begin, end] : kPairs) {
    if (sampler->AttachToTracepoint("OnMovingEnded", end).ok())
      (void)sampler->AttachToTracepoint("OnMovingBegun", begin);
  }
}

Result<Programs> LoadPrograms(uint64_t stride, bool wants_user_stacks) {
  constexpr uint32_t kRingSizeForStacks = 8 << 20;
  const PageConstants constants{
      .stride = stride,
      .stack_size = std::max<uint64_t>(32 << 10, getpagesize()),
      .registers = wants_user_stacks ? OwnRegisterLayout() : RegisterLayout()};
  BpfObject::Image image{kPageSamplesElf, std::string(BytesOf(constants))};
  if (wants_user_stacks) image.map_sizes["ring"] = kRingSizeForStacks;
  ASSIGN_OR_RETURN(std::shared_ptr<BpfObject> sampler, BpfObject::Load(image));
  WatchMoves(sampler.get());
  return Programs{std::move(sampler), KernelView::Open().value_or(nullptr)};
}

PageEvent::Kind KindOf(const PageMessage& message) {
  if (message.kind == kPageAllocated) return PageEvent::Kind::kAllocation;
  if (message.kind == kPageMoved) return PageEvent::Kind::kMove;
  return message.kind == kPageReleased ? PageEvent::Kind::kRelease : PageEvent::Kind::kOomKill;
}

class BpfPageFeed : public PageFeed {
 public:
  explicit BpfPageFeed(Setup setup) : setup_(std::move(setup)), worker_(setup_.context.loop) {}

  void Open(const DataSource::Done& done) override {
    StackSource* const stacks = setup_.stacks;
    const bool wants_user_stacks = setup_.context.settings.memory->page_stacks &&
                                   stacks != nullptr && stacks->code() != nullptr;
    worker_.Run([stride = setup_.stride,
                 wants_user_stacks] { return LoadPrograms(stride, wants_user_stacks); },
                [this, wants_user_stacks, done](const Result<Programs>& programs) {
                  if (!programs.ok()) return done(programs.status());
                  program_ = programs->sampler;
                  kernel_ = programs->kernel;
                  if (wants_user_stacks)
                    user_stacks_.emplace(setup_.context, setup_.stacks, setup_.stride);
                  done({});
                });
  }

  PageStacks* user_stacks() override { return user_stacks_ ? &*user_stacks_ : nullptr; }

  Status Start() override {
    filling_ = Watch::Readable(setup_.context.loop, program_->wake_fd(), [this] {
      setup_.context.lull->NoteActivity();
      Drain();
    });
    filling_.Start();
    setup_.context.lull->OnChange([this] { AskForWakeup(); });
    program_->Start();
    return {};
  }

  void Stop() override { program_->Detach(); }

  void Drain() override {
    const BpfObject::OnMessage add = [this](std::string_view bytes) { Add(bytes); };
    program_->TakeValues("young", add);
    program_->ReadRing(add);
    if (const uint64_t lost = program_->TakeLosses(); lost != 0) setup_.on_loss(0, lost);
    AskForWakeup();
  }

  void FindPlaces(std::vector<PageEvent>* events) override {
    // By frame, the next event: after it, the frame no longer has what was allocated there.
    std::unordered_map<uint64_t, const PageEvent*> next;
    for (auto event = events->rbegin(); event != events->rend(); ++event) {
      const PageEvent* const later = std::exchange(next[event->frame], &*event);
      if (event->kind != PageEvent::Kind::kAllocation || event->key.mobility != kMovable) continue;
      if (later != nullptr && later->kind == PageEvent::Kind::kMove) {
        event->place = later->place;
      } else if (later == nullptr && kernel_ != nullptr) {
        ReadPlace(&*event);
      }
    }
  }

 private:
  static constexpr uint8_t kMovable = 1;

  void ReadPlace(PageEvent* event) const {
    const KernelLayout& layout = kernel_->layout;
    const auto [flags, mapping, index] =
        kernel_->ReadAll(event->page, layout.page.flags, layout.page.mapping, layout.page.index);
    event->place = {mapping, index};
    event->is_shared =
        mapping != 0 && !event->place.is_anonymous() && (flags & layout.masks.swap_backed) != 0;
  }

  // Memory that is in no process's RSS must end a lull too.
  void AskForWakeup() {
    constexpr uint64_t kSamplesOfActivity = 16;
    program_->WakeAfter(setup_.context.lull->is_on() ? kSamplesOfActivity : 0);
  }

  void Add(std::string_view bytes) {
    if (user_stacks_ && user_stacks_->AddMessage(bytes)) return;
    const auto message = MessageFrom<PageMessage>(bytes);
    PageEvent event{.time = message.time,
                    .frame = message.frame,
                    .key = {.tid = static_cast<int32_t>(message.tid), .mobility = message.mobility},
                    .order = message.order,
                    .kind = KindOf(message),
                    .page = message.page};
    if (event.kind == PageEvent::Kind::kMove) event.place = {message.stack[0], message.stack[1]};
    if (message.depth != 0) {
      const std::string_view stack = BytesOf(message.stack);
      event.key.stack = setup_.events->InternStack(
          stack.substr(0, message.depth * sizeof(uint64_t)), sizeof(uint64_t));
    }
    setup_.events->Add(std::move(event));
  }

  const Setup setup_;
  std::shared_ptr<BpfObject> program_;
  std::shared_ptr<KernelView> kernel_;
  std::optional<PageStacks> user_stacks_;
  Worker worker_;
  Watch filling_;
};

}  // namespace

std::unique_ptr<PageFeed> MakeBpfPageFeed(const PageFeed::Setup& setup) {
  return std::make_unique<BpfPageFeed>(setup);
}

}  // namespace tracerd
