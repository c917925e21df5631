#include "test/fake_proc.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/files.h"
#include "test/or_throw.h"

namespace tracerd {

namespace fs = std::filesystem;

FakeProc::FakeProc() : root_(fs::temp_directory_path() / "fake-proc-XXXXXX") {
  if (mkdtemp(root_.data()) == nullptr) OrThrow(ErrnoError("cannot create {}", root_));
}

FakeProc::~FakeProc() { fs::remove_all(root_); }

std::string FakeProc::Prepare(const std::string& path) const {
  const fs::path file = root_ + path;
  fs::create_directories(file.parent_path());
  return file;
}

void FakeProc::Write(const std::string& path, std::string_view content) const {
  // A worker may be reading it, and must see the old file or the new.
  const std::string draft = root_ + "/draft";
  OrThrow(WriteFile(draft, content));
  fs::rename(draft, Prepare(path));
}

void FakeProc::Link(const std::string& path, const std::string& target) const {
  fs::create_symlink(target, Prepare(path));
}

void FakeProc::Block(const std::string& path) const {
  fs::remove(root_ + path);
  if (mkfifo(Prepare(path).c_str(), 0600) != 0) OrThrow(ErrnoError("cannot create {}", path));
}

void FakeProc::Unblock(const std::string& path) const {
  const UniqueFd writer = OrThrow(OpenFile(root_ + path, O_WRONLY));
  Write(path, "");
}

void FakeProc::Set(const Task& task) const {
  const int32_t pid = task.pid == 0 ? task.tid : task.pid;
  std::string status = fmt::format("Name:\t{}\nTgid:\t{}\nPPid:\t{}\nUid:\t1000\t0\t0\t0\n",
                                   task.name, pid, task.parent);
  if (task.anon_kb != 0)
    status += fmt::format("VmRSS:\t{} kB\nRssAnon:\t{} kB\nRssFile:\t8 kB\n", task.anon_kb + 8,
                          task.anon_kb);
  std::string command_line = task.command_line;
  std::ranges::replace(command_line, ' ', '\0');
  const std::string directory = fmt::format("/proc/{}/", task.tid);
  Write(directory + "comm", task.name + "\n");
  Write(directory + "cmdline", command_line);
  Write(directory + "status", status);
  Write(fmt::format("/proc/{}/task/{}/comm", pid, task.tid), task.name + "\n");
}

void FakeProc::End(int32_t pid) const { fs::remove_all(fmt::format("{}/proc/{}", root_, pid)); }

}  // namespace tracerd
