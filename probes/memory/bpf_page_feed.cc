#include <unistd.h>

#include <algorithm>

#include "base/worker.h"
#include "probes/bpf/bpf_object.h"
#include "probes/bpf/messages.h"
#include "probes/memory/page_feed.h"
#include "probes/memory/page_stacks.h"

namespace tracerd {

extern const std::string_view kPageSamplesElf;

namespace {

Result<std::shared_ptr<BpfObject>> LoadProgram(uint64_t stride, bool wants_user_stacks) {
  constexpr uint32_t kRingSizeForStacks = 8 << 20;
  const PageConstants constants{
      .stride = stride,
      .stack_size = std::max<uint64_t>(32 << 10, getpagesize()),
      .registers = wants_user_stacks ? OwnRegisterLayout() : RegisterLayout()};
  BpfObject::Image image{kPageSamplesElf, std::string(BytesOf(constants))};
  if (wants_user_stacks) image.map_sizes["ring"] = kRingSizeForStacks;
  return BpfObject::Load(image);
}

PageEvent::Kind KindOf(const PageMessage& message) {
  if (message.kind == kPageAllocated) return PageEvent::Kind::kAllocation;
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
                 wants_user_stacks] { return LoadProgram(stride, wants_user_stacks); },
                [this, wants_user_stacks, done](Result<std::shared_ptr<BpfObject>> program) {
                  const Status status = program.status();
                  program_ = std::move(program).value_or(nullptr);
                  if (program_ && wants_user_stacks)
                    user_stacks_.emplace(setup_.context, setup_.stacks, program_, setup_.stride);
                  done(status);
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

 private:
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
                    .kind = KindOf(message)};
    if (message.depth != 0) {
      const std::string_view stack = BytesOf(message.stack);
      event.key.stack = setup_.events->InternStack(
          stack.substr(0, message.depth * sizeof(uint64_t)), sizeof(uint64_t));
    }
    setup_.events->Add(std::move(event));
  }

  const Setup setup_;
  std::shared_ptr<BpfObject> program_;
  std::optional<PageStacks> user_stacks_;
  Worker worker_;
  Watch filling_;
};

}  // namespace

std::unique_ptr<PageFeed> MakeBpfPageFeed(const PageFeed::Setup& setup) {
  return std::make_unique<BpfPageFeed>(setup);
}

}  // namespace tracerd
