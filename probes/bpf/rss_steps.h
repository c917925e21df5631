// RSS in steps, from a BPF program. It reaches the trace as the event kmem/rss_stat.

#ifndef TRACERD_PROBES_BPF_RSS_STEPS_H_
#define TRACERD_PROBES_BPF_RSS_STEPS_H_

#include <memory>

#include "base/worker.h"
#include "probes/data_source.h"

namespace tracerd {

class BpfObject;
class FtraceSource;

// A job for a worker.
Result<std::shared_ptr<BpfObject>> LoadRssProgram(uint64_t step);

// It comes before the kernel events, whose set-up depends on whether the program runs.
class RssProgramLoader : public DataSource {
 public:
  RssProgramLoader(EventLoop* loop, uint64_t step) : step_(step), worker_(loop) {}

  void Prepare(const Done& done) override;
  bool has_data() const override { return false; }

  // Null if it could not be loaded, and then the status says why.
  const std::shared_ptr<BpfObject>& program() const { return program_; }
  const Status& status() const { return status_; }

 private:
  const uint64_t step_;
  std::shared_ptr<BpfObject> program_;
  Status status_;
  Worker worker_;
};

std::unique_ptr<RssProgramLoader> MakeRssProgramLoader(const SourceContext& context);
// Adds the program's events to the kernel's.
std::unique_ptr<DataSource> MakeRssSteps(const SourceContext& context, RssProgramLoader* loader,
                                         FtraceSource* kernel);

}  // namespace tracerd

#endif  // TRACERD_PROBES_BPF_RSS_STEPS_H_
