// Makes one stream of the files of one recording, in which each packet is once.
//
// tracerd never rewrites a packet: a snapshot, the next snapshot and a rotated file all get the
// same bytes. So a repeat is known by its hash, however the CPUs' bundles were cut and whenever
// each buffer wrapped. The exception is a *baseline*: a size or an owner from before the file,
// stamped anew with the file's start. It is dropped if earlier files cover that time, since they
// know better: its process may have ended since.
//
// Files must come in the order of their starts. Hashes are kept only of those that reach to within
// kRepeatHorizon of the latest start. Of older files, just the time that they cover is.
//
// Formats, symbols, interned stacks and what a file says of itself always pass, since each file
// starts its sequences afresh. None of them has a timestamp, but for the recording's start.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_REPEAT_FILTER_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_REPEAT_FILTER_H_

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/reader/perfetto/packet_walk.h"
#include "base/clock.h"
#include "protos/message_view.h"

namespace tracerd {

inline constexpr int64_t kRepeatHorizon = 10 * kNanosPerSecond;

class RepeatFilter {
 public:
  // `trace` keeps the few packets that pass only in part.
  RepeatFilter(TraceBytes* trace, PacketVisitor next) : trace_(trace), next_(std::move(next)) {}

  // Hands on what is new. Only the pieces of a trace are known to be of one recording, so of a
  // trace in one piece that is everything.
  PacketVisitor Visitor();

 private:
  struct Span {
    int64_t start = 0;
    int64_t end = 0;
  };

  // One file can have equal packets, and each of them counts.
  struct Copies {
    uint32_t in_earlier_files = 0;
    uint32_t in_this_file = 0;
    int64_t last_file_end = 0;
  };

  struct File {
    int64_t start = 0;
    std::optional<int64_t> end;
    int64_t latest_ts = 0;
    uint64_t events = 0;
    // Its buffers wrap at different times. From when it has the data of some, and of all.
    int64_t some_from = INT64_MAX;
    int64_t all_from = 0;
    bool has_polls = false;
    // It was rotated in after an earlier file, and so has none of the data before that.
    bool is_successor = false;
  };

  void AddPacket(std::string_view packet);
  void AddDescription(std::string_view packet, MessageView own);
  std::string CorrectLosses(MessageView own) const;
  void AddBundle(std::string_view packet, std::string_view bundle);
  void AddCutBundle(std::string_view bundle);
  bool IsNew(MessageView packet, int64_t ts, bool is_baseline);
  bool CountIsRepeat(std::string_view bytes);
  bool IsCovered(int64_t ts) const;
  void EndFile();

  TraceBytes* const trace_;
  const PacketVisitor next_;
  File file_;
  // Of all files, each once.
  uint64_t events_ = 0;
  // By hash.
  std::unordered_map<size_t, Copies> copies_;
  // Of the files whose hashes are kept.
  std::vector<int64_t> ends_;
  int64_t forgotten_until_ = 0;
  // By the earlier files. In order, and apart.
  std::vector<Span> covered_;
  // What was saved of the bundles that files were cut off in.
  std::vector<std::string> cut_bundles_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_REPEAT_FILTER_H_
