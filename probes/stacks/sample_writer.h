// Writes perf samples into the trace, once their stacks are named.

#ifndef TRACERD_PROBES_STACKS_SAMPLE_WRITER_H_
#define TRACERD_PROBES_STACKS_SAMPLE_WRITER_H_

#include <map>
#include <string>

#include "probes/stacks/perf_sample.h"
#include "probes/stacks/stack_source.h"

namespace tracerd {

class SampleWriter {
 public:
  SampleWriter(const SourceContext& context, StackSource* stacks, uint8_t buffer)
      : sink_(context.sink), stacks_(stacks), buffer_(buffer) {}

  // Perfetto takes all counts of a sequence for one counter's, so only a lone sampler may have any.
  void WriteCountsOf(const std::string& name);
  void Write(PerfSample sample, const std::string& event);

 private:
  int32_t CallstackOf(const Frames& frames);

  PacketSink* const sink_;
  StackSource* const stacks_;
  const uint8_t buffer_;
  bool writes_counts_ = false;
  std::map<Frames, int32_t> callstacks_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_SAMPLE_WRITER_H_
