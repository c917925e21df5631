// What a trace says about its machine, its recording and its losses: `metadata` and `stats`.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_TRACE_FACTS_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_TRACE_FACTS_H_

#include <map>
#include <set>
#include <string>

#include "analysis/model/trace_model.h"
#include "analysis/reader/perfetto/file_parts.h"
#include "protos/message_view.h"

namespace tracerd {

class TraceFacts {
 public:
  explicit TraceFacts(TraceModel* trace) : trace_(trace) {}

  void AddPacket(MessageView packet, int64_t ts, uint32_t sequence);
  // The kernel lost an unknown number of events before a bundle.
  void AddGap(uint32_t cpu) { ++gaps_[cpu]; }
  void AddPageError();
  void Finish();
  DeclaredBounds bounds() const { return parts_.Bounds(); }
  std::optional<int64_t> start_of_last_file() const { return parts_.start_of_last(); }

 private:
  void AddSystemInfo(MessageView info);
  void AddConfig(MessageView config);
  void AddClocks(MessageView snapshot);
  void AddOwn(MessageView message);
  void AddSubject(MessageView subject);
  void AddRingStats(MessageView stats);
  void AddBufferStats(MessageView stats);
  void CountLosses();
  void AddOnce(std::string_view name, std::string text);
  void SetNumber(std::string_view name, int64_t value);

  TraceModel* const trace_;
  bool is_ours_ = false;
  std::set<uint32_t> sequences_;
  std::set<std::pair<std::string_view, std::string>> added_;
  std::set<int64_t> traced_pids_;
  std::map<uint32_t, int64_t> gaps_;
  FileParts parts_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_TRACE_FACTS_H_
