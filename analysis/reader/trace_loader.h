// From a trace file, in any format that tracerq reads, to its tables.

#ifndef TRACERD_ANALYSIS_READER_TRACE_LOADER_H_
#define TRACERD_ANALYSIS_READER_TRACE_LOADER_H_

#include <functional>
#include <memory>
#include <string>

#include "analysis/model/trace_model.h"
#include "analysis/reader/trace_bytes.h"
#include "base/status.h"

namespace tracerd {

// The name, in the metadata, of why a compressed file or an archive came out only in part.
inline constexpr std::string_view kUnpackingError = "unpacking_error";

struct RuleSet;

// Gets the share of the work that is done.
using LoadProgress = std::function<void(double)>;

// Builds a model from packets as they come.
class TraceLoader {
 public:
  explicit TraceLoader(const RuleSet* user_rules = nullptr);
  ~TraceLoader();

  TraceModel& trace() { return *trace_; }
  // Packets may be a little out of the order of time. The bytes must last as long as the model.
  void AddPacket(std::string_view packet);
  // All the packets of a file or a series. It imports a series as it goes.
  Status AddFile(TraceBytes* bytes, const LoadProgress& on_progress);
  // Puts into the model what happened before `ts`. Anything earlier that comes later is put at
  // `ts`.
  void ImportBefore(
      int64_t ts, const std::function<void(size_t bundle_size)>& on_bundle = [](size_t) {});
  // It comes after ImportBefore(INT64_MAX).
  std::unique_ptr<TraceModel> Finish();

 private:
  struct Stages;

  std::unique_ptr<TraceModel> trace_;
  std::unique_ptr<Stages> stages_;
};

// Damage costs only what it touches, and is counted in the trace's stats. `name` is for messages.
Result<std::unique_ptr<TraceModel>> LoadTrace(
    const std::shared_ptr<TraceBytes>& file, const std::string& name,
    const LoadProgress& on_progress = [](double) {}, const RuleSet* user_rules = nullptr);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TRACE_LOADER_H_
