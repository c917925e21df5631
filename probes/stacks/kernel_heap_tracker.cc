#include "probes/stacks/kernel_heap_tracker.h"

#include <tuple>

#include "probes/stacks/block_reader.h"

namespace tracerd {

extern const std::string_view kKernelHeapElf;

namespace {

constexpr uint64_t kPeriodMs = 250;

// Each is tried, since kernels differ in which they have.
std::vector<BpfLink> ProbeUntracedFrees(const BpfObject& program) {
  constexpr std::pair<const char*, const char*> kProbes[] = {{"OnBulkFree", "kmem_cache_free_bulk"},
                                                             {"OnDeferredFree", "kvfree_call_rcu"}};
  std::vector<BpfLink> links;
  for (const auto& [name, function] : kProbes) {
    if (Result<BpfLink> link = program.AttachKprobe(name, function); link.ok())
      links.push_back(*std::move(link));
  }
  return links;
}

// Before Linux 6.1, an allocation for a given NUMA node has a tracepoint of its own. Network
// buffers and tasks come that way.
void TraceNodeAllocations(BpfObject* program) {
  for (const char* const tracepoint : {"kmalloc_node", "kmem_cache_alloc_node"})
    std::ignore = program->AddTracepoint("OnKmalloc", tracepoint);
}

class KernelHeapTracker : public DataSource {
 public:
  KernelHeapTracker(const SourceContext& context, StackSource* stacks)
      : context_(context),
        stacks_(stacks),
        worker_(context.loop),
        timer_(Watch::Timer(context.loop, [this] {
          reader_->Drain();
          reader_->held().Tick();
        })) {}

  void Prepare(const Done& done) override {
    LoadBlockProgram(context_, kKernelHeapElf, &worker_,
                     [this, done](Result<std::shared_ptr<BpfObject>> program) {
                       if (!program.ok()) {
                         stacks_->Warn(fmt::format("The kernel's heap is not recorded: {}.",
                                                   program.status().message()));
                         return done({});
                       }
                       reader_.emplace(context_, stacks_, *program);
                       stacks_->WantKernelNames();
                       worker_.Run(
                           [program = *program] {
                             TraceNodeAllocations(program.get());
                             return ProbeUntracedFrees(*program);
                           },
                           [this, done](std::vector<BpfLink> links) {
                             links_ = std::move(links);
                             done({});
                           });
                     });
  }

  void Start(const Done& done) override {
    if (!reader_) return done({});
    if (links_.empty()) {
      stacks_->Warn(
          "Without kprobes, the objects that the kernel frees in bulk or through RCU count as held "
          "until their place is reused.");
    }
    reader_->program()->IgnoreProcess(getpid());
    reader_->Start();
    timer_.StartInStep(kPeriodMs);
    done({});
  }

  void Flush(const Callback& done) override {
    if (!reader_) return done();
    reader_->Drain();
    reader_->held().Flush(done);
  }

  void StopCollecting() override {
    if (reader_) reader_->Stop();
  }

  void Stop(const Callback& done) override {
    StopCollecting();
    timer_.Stop();
    if (reader_)
      worker_.Run([links = std::move(links_), program = reader_->program()] { program->Detach(); });
    Flush(done);
  }

  bool has_data() const override { return reader_.has_value(); }

 private:
  const SourceContext context_;
  StackSource* const stacks_;
  std::optional<BlockReader> reader_;
  std::vector<BpfLink> links_;
  Worker worker_;
  Watch timer_;
};

}  // namespace

Status TryKernelHeap() { return LoadBlockProgram(kKernelHeapElf).status(); }

std::unique_ptr<DataSource> MakeKernelHeapTracker(const SourceContext& context,
                                                  StackSource* stacks) {
  const std::optional<MemorySettings>& settings = context.settings.memory;
  if (!settings || !settings->kernel_heap || stacks == nullptr) return nullptr;
  return std::make_unique<KernelHeapTracker>(context, stacks);
}

}  // namespace tracerd
