#ifndef TRACERD_TEST_FAKE_PROC_H_
#define TRACERD_TEST_FAKE_PROC_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "probes/procfs/procfs.h"

namespace tracerd {

// A /proc and a /sys of plain files, in a temporary directory.
class FakeProc {
 public:
  struct Task {
    int32_t tid = 0;
    // Zero for a process's main thread.
    int32_t pid = 0;
    int32_t parent = 1;
    std::string name;
    // With spaces for the NULs.
    std::string command_line;
    // Zero leaves the sizes out, as for a kernel thread.
    int64_t anon_kb = 0;
  };

  FakeProc();
  FakeProc(const FakeProc&) = delete;
  FakeProc& operator=(const FakeProc&) = delete;
  ~FakeProc();

  Procfs procfs() const { return Procfs(root_); }

  // Adds it, or replaces it.
  void Set(const Task& task) const;
  void End(int32_t pid) const;
  // `path` starts with /proc or /sys. These make its directories.
  void Write(const std::string& path, std::string_view content) const;
  void Link(const std::string& path, const std::string& target) const;
  // Reading it blocks, like the `cmdline` of a task whose address space is locked.
  void Block(const std::string& path) const;
  // Waits for a reader, and gives it an empty file.
  void Unblock(const std::string& path) const;

 private:
  std::string Prepare(const std::string& path) const;

  std::string root_;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_FAKE_PROC_H_
