#ifndef TRACERD_PROBES_FTRACE_TRACEFS_KERNEL_CHANGES_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_KERNEL_CHANGES_H_

#include <string>
#include <string_view>
#include <vector>

#include "probes/ftrace/tracefs/undo_log.h"

namespace tracerd {

// Changes to tracefs that are undone, last first, when this is destroyed. If the process dies
// first, the next tracerd undoes them.
class KernelChanges {
 public:
  // `place` is the instance's directory, with its final slash, or empty for the top level.
  KernelChanges(Tracefs* tracefs, const std::string& place)
      : tracefs_(tracefs), log_(*tracefs, place) {}
  KernelChanges(const KernelChanges&) = delete;
  KernelChanges& operator=(const KernelChanges&) = delete;
  ~KernelChanges();

  // Leaves alone a file that has the value already.
  Status Set(const std::string& path, const std::string& value);
  // For lists that others use too.
  Status AddLine(const std::string& path, const std::string& line, const std::string& removal);
  Status MakeDirectory(const std::string& path);
  // Leaves all the changes for the next tracerd to undo.
  void Abandon() {
    steps_.clear();
    log_.Abandon();
  }

  // An error means that a crash would leave the changes as they are.
  const Status& log_status() const { return log_.status(); }

 private:
  void Remember(UndoStep step);

  Tracefs* const tracefs_;
  std::vector<UndoStep> steps_;
  UndoLog log_;
};

// What to write to a control file to make it read as `content`.
std::string SettingIn(std::string_view content, std::string_view path = "");

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_KERNEL_CHANGES_H_
