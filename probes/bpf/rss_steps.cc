#include "probes/bpf/rss_steps.h"

#include <unistd.h>

#include <algorithm>
#include <functional>

#include "probes/bpf/bpf_object.h"
#include "probes/bpf/event_feed.h"
#include "probes/bpf/messages.h"
#include "probes/bpf/size_programs.h"
#include "probes/ftrace/ftrace_source.h"
#include "probes/ftrace/made_format.h"
#include "probes/kernel_view/kernel_layout.h"

namespace tracerd {

extern const std::string_view kRssStepsElf;

namespace {

// Not the kernel's own ID: a recording that shares the rings may have the exact event on.
constexpr uint16_t kMadeEventId = 65534;

// As every kernel that can run the program lays it out.
struct MadeRecord {
  uint16_t type = kMadeEventId;
  uint16_t flags = 0;
  int32_t pid = 0;
  uint32_t mm_id = 0;
  uint32_t curr = 0;
  int32_t member = 0;
  int64_t size = 0;
};

constexpr std::string_view kMadeFields = R"(
 field:unsigned int mm_id; offset:8; size:4; signed:0;
 field:unsigned int curr; offset:12; size:4; signed:0;
 field:int member; offset:16; size:4; signed:1;
 field:long size; offset:24; size:8; signed:1;)";

constexpr std::string_view kMadePrintFormat =
    R"("mm_id=%u curr=%d type=%s size=%ldB", REC->mm_id, REC->curr, __print_symbolic(REC->member, { 0, "MM_FILEPAGES" }, { 1, "MM_ANONPAGES" }, { 2, "MM_SWAPENTS" }, { 3, "MM_SHMEMPAGES" }), REC->size)";

class RssSteps : public DataSource {
 public:
  RssSteps(const SourceContext& context, std::shared_ptr<BpfObject> program, FtraceSource* kernel)
      : context_(context),
        kernel_(kernel),
        program_(std::move(program)),
        feed_(context, program_, kernel, std::bind_front(&RssSteps::Inject, this)) {}

  void Prepare(const Done& done) override {
    done(kernel_->Declare(kRssEvent,
                          MadeFormat(kRssEvent.name, kMadeEventId, kMadeFields, kMadePrintFormat),
                          sizeof(int64_t)));
  }

  void Start(const Done& done) override {
    feed_.Start();
    done({});
  }

  void StopCollecting() override { feed_.Stop(); }

 private:
  void Inject(std::vector<RssMessage> messages) {
    // A new process, or one whose size moves, makes a message and so ends a lull without delay.
    ReviewLull(context_, program_.get(), messages.empty());
    MadeRecord record;
    feed_.Inject(std::move(messages), [&record](const RssMessage& message) {
      record = {.pid = static_cast<int32_t>(message.tid),
                .mm_id = message.space_id,
                .curr = message.is_current,
                .member = message.member,
                .size = static_cast<int64_t>(message.pages * getpagesize())};
      return BytesOf(record);
    });
  }

  const SourceContext context_;
  FtraceSource* const kernel_;
  const std::shared_ptr<BpfObject> program_;
  BpfEventFeed<RssMessage> feed_;
};

}  // namespace

Result<std::shared_ptr<BpfObject>> LoadRssProgram(uint64_t step) {
  const uint64_t page_size = getpagesize();
  const RssConstants constants{
      .step_pages = static_cast<uint32_t>(std::max<uint64_t>(step / page_size, 1)),
      .possible_cpus = CountPossibleCpus()};
  // The map is allocated ahead, since it must work when memory has run out.
  constexpr uint64_t kMemoryPerSpace = 2 << 20;
  const auto spaces = static_cast<uint32_t>(
      std::clamp<uint64_t>(sysconf(_SC_PHYS_PAGES) * page_size / kMemoryPerSpace, 4096, 131072));
  ASSIGN_OR_RETURN(
      std::shared_ptr<BpfObject> program,
      BpfObject::Load({kRssStepsElf, std::string(BytesOf(constants)), {{"spaces", spaces}}}));
  if (!FindKernelLayout()->has_plain_rss_counts)
    RETURN_IF_ERROR(program->AddTracepoint("OnSpaceEmptied", "exit_mmap"));
  return program;
}

void RssProgramLoader::Prepare(const Done& done) {
  worker_.Run([step = step_] { return LoadRssProgram(step); },
              [this, done](Result<std::shared_ptr<BpfObject>> program) {
                status_ = program.status();
                program_ = std::move(program).value_or(nullptr);
                done({});
              });
}

std::unique_ptr<RssProgramLoader> MakeRssProgramLoader(const SourceContext& context) {
  const std::optional<FtraceSettings>& settings = context.settings.ftrace;
  if (!settings || !settings->uses_bpf || !WantsRssInSteps(*settings)) return nullptr;
  // The steps that a crash found on their way through the probes would be lost.
  if (settings->is_persistent) return nullptr;
  return std::make_unique<RssProgramLoader>(context.loop, settings->rss_step);
}

std::unique_ptr<DataSource> MakeRssSteps(const SourceContext& context, RssProgramLoader* loader,
                                         FtraceSource* kernel) {
  if (loader == nullptr || !loader->program()) return nullptr;
  return std::make_unique<RssSteps>(context, loader->program(), kernel);
}

}  // namespace tracerd
