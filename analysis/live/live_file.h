// One file of a recording as it arrives, with an account that follows it.

#ifndef TRACERD_ANALYSIS_LIVE_LIVE_FILE_H_
#define TRACERD_ANALYSIS_LIVE_LIVE_FILE_H_

#include <memory>
#include <optional>
#include <string>

#include "analysis/history/moment.h"
#include "analysis/memory/account_feed.h"
#include "analysis/model/region.h"
#include "analysis/reader/trace_loader.h"

namespace tracerd {

// Times are on the trace's clock.
class LiveFile : private AccountListener {
 public:
  // A packet is here within this time of what it tells.
  static constexpr int64_t kDelivery = kSecond;
  static constexpr int64_t kLiveLookAhead = kSecond;
  // How far its present is behind the clock.
  static constexpr int64_t kLag = kDelivery + AccountFeed::kLag + kLiveLookAhead;

  explicit LiveFile(int64_t start_ts) : start_ts_(start_ts), loader_(std::in_place) {}

  // With its tag and its length.
  void AddPacket(std::string_view framed);
  // Moves its present to kLag before `now`, or to its end.
  void Follow(int64_t now);
  void FollowToEnd();

  // Empty unless it has a poll of the machine from `least_ts` on. Stalls are totals in
  // microseconds.
  std::optional<history::Readings> Measure(int64_t least_ts) const;
  int64_t poll_ts() const { return ledger_.ts; }
  history::Machine DescribeMachine() const;
  // Of the kills since the last call. It lies ahead if one may yet turn out, perhaps in a later
  // file.
  std::optional<int64_t> TakeLastKillTime();

  // After this, only the calls below are left. The model points into this object.
  std::unique_ptr<TraceModel> TakeModel();
  bool has_model() const { return loader_.has_value(); }
  std::shared_ptr<TraceBytes> CopyBytes() const;

  int64_t start_ts() const { return start_ts_; }
  size_t size() const { return size_; }

 private:
  void OnLedger(const LedgerSample& sample) override { ledger_ = sample; }
  void OnShare(const MemoryShare& /*share*/) override {}
  void OnProcessEnd(const ProcessMemory& /*process*/) override {}
  void OnKill(const Kill& kill) override { last_kill_ts_ = kill.ts; }
  void OnFatalSignal(const FatalSignal& /*signal*/) override {}

  // Returns whether there is an account to feed.
  bool ImportBefore(int64_t ts);
  void NoteStalls();

  const int64_t start_ts_;
  // They come all the time and stay longest, so in the heap they would keep each of its pages from
  // going back to the kernel.
  Arena bytes_;
  Rows<std::string_view> packets_;
  size_t size_ = 0;
  std::optional<TraceLoader> loader_;
  const TraceModel* const trace_ = &loader_->trace();
  // These two begin with the trace's first row.
  std::optional<MemoryAccount> account_;
  std::optional<AccountFeed> feed_;
  LedgerSample ledger_;
  std::optional<int64_t> last_kill_ts_;
  uint32_t next_counter_ = 0;
  std::map<history::Figure, int64_t> stalled_us_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_LIVE_LIVE_FILE_H_
