// Names the stacks of one recording's other sources.
//
// A kernel stack is named on the loop. A user stack waits in a queue, and goes in a batch through a
// worker to the unwinder process. If stacks come faster than that, they lose their user part, and
// are counted.

#ifndef TRACERD_PROBES_STACKS_STACK_SOURCE_H_
#define TRACERD_PROBES_STACKS_STACK_SOURCE_H_

#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <string>

#include "base/lifetime.h"
#include "base/worker.h"
#include "probes/data_source.h"
#include "probes/memory_notes.h"
#include "probes/stacks/code_watcher.h"
#include "probes/stacks/raw_stack.h"
#include "probes/stacks/stack_table.h"
#include "probes/symbols/kernel_symbols.h"

namespace tracerd {

class RingHub;

struct NamedStack {
  Frames frames;
  bool is_complete = true;
  // As in UnwoundStack.
  std::string_view touched_heap;
};

class StackSource : public DataSource {
 public:
  struct Job {
    RawStack stack;
    // Optional. It is asked when the job's turn has come, and when the queue is full.
    std::function<bool()> is_wanted;
    std::function<void(NamedStack)> then;
  };

  StackSource(const SourceContext& context, std::shared_ptr<KernelSymbols> symbols);
  // To end the unwinder is to wait for it.
  ~StackSource() override {
    worker_.Run([unwinder = std::move(unwinder_)] {});
  }

  void Prepare(const Done& done) override;
  void Flush(const Callback& done) override;
  bool has_data() const override { return false; }

  // Why user stacks cannot be had.
  const Status& user_stacks() const { return user_stacks_; }
  // Null without them.
  CodeWatcher* code() { return user_stacks_.ok() ? &code_ : nullptr; }
  StackTable& table() { return table_; }
  void WantKernelNames() { symbols_->WantCode(); }

  // Calls back later, on the loop.
  void Name(Job job);
  // Calls back after the jobs so far.
  void WhenNamed(const Callback& then);
  // Calls then(work(unwinder)). The work runs on the worker.
  template <typename Work, typename Then>
  void UseUnwinder(Work work, Then then) {
    worker_.Run(
        [unwinder = unwinder_, work = std::move(work)] {
          auto result = work(unwinder.get());
          return std::pair(std::move(result), unwinder->TakeTroubles());
        },
        [this, then = std::move(then)](auto outcome) {
          for (const std::string& trouble : outcome.second) Warn(trouble);
          then(std::move(outcome.first));
        });
  }

  // Tells the user and the trace's reader, each sentence once.
  void Warn(const std::string& sentence);
  // Perfetto wants the heap profiles of a sequence numbered.
  uint64_t NextProfileIndex() { return profiles_++; }
  void CountLostSamples(uint64_t count);

 private:
  struct Counts {
    bool operator==(const Counts&) const = default;

    uint64_t complete = 0;
    uint64_t incomplete = 0;
    uint64_t missing = 0;
  };

  struct Batch;

  void DropUnwantedJobs();
  void Dispatch();
  void AddToBatch(Job job, Batch* batch);
  void Finish(Batch* batch, const std::vector<std::vector<UnwoundStack>>& unwound);
  NamedStack NameUserPart(const UnwoundStack& unwound);
  void WriteCounts();

  const SourceContext context_;
  const std::shared_ptr<KernelSymbols> symbols_;
  std::shared_ptr<UnwinderLink> unwinder_ = std::make_shared<UnwinderLink>();
  CodeWatcher code_;
  Status user_stacks_{"they were not asked for"};
  StackTable table_;
  std::deque<Job> jobs_;
  size_t waiting_bytes_ = 0;
  size_t jobs_since_drop_ = 0;
  bool is_dispatching_ = false;
  Counts counts_;
  Counts written_counts_;
  uint64_t profiles_ = 0;
  MemoryNotes notes_;
  std::set<std::string> warnings_;
  Worker worker_;
  Watch dispatch_timer_;
  Watch sweep_timer_;
  Lifetime lifetime_;
};

// Whether the stacks of programs can be unwound here. It waits for the kernel.
Status TryUserStacks();

// Null if the recording wants no stacks, or can have none.
std::unique_ptr<StackSource> MakeStackSource(const SourceContext& context, RingHub* hub,
                                             const Procfs& proc);

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_STACK_SOURCE_H_
