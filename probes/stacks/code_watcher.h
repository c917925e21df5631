// Keeps CodeMaps up to date: from /proc at first, and then from perf's records of forks, execs and
// mappings.

#ifndef TRACERD_PROBES_STACKS_CODE_WATCHER_H_
#define TRACERD_PROBES_STACKS_CODE_WATCHER_H_

#include <memory>
#include <string>
#include <vector>

#include "base/worker.h"
#include "probes/data_source.h"
#include "probes/stacks/code_maps.h"
#include "probes/stacks/perf_rings.h"

namespace tracerd {

class CodeWatcher {
 public:
  explicit CodeWatcher(EventLoop* loop);

  // Whether Open would succeed. It waits for the kernel.
  static Status Try();
  // Nothing else may be called unless this succeeds.
  void Open(const DataSource::Done& done);
  // Takes in all that has happened so far.
  void CatchUp();
  // After a loss it reads /proc again, and the maps are behind until then.
  bool is_scanning() const { return is_scanning_; }
  void WhenScanned(const Callback& then) { worker_.WhenDone(then); }
  CodeMaps& maps() { return maps_; }

 private:
  struct Record {
    uint64_t time = 0;
    perf_event_header header{};
    std::string bytes;
  };

  void Scan(const Callback& then);
  void Apply(const Record& record);
  void Sweep();

  EventLoop* const loop_;
  CodeMaps maps_;
  std::shared_ptr<PerfRings> rings_;
  std::vector<Watch> filling_;
  // One CPU's ring is read before another's, so the latest records wait for the next reading.
  std::vector<Record> waiting_;
  bool is_scanning_ = false;
  bool has_lost_records_ = false;
  // Those that the last sweep found to have ended, and when it began.
  std::vector<int32_t> ended_;
  uint64_t swept_at_ = 0;
  Worker worker_;
  Watch sweep_timer_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_CODE_WATCHER_H_
