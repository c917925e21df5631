// Keeps each process's `program` and `display_name` up to date as the trace goes by.
//
// A program is what was executed. So the first command line after an `exec` settles it, a fork
// hands it on, and a later title or thread name changes only the display name. There are three
// exceptions:
//
//   - A process that is older than the trace may have its title already. If it is a fork of its
//     parent, it gets that one's program.
//   - Many traces have no `exec` events, only the renaming that goes with each. There a new name
//     counts as a new program, until the next command line shows that it was not.
//   - Kernel threads and Android's apps are all forks of one process, and go by their own names.
//
// The heap holds only the living, and a bounded number of descriptions.

#ifndef TRACERD_ANALYSIS_NAMES_PROCESS_NAMER_H_
#define TRACERD_ANALYSIS_NAMES_PROCESS_NAMER_H_

#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/model/region.h"
#include "analysis/model/trace_model.h"
#include "analysis/names/process_names.h"

namespace tracerd {

class ProcessNamer {
 public:
  // Command lines of one program beyond these are not told apart.
  static constexpr size_t kMostVariants = 1000;

  explicit ProcessNamer(TraceModel* trace) : trace_(*trace) {}

  void Fork(uint32_t parent_upid, uint32_t upid, std::string_view thread_name);
  void Execute(uint32_t upid, std::string_view path);
  // Of its main thread, by `exec` or by its own wish.
  void Rename(uint32_t upid, std::string_view thread_name);
  // It names a process of which nothing better is known.
  void NoteThreadName(uint32_t upid, std::string_view thread_name);
  // Of a process whose command line could not be read, as after its end.
  void NoteNameWithoutCommand(uint32_t upid, std::string_view thread_name);
  // From /proc, so with arguments and without a path. `is_fork` is false if the trace does not say.
  void NoteCommand(uint32_t upid, CommandLine command, bool is_fork);
  // A task has ended, and that process may have ended with it.
  void NoteEnd(int64_t ts, int64_t pid);
  // Forgets those that ended some seconds before.
  void SetTime(int64_t ts);
  // Tells the processes of each program apart.
  void Finish();

  size_t remembered_processes() const { return lives_.size(); }

 private:
  // In `variant_of_`, as is kNone.
  static constexpr uint32_t kNamedByThread = kNone - 1;

  struct Life {
    uint32_t upid = kNone;
    // Null while only its thread's name is known.
    StringId program = StringId::kNull;
    CommandLine command;
    // A command line has told its program.
    bool is_settled = false;
    bool is_fork = false;
    bool names_itself = false;
    // BusyBox's shell runs some applets in a mere fork, which keeps the shell's command line.
    bool is_forked_applet = false;
    // What has followed the last renaming that may have been an `exec`.
    enum class Renaming { kNone, kUnread, kRead } renaming = Renaming::kNone;
    // A reading has the time of the fork, and may be of a program whose `exec` is yet to come.
    // Until that event, children are of this one.
    std::shared_ptr<const Life> before_exec;
  };

  Life* Find(uint32_t upid);
  Life& LifeOf(uint32_t upid);
  bool HasExecuted(const Life& life, const CommandLine& command, bool is_fork) const;
  const Description& DescribeOnce(const CommandLine& command);
  StringId ChooseProgram(const Life& life, const Description& description);
  void Settle(Life* life);
  void SettleEarlyChildren(uint32_t upid);
  void Show(const Life& life, const Description& description);
  void ShowThreadName(uint32_t upid, std::string_view name);
  uint32_t& VariantOf(uint32_t upid);

  TraceModel& trace_;
  bool has_exec_events_ = false;
  // By pid, so that one whose end was lost goes when its ID is used again.
  std::unordered_map<int64_t, Life> lives_;
  // The time and the pid of each recent end.
  std::deque<std::pair<int64_t, int64_t>> ends_;
  // By parent: those just met, which the trace may have listed before it.
  std::multimap<uint32_t, uint32_t> early_children_;
  int64_t early_since_ = 0;
  std::map<CommandLine, Description> descriptions_;
  size_t described_bytes_ = 0;
  // By display name: a number for each distinct list of marks.
  std::unordered_map<StringId, std::map<std::vector<Mark>, uint32_t>> variants_;
  uint32_t variant_count_ = 0;
  // By upid.
  Rows<uint32_t> variant_of_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_NAMES_PROCESS_NAMER_H_
