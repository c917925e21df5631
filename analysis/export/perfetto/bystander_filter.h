// Takes what is private to other processes out of an export of some.
//
// A bystander keeps its IDs, its parent and the name of its file, so that scheduling still makes
// sense. Its arguments, user, cgroup, files, pages and stacks go. A kind of packet that is not
// known here may hold anything, so it stays only if a chosen process wrote it.

#ifndef TRACERD_ANALYSIS_EXPORT_PERFETTO_BYSTANDER_FILTER_H_
#define TRACERD_ANALYSIS_EXPORT_PERFETTO_BYSTANDER_FILTER_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "analysis/export/perfetto/used_stacks.h"
#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"
#include "protos/message_view.h"
#include "protos/wire_writer.h"

namespace tracerd {

class BystanderFilter {
 public:
  // The chosen processes are those in the window. The trace must outlive this.
  BystanderFilter(const TraceModel* trace, const Window& window);

  // Takes packets in the order of the file. Returns the fields of what is left, which may be none.
  WireWriter Filter(MessageView packet);

 private:
  // Of the processes that have had the ID, whether the one at that time is chosen.
  bool IsChosen(int64_t pid, int64_t ts) const;

  void FilterField(const WireField& field, bool is_by_chosen, WireWriter* out);
  void FilterProcess(MessageView process, WireWriter* out) const;
  void FilterProfile(MessageView profile, WireWriter* out);
  void FilterOwnField(const WireField& field, WireWriter* out) const;
  void FilterSubject(MessageView subject, WireWriter* out) const;
  void FilterOwner(MessageView owner, WireWriter* out) const;
  void FilterItem(MessageView item, WireWriter* out) const;

  const TraceModel* const trace_;
  const Window& window_;
  // By process ID, in the order of time.
  std::multimap<int64_t, uint32_t> upids_;
  // Those of the chosen processes, and all above them.
  std::set<std::string_view> cgroups_;
  std::set<int64_t> app_ids_;
  // By sequence.
  std::map<int64_t, UsedStacks> stacks_;
  std::set<std::string, std::less<>> build_ids_;

  // Of the packet at hand.
  int64_t ts_ = 0;
  UsedStacks* sequence_ = nullptr;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_PERFETTO_BYSTANDER_FILTER_H_
