#include <unistd.h>

#include <algorithm>

#include "base/worker.h"
#include "probes/bpf/bpf_object.h"
#include "probes/bpf/messages.h"
#include "probes/kernel_view/kernel_names.h"
#include "probes/memory/page_feed.h"
#include "probes/memory/page_finder.h"
#include "probes/memory/page_stacks.h"
#include "probes/memory/page_states.h"

namespace tracerd {

extern const std::string_view kPageSamplesElf;

namespace {

struct Programs {
  std::shared_ptr<BpfObject> sampler;
  std::shared_ptr<KernelView> kernel;
  // Null if this kernel has none.
  std::shared_ptr<KernelNamer> namer;
};

Result<Programs> LoadPrograms(uint64_t stride, bool wants_user_stacks) {
  constexpr uint32_t kRingSizeForStacks = 8 << 20;
  ASSIGN_OR_RETURN(std::shared_ptr<KernelView> kernel, KernelView::Open());
  const KernelLayout& layout = kernel->layout;
  if (layout.page_struct_size > kLongestKernelRead || !layout.page.index.exists())
    return Error("this kernel's pages have an unusual layout");
  const auto word_of = [](const KernelField& field) { return field.offset() / sizeof(uint64_t); };
  const PageConstants constants{
      .stride = stride,
      .stack_size = std::max<uint64_t>(32 << 10, getpagesize()),
      .page_struct_size = layout.page_struct_size,
      .flags_word = word_of(layout.page.flags),
      .mapping_word = word_of(layout.page.mapping),
      .index_word = word_of(layout.page.index),
      .registers = wants_user_stacks ? OwnRegisterLayout() : RegisterLayout()};
  BpfObject::Image image{kPageSamplesElf, std::string(BytesOf(constants))};
  if (wants_user_stacks) image.map_sizes["ring"] = kRingSizeForStacks;
  ASSIGN_OR_RETURN(std::shared_ptr<BpfObject> sampler, BpfObject::Load(image));
  return Programs{std::move(sampler), std::move(kernel), KernelNamer::Open().value_or(nullptr)};
}

// By compaction or between NUMA nodes, and into huge pages.
uint64_t CountMovedPages() {
  const std::string vmstat = Procfs().Read("/proc/vmstat");
  const uint64_t pages_in_huge_page = getpagesize() / sizeof(uint64_t);
  return NumberAfter(vmstat, "pgmigrate_success").value_or(0) +
         NumberAfter(vmstat, "thp_collapse_alloc").value_or(0) * pages_in_huge_page;
}

HeldFrames::Kernel SeenThrough(KernelView* kernel) {
  return {.page_struct_size = kernel->layout.page_struct_size,
          .read_pages =
              [kernel](std::span<const uint64_t> pages) { return ReadPageStates(kernel, pages); },
          .count_moved_pages = CountMovedPages,
          .may_have_page = [kernel](const PagePlace& place) { return MayHavePage(kernel, place); }};
}

PageEvent::Kind KindOf(const PageMessage& message) {
  if (message.kind == kPageAllocated) return PageEvent::Kind::kAllocation;
  return message.kind == kPagePassedOver ? PageEvent::Kind::kRelease : PageEvent::Kind::kOomKill;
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
                  programs_ = *programs;
                  frames_.emplace(SeenThrough(programs_.kernel.get()), setup_.stride);
                  if (wants_user_stacks)
                    user_stacks_.emplace(setup_.context, setup_.stacks, setup_.stride);
                  done({});
                });
  }

  PageStacks* user_stacks() override { return user_stacks_ ? &*user_stacks_ : nullptr; }
  KernelNamer* namer() override { return programs_.namer.get(); }

  void Start() override {
    filling_ = Watch::Readable(setup_.context.loop, programs_.sampler->wake_fd(), [this] {
      setup_.context.lull->NoteActivity();
      setup_.on_wakeup();
    });
    filling_.Start();
    setup_.context.lull->OnChange([this] { AskForWakeup(); });
    programs_.sampler->Start();
  }

  Status Resume() override {
    BpfObject& sampler = *programs_.sampler;
    // A kernel that lacks the second cannot tell which allocations are for a move.
    for (const auto& [program, tracepoint] :
         {std::pair("OnMovingEnded", "mm_migrate_pages"),
          std::pair("OnMovingBegun", "mm_migrate_pages_start")}) {
      Result<BpfLink> link = sampler.AttachTracepoint(program, tracepoint);
      if (!link.ok()) break;
      hooks_.push_back(*std::move(link));
    }
    const bool is_usual = programs_.kernel->layout.page_struct_size == kUsualPageStructSize &&
                          setup_.stride % kUsualStride == 0;
    ASSIGN_OR_RETURN(
        BpfLink link,
        sampler.AttachTracepoint(is_usual ? "OnUsualAllocation" : "OnAllocation", "mm_page_alloc"));
    hooks_.push_back(std::move(link));
    return {};
  }

  void Pause() override {
    while (!hooks_.empty()) hooks_.pop_back();
    // The end of a move that is under way goes unseen.
    programs_.sampler->TakeValues("movers", [](std::string_view) {});
  }

  void Stop() override {
    Pause();
    programs_.sampler->Detach();
  }

  void Drain(uint64_t now, CheckDepth depth) override {
    std::vector<PageEvent> news;
    const BpfObject::OnMessage add = [&](std::string_view bytes) {
      if (!user_stacks_ || !user_stacks_->AddMessage(bytes)) news.push_back(Decode(bytes));
    };
    programs_.sampler->TakeValues("young", add);
    programs_.sampler->ReadRing(add);
    for (PageEvent& event : frames_->Update(std::move(news), now, depth))
      setup_.events->Add(std::move(event));
    if (const uint64_t lost = programs_.sampler->TakeLosses(); lost != 0) setup_.on_loss(0, lost);
    AskForWakeup();
  }

 private:
  // Memory that is in no process's RSS must end a lull too.
  void AskForWakeup() {
    constexpr uint64_t kSamplesOfActivity = 16;
    programs_.sampler->WakeAfter(setup_.context.lull->is_on() ? kSamplesOfActivity : 0);
  }

  PageEvent Decode(std::string_view bytes) const {
    const auto message = MessageFrom<PageMessage>(bytes);
    PageEvent event{.time = message.time,
                    .frame = message.frame,
                    .key = {.tid = static_cast<int32_t>(message.tid), .mobility = message.mobility},
                    .order = message.order,
                    .kind = KindOf(message),
                    .page = message.page};
    if (message.mobility == fields::PageOwner::Mobility::kMovable)
      event.key.use = FindPageUse(programs_.kernel->layout, message.flags, message.mapping);
    if (event.key.use != 0) event.place = {message.mapping, message.index};
    if (message.depth != 0) {
      const std::string_view stack = BytesOf(message.stack);
      event.key.stack = setup_.events->InternStack(
          stack.substr(0, message.depth * sizeof(uint64_t)), sizeof(uint64_t));
    }
    return event;
  }

  const Setup setup_;
  Programs programs_;
  // Empty in a pause.
  std::vector<BpfLink> hooks_;
  std::optional<HeldFrames> frames_;
  std::optional<PageStacks> user_stacks_;
  Worker worker_;
  Watch filling_;
};

}  // namespace

Status TryBpfPageFeed(bool wants_user_stacks) {
  return LoadPrograms(kUsualStride, wants_user_stacks).status();
}

std::unique_ptr<PageFeed> MakeBpfPageFeed(const PageFeed::Setup& setup) {
  return std::make_unique<BpfPageFeed>(setup);
}

}  // namespace tracerd
