#include "analysis/report/stalls/stall_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/report/row_text.h"
#include "analysis/stalls/stall_blame.h"

namespace tracerd {
namespace {

struct Wording {
  std::string_view noun;
  // The duration takes the place of {}.
  std::string_view phrase;
};

// By Activity.
constexpr std::array<Wording, kActivityNames.size()> kWordings = {{
    {"running", "ran for {}"},
    {"waiting for a CPU", "waited {} for a CPU"},
    {"CPU quota", "was held back for {} by a CPU quota"},
    {"interrupts", "lost {} to interrupts"},
    {"reclaim", "spent {} reclaiming memory"},
    {"compaction", "spent {} on the compaction of memory"},
    {"page faults on files", "waited {} for pages of mapped files to be read"},
    {"page faults on swap", "waited {} for pages to come back from swap"},
    {"block I/O", "waited {} for block I/O"},
    {"locks", "waited {} for a lock"},
    {"binder calls", "waited {} for binder calls"},
    {"syncs", "spent {} syncing files"},
    {"full pipes and sockets", "waited {} for room to write"},
    {"Python's GIL", "waited {} for Python's GIL"},
    {"long system calls", "ran for {} inside system calls"},
    {"page faults", "ran for {} inside page faults"},
    {"replies", "waited {} for replies"},
    {"asleep within a request", "slept for {} in the middle of requests"},
    {"blocked", "was blocked in the kernel for {}"},
    {"asleep", "slept for {}"},
}};

// One past the last for text that is no kind.
size_t IndexOfKind(std::string_view kind) {
  return std::ranges::find(kActivityNames, kind) - kActivityNames.begin();
}

std::string DescribeDetail(Activity activity, const std::string& detail) {
  if (detail.empty()) return "";
  if (activity == Activity::kReclaim && detail == "cgroup") return " at its cgroup's limit";
  if (activity == Activity::kReclaim && detail == "machine") return " that the machine lacked";
  if (activity == Activity::kBackpressure) return " to " + detail;
  if (activity == Activity::kReply) return " from " + detail;
  if (activity == Activity::kMidRequest) return " to " + detail;
  return fmt::format(" ({})", detail);
}

}  // namespace

Activity ActivityOf(const ResultRow& row) {
  return static_cast<Activity>(IndexOfKind(row.Text("kind")));
}

std::string DescribeActivity(const ResultRow& row) {
  const Activity activity = ActivityOf(row);
  const std::string duration = ShowValue(row, "total_dur");
  if (activity == Activity::kCpuWait && !row.IsNull("cpu"))
    return fmt::format("waited {} for CPU {}", duration, row.Number("cpu"));
  return fmt::format(fmt::runtime(kWordings.at(IndexOf(activity)).phrase), duration) +
         DescribeDetail(activity, row.Text("detail"));
}

std::string DescribeCulprit(const ResultRow& row) {
  if (row.IsNull("culprit")) return "";
  const std::string culprit = row.Text("culprit");
  const int64_t percent = std::lround(100.0 * static_cast<double>(row.Number("blamed_dur")) /
                                      static_cast<double>(row.Number("total_dur")));
  const std::string share = percent == 100 ? "all of it" : fmt::format("{}% of it", percent);
  if (ActivityOf(row) == Activity::kSync) return fmt::format(", {} in {}", share, culprit);
  if (ActivityOf(row) != Activity::kCpuWait) return fmt::format(", {} ended by {}", share, culprit);
  if (culprit != kIdleCulprit) return fmt::format(", {} behind {}", share, culprit);
  return fmt::format(", {} while that CPU was idle: it was slow to wake, or a quota held", share);
}

std::string KindInWords(std::string_view kind) {
  const size_t index = IndexOfKind(kind);
  return std::string(index < kWordings.size() ? kWordings[index].noun : kind);
}

}  // namespace tracerd
