// A tracefs in memory, with faults to order. Tests compare its files before and after.

#ifndef TRACERD_TEST_FAKE_TRACEFS_H_
#define TRACERD_TEST_FAKE_TRACEFS_H_

#include <map>
#include <set>
#include <string>

#include "probes/ftrace/tracefs/tracefs.h"

namespace tracerd {

class FakeTracefs : public Tracefs {
 public:
  // Each is "GROUP/NAME".
  explicit FakeTracefs(const std::vector<std::string>& events);

  const std::string& root() const override { return root_; }
  bool is_live() const override { return true; }
  bool is_android() const override { return android; }
  std::string proc_directory() const override { return proc; }
  Result<std::string> UndoDirectory() const override { return undo_directory; }
  bool Exists(const std::string& path) const override;
  Result<std::string> Read(const std::string& path) const override;
  Result<std::vector<std::string>> List(const std::string& path) const override;
  Result<UniqueFd> Open(const std::string& path) const override;
  Result<UniqueFd> Lock(const std::string& path) override;
  Status Replace(const std::string& path, std::string_view text) override;
  Status Append(const std::string& path, std::string_view text) override;
  Status MakeDirectory(const std::string& path) override;
  Status RemoveDirectory(const std::string& path) override;

  std::map<std::string, std::string> files;
  // From a shell pattern to the errno of every use of such a path.
  std::map<std::string, int> faults;
  bool android = false;
  std::string proc = "/nonexistent";
  std::string undo_directory = "/nonexistent";

 private:
  Status Check(const std::string& path, bool must_exist = true) const;

  const std::string root_ = "/fake";
  std::map<std::string, std::string> fresh_instance_;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_FAKE_TRACEFS_H_
