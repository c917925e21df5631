#ifndef TRACERD_PROBES_FTRACE_TRACEFS_KERNEL_CHANGES_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_KERNEL_CHANGES_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

// Changes to tracefs that are undone, last first, when this is destroyed.
class KernelChanges {
 public:
  explicit KernelChanges(Tracefs* tracefs) : tracefs_(tracefs) {}
  KernelChanges(const KernelChanges&) = delete;
  KernelChanges& operator=(const KernelChanges&) = delete;
  ~KernelChanges();

  // Leaves alone a file that has the value already.
  Status Set(const std::string& path, const std::string& value);
  // For lists that others use too.
  Status AddLine(const std::string& path, const std::string& line, const std::string& removal);
  Status MakeDirectory(const std::string& path);

 private:
  Tracefs* const tracefs_;
  std::vector<std::function<Status()>> undo_;
};

// What to write to a control file to make it read as `content`.
std::string SettingIn(std::string_view content, std::string_view path = "");

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_KERNEL_CHANGES_H_
