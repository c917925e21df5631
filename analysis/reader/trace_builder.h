// Writes a trace in our own format, in memory.
//
// Every other format is read by turning it into this one first. So there is one loader, the tables
// and the text can't differ by where a trace came from, and an export has only one format to cut.
//
// A reader learns which events, symbols and threads a file has only by going through it. So the
// events are written first, and the head that describes them is put in front at the end.

#ifndef TRACERD_ANALYSIS_READER_TRACE_BUILDER_H_
#define TRACERD_ANALYSIS_READER_TRACE_BUILDER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/reader/trace_bytes.h"
#include "protos/loss_tally.h"
#include "protos/wire_writer.h"

namespace tracerd {

class TraceBuilder {
 public:
  // `recorder` names the program or the format that the trace came from.
  explicit TraceBuilder(std::string_view recorder);

  // `event` is a serialized field of FtraceEventBundle. Events of the same time keep their order.
  // The CPU is below kMaxCpus.
  void AddEvent(uint32_t cpu, uint64_t ts, std::string_view event);
  // The kernel's ring lost events before this CPU's next one. The count may be unknown.
  void AddLoss(uint32_t cpu, std::optional<uint64_t> count);
  // The same, where the kernel's total has the count.
  void MarkLoss(uint32_t cpu);
  // The kernel's own total for a CPU. It includes the losses above.
  void SetOverruns(uint32_t cpu, uint64_t count);
  // The same for all CPUs, from a file that does not tell them apart.
  void SetAllOverruns(uint64_t count) { all_overruns_ = count; }

  // The name may be empty, and the process's ID zero, if they are not known.
  void NameThread(uint64_t ts, int32_t tid, std::string_view name, int32_t pid);

  // Both take the fields of a packet. The second is stamped with the time of the first event.
  void AddToHead(const WireWriter& packet);
  void AddAtStart(const WireWriter& packet) { at_start_.push_back(packet); }

  bool has_events() const { return first_ts_.has_value(); }
  std::shared_ptr<TraceBytes> Finish();

 private:
  struct Thread {
    std::string name;
    int32_t pid = 0;
  };

  void EndBundle(uint32_t cpu);
  void WritePacket(const WireWriter& packet);
  void Write(std::string_view bytes);
  void WriteLosses();

  std::unique_ptr<Region> region_ = std::make_unique<Region>();
  size_t size_ = 0;
  WireWriter head_;
  std::vector<WireWriter> at_start_;
  // By CPU: the fields of its open bundle.
  std::vector<WireWriter> bundles_;
  WireWriter scratch_;
  std::optional<uint64_t> first_ts_;
  uint64_t last_ts_ = 0;
  uint32_t last_cpu_ = 0;
  std::unordered_map<int32_t, Thread> threads_;
  // By CPU.
  std::map<uint32_t, LossCount> losses_;
  uint64_t all_overruns_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_BUILDER_H_
