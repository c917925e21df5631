// Takes the events that are not selected out of bundles.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_BUNDLE_CUTTER_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_BUNDLE_CUTTER_H_

#include <string_view>
#include <unordered_set>

#include "analysis/export/perfetto/selection.h"
#include "protos/message_view.h"
#include "protos/wire_writer.h"

namespace tracerd {

class BundleCutter {
 public:
  explicit BundleCutter(const Selection* selection) : selection_(selection) {}

  // Returns the fields of what is left, which may be none. `raw_clock_offset` leads from
  // CLOCK_MONOTONIC_RAW to the trace's clock. The bundle's bytes must outlive this.
  WireWriter Cut(MessageView bundle, int64_t raw_clock_offset);

 private:
  const Selection* const selection_;
  // Those that have been written.
  std::unordered_set<std::string_view> descriptors_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_BUNDLE_CUTTER_H_
