// How much more than their total some processes may have held.
//
// A write to a page that was inherited at a fork copies it, and changes no RSS. PSS tells, but only
// if the process lives until its next poll. So whenever one lets go of pages that it was sharing,
// any of them may have been copies. But each copy takes a page fault: there cannot be more than
// there have been faults, since that process's last poll, that no growth explains. The machine's
// count of them is one such bound. That of a recorded command is another, without the neighbours.

#ifndef TRACERD_ANALYSIS_MEMORY_ACCOUNT_UNSEEN_COPIES_H_
#define TRACERD_ANALYSIS_MEMORY_ACCOUNT_UNSEEN_COPIES_H_

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "analysis/memory/account/holdings.h"
#include "analysis/memory/account/ledger.h"

namespace tracerd {

struct CopyBound {
  int64_t most = 0;
  // The same, of the cases in which the faults have told something. In the others, the bound is
  // just all that was shared.
  int64_t by_faults = 0;
};

class UnseenCopies {
 public:
  struct Role {
    bool is_in_total = false;
    bool is_of_command = false;
  };

  // Every process of the machine comes here.
  void Change(int64_t ts, uint32_t upid, const Holding& holding, Role role);
  // What changes between these two is a poll's news of copies, which have then been seen.
  void BeginPss() { is_in_poll_ = true; }
  void EndPss(uint32_t upid);
  void Poll(const LedgerSample& machine);
  // The window has ended, and no poll came at that moment. Nothing is counted from here on.
  void Close();

  // The most at one time. Those that still live count if their PSS has never been read.
  CopyBound Measure() const;

 private:
  enum Count { kOfMachine, kOfCommand, kCounts };
  // By Count, what the faults so far have taken beyond all growth.
  using Unexplained = std::array<std::optional<int64_t>, kCounts>;

  struct Process {
    int64_t first_ts = 0;
    int64_t gain = 0;
    int64_t size = 0;
    int64_t borrowed = 0;
    bool is_before_exec = false;
    bool has_pss = false;
    // At its fork, or at its last poll of PSS.
    Unexplained unexplained;
  };

  // What was shared when some process let go, until the next count of faults says more.
  struct Doubt {
    int64_t let_go = 0;
    int64_t most_borrowed = 0;
    Unexplained unexplained = {INT64_MAX, INT64_MAX};
  };

  void RaiseDoubt(const Process& process, int64_t size, Doubt* doubt) const;
  void RaiseBound(const Doubt& doubt, const Unexplained& unexplained, CopyBound* bound) const;

  std::unordered_map<uint32_t, Process> processes_;
  int64_t borrowed_ = 0;
  // By Count, all that processes have ever gained.
  std::array<int64_t, kCounts> growth_{};
  Unexplained unexplained_;
  std::optional<int64_t> first_commands_faulted_size_;
  bool has_others_than_command_ = false;
  bool is_in_poll_ = false;
  Doubt doubt_;
  CopyBound bound_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_ACCOUNT_UNSEEN_COPIES_H_
