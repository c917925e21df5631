// The threads' names in a trace's events, as an export has them.

#ifndef TRACERD_ANALYSIS_EXPORT_THREAD_NAME_MASKS_H_
#define TRACERD_ANALYSIS_EXPORT_THREAD_NAME_MASKS_H_

#include <map>
#include <string>
#include <string_view>

#include "analysis/model/trace_model.h"

namespace tracerd {

// Millions of events share a few names, so each name is judged once. It is then known by its text,
// in whichever field or column that turns up.
class ThreadNameMasks {
 public:
  // Masks nothing.
  ThreadNameMasks() = default;
  explicit ThreadNameMasks(const TraceModel& trace);

  bool empty() const { return masked_.empty(); }
  // `text` itself, unless it is a thread's name that has something to mask.
  std::string_view Apply(std::string_view text) const;

 private:
  std::map<std::string, std::string, std::less<>> masked_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_THREAD_NAME_MASKS_H_
