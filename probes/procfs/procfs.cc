#include "probes/procfs/procfs.h"

#include <unistd.h>

#include <map>

#include "base/clock.h"
#include "base/files.h"

namespace tracerd {
namespace {

std::vector<int32_t> ListNumbers(const std::string& directory) {
  std::vector<int32_t> numbers;
  for (const std::string& name : ListDirectory(directory).value_or({})) {
    if (const auto number = ParseNumber<int32_t>(name)) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

std::string Procfs::Read(std::string_view path) const {
  return ReadFile(PathOf(path)).value_or("");
}

bool Procfs::HasTask(int32_t tid) const {
  return access(PathOf(fmt::format("/proc/{}", tid)).c_str(), F_OK) == 0;
}

std::vector<int32_t> Procfs::ListProcesses() const { return ListNumbers(PathOf("/proc")); }

std::vector<int32_t> Procfs::ListThreads(int32_t pid) const {
  return ListNumbers(PathOf(fmt::format("/proc/{}/task", pid)));
}

std::vector<int32_t> Procfs::ListThreadsOfTree(int32_t pid, bool with_descendants) const {
  std::multimap<int64_t, int32_t> children;
  if (with_descendants) {
    for (const int32_t child : ListProcesses())
      children.emplace(LeadingNumber(ValueOf(ReadTaskFile(child, "status"), "PPid")), child);
  }
  std::vector<int32_t> threads;
  for (std::vector<int32_t> pending{pid}; !pending.empty();) {
    const int32_t process = pending.back();
    pending.pop_back();
    for (const int32_t tid : ListThreads(process)) threads.push_back(tid);
    while (const auto child = children.extract(process)) pending.push_back(child.mapped());
  }
  return threads;
}

std::string Procfs::ReadTaskFile(int32_t tid, std::string_view name) const {
  return Read(fmt::format("/proc/{}/{}", tid, name));
}

std::string_view ValueOf(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    const std::string_view rest = text.substr(at + key.size());
    if ((at == 0 || text[at - 1] == '\n') && rest.starts_with(':'))
      return Trim(rest.substr(1, rest.find('\n') - 1));
  }
  return {};
}

int64_t LeadingNumber(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

uint64_t TicksToNanos(uint64_t ticks) { return ticks * (kNanosPerSecond / sysconf(_SC_CLK_TCK)); }

uint64_t StatTime(std::string_view stat, size_t column) {
  // The second column is a name in parentheses, which can hold anything.
  const std::vector<std::string_view> rest = Split(stat.substr(stat.rfind(')') + 1));
  return column - 3 < rest.size() ? TicksToNanos(LeadingNumber(rest[column - 3])) : 0;
}

bool Procfs::HasKernelIds() const {
  constexpr std::string_view kInitialNamespace = "pid:[4026531836]";
  char target[32];
  const ssize_t size = readlink(PathOf("/proc/self/ns/pid").c_str(), target, sizeof(target));
  return size < 0 || std::string_view(target, size) == kInitialNamespace;
}

}  // namespace tracerd
