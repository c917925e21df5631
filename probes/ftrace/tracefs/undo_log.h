// How to undo changes to tracefs, kept where it outlives the process that made them.
//
// Each user of an instance, or of the top level, has a file of steps. It holds a lock on the file,
// and removes it when it has undone them itself. So a file that is not locked is a dead process's,
// and the next tracerd carries out its steps.

#ifndef TRACERD_PROBES_FTRACE_TRACEFS_UNDO_LOG_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_UNDO_LOG_H_

#include <string>
#include <vector>

#include "probes/ftrace/tracefs/tracefs.h"
#include "protos/wire_writer.h"

namespace tracerd {

struct UndoStep {
  enum class Action { kReplace, kAppend, kRemoveDirectory, kClearAtraceTags };

  Action action = Action::kReplace;
  std::string path;
  std::string text;
  // What StateOf gave after the change. If it is set and no longer holds, someone
  // else has been at work since the crash, and the step is left out.
  std::string expected;
};

// A control file's setting, or what tells a directory from a later one of the same name.
std::string StateOf(const Tracefs& tracefs, const UndoStep& step);

// Carries out the steps, last first. An instance that someone holds open is switched off, and left
// in a log for a later start.
void Undo(Tracefs* tracefs, const std::vector<UndoStep>& steps);

class UndoLog {
 public:
  // `place` is the instance's directory, with its final slash, or empty for the top level.
  UndoLog(const Tracefs& tracefs, const std::string& place);
  UndoLog(const UndoLog&) = delete;
  UndoLog& operator=(const UndoLog&) = delete;
  ~UndoLog();

  void Add(const UndoStep& step);
  void SetExpectedOfLastStep(const std::string& expected);
  // Leaves the steps to the next tracerd.
  void Abandon() { path_.clear(); }
  // An error means that the steps will not outlive this process.
  const Status& status() const { return status_; }

 private:
  Status Create(const Tracefs& tracefs, const std::string& place);
  void Write(const WireWriter& fields);

  std::string path_;
  UniqueFd file_;
  Status status_;
};

// The caller must keep other tracerds from setting up meanwhile.
void UndoChangesOfTheDead(Tracefs* tracefs);

// Whether any tracerd of this user's, dead or alive, has changes in it that are yet to be undone.
bool HasLoggedChanges(const Tracefs& tracefs);

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_UNDO_LOG_H_
