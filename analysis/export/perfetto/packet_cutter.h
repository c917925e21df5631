// Cuts a trace's packets down to a selection, one at a time and in the order of the file.
//
// Packets stay in their order and in their sequences, so whatever one has interned for a later one
// still holds. Outside the stretch of time, a packet keeps only what describes: formats, symbols,
// clocks and the like. Of what is written when it changes, such as a cgroup's usage, the last value
// before the stretch is moved to its start. Of other processes, it takes out the events, and leaves
// the rest to BystanderFilter.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_PACKET_CUTTER_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_PACKET_CUTTER_H_

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/export/perfetto/bundle_cutter.h"
#include "analysis/export/perfetto/selection.h"
#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"
#include "protos/message_view.h"
#include "protos/wire_writer.h"

namespace tracerd {

class PacketCutter {
 public:
  // The trace and the packets' bytes must outlive this.
  PacketCutter(const TraceModel* trace, const Window& window, bool cuts_processes);

  // Returns the fields of what is left, which may be none.
  WireWriter Cut(MessageView packet);
  // The packets that let the rest open alone.
  std::vector<WireWriter> Finish() const;

 private:
  struct Latest {
    int64_t ts = 0;
    std::string_view message;
  };

  // On the trace's clock. Empty if it has no time, or one that only its sequence can read.
  std::optional<int64_t> TimeOf(MessageView packet);
  int64_t Clamp(int64_t ts) const;
  void NoteClocks(MessageView snapshot);
  void CutSelected(const WireField& field, int64_t ts, WireWriter* out);
  void CutOwn(MessageView message, std::optional<int64_t> outside_ts, WireWriter* out);
  void JoinFiles(const WireField& field, WireWriter* out);
  void Remember(const WireField& field, int64_t ts);
  // Null if it is not known.
  const ProcessRow* ProcessOf(int64_t tid, int64_t ts) const;
  void CompleteThreads(MessageView tree, int64_t ts, WireWriter* out) const;
  std::vector<WireWriter> DescribeEdges() const;
  WireWriter DescribeEnd() const;

  const TraceModel* const trace_;
  const Window& window_;
  const Selection selection_;
  BundleCutter bundles_;
  // By thread ID.
  std::unordered_multimap<int64_t, const ThreadRow*> threads_;
  // By clock, and by sequence.
  std::map<int64_t, int64_t> clock_offsets_;
  std::map<int64_t, int64_t> default_clocks_;
  // By field of TracerdPacket, and by what the message is about.
  std::map<std::pair<uint32_t, std::string>, Latest> latest_;
  // The SysStats with the last reading of meminfo.
  Latest meminfo_;
  int64_t sampling_began_ts_ = 0;
  int file_count_ = 0;
  bool has_bounds_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_PACKET_CUTTER_H_
