#include "probes/procfs/procfs.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/clock.h"
#include "base/files.h"

namespace tracerd {
namespace {

// "pid:[4026531836]" gives the number. Zero if the link cannot be read.
uint64_t NamespaceAt(const std::string& link) {
  std::error_code ignored;
  const std::string target = std::filesystem::read_symlink(link, ignored);
  return LeadingNumber(std::string_view(target).substr(target.find('[') + 1));
}

}  // namespace

Procfs Procfs::Translated(std::shared_ptr<TaskIds> ids) const {
  Procfs translated = *this;
  translated.ids_ = std::move(ids);
  return translated;
}

Procfs Procfs::WithTracedTasksIn(std::string list_path) const {
  Procfs narrowed = *this;
  narrowed.traced_list_path_ = std::move(list_path);
  return narrowed;
}

int32_t Procfs::Translate(int64_t proc_id) const {
  const auto id = static_cast<int32_t>(proc_id);
  return ids_ && id != 0 ? ids_->ToKernel(id) : id;
}

void Procfs::LearnNewTasks() const {
  if (sees_all_tasks()) return;
  for (const int32_t pid : ListProcesses()) ListThreads(pid);
}

std::string Procfs::Read(std::string_view path) const {
  return ReadFile(PathOf(path)).value_or("");
}

std::string Procfs::DirectoryOf(int32_t tid) const {
  return fmt::format("/proc/{}", ids_ ? ids_->ToProc(tid) : tid);
}

std::string Procfs::PathOfTaskFile(int32_t tid, std::string_view name) const {
  return PathOf(fmt::format("{}/{}", DirectoryOf(tid), name));
}

std::optional<uint64_t> Procfs::CpuTimeOf(int32_t pid) const {
  static const bool kSharesIds = Procfs().OwnPidNamespace() == kInitialPidNamespace;
  clockid_t clock = 0;
  timespec time{};
  if (!root_.empty() || ids_ || !kSharesIds || clock_getcpuclockid(pid, &clock) != 0 ||
      clock_gettime(clock, &time) != 0)
    return std::nullopt;
  return time.tv_sec * kNanosPerSecond + time.tv_nsec;
}

std::string Procfs::ReadMaps(int32_t pid) const {
  if (std::string maps = ReadTaskFile(pid, "maps"); !maps.empty()) return maps;
  const std::vector<int32_t> threads = ListThreads(pid);
  const auto other = std::ranges::find_if(threads, [&](int32_t tid) { return tid != pid; });
  return other == threads.end() ? "" : ReadTaskFile(*other, "maps");
}

bool Procfs::HasTask(int32_t tid) const {
  // To look it up takes memory, and a lack of that must not end a task in the trace.
  return access(PathOf(DirectoryOf(tid)).c_str(), F_OK) == 0 || errno == ENOMEM;
}

std::vector<int32_t> Procfs::ListTasks(const std::string& directory) const {
  std::vector<int32_t> tasks;
  for (const std::string& name : ListDirectory(directory).value_or({})) {
    if (const int32_t tid = Translate(ParseNumber<int32_t>(name).value_or(0)); tid != 0)
      tasks.push_back(tid);
  }
  return tasks;
}

std::vector<int32_t> Procfs::ListProcesses() const { return ListTasks(PathOf("/proc")); }

std::set<int64_t> Procfs::ReadTracedList() const {
  const std::string list = ReadFile(traced_list_path_).value_or("");
  std::set<int64_t> traced;
  for (const std::string_view tid : Split(list)) traced.insert(LeadingNumber(tid));
  return traced;
}

std::vector<int32_t> Procfs::ListTracedProcesses() const {
  std::vector<int32_t> processes = ListProcesses();
  if (traced_list_path_.empty()) return processes;
  const std::set<int64_t> traced = ReadTracedList();
  std::erase_if(processes, [&](int32_t pid) { return !traced.contains(pid); });
  return processes;
}

std::vector<int32_t> Procfs::ListThreads(int32_t pid) const {
  return ListTasks(PathOfTaskFile(pid, "task"));
}

std::vector<int32_t> Procfs::ListThreadsOfTree(int32_t pid, bool with_descendants) const {
  std::multimap<int64_t, int32_t> children;
  if (with_descendants) {
    for (const int32_t child : ListProcesses())
      children.emplace(Translate(LeadingNumber(ValueOf(ReadTaskFile(child, "status"), "PPid"))),
                       child);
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
  return ReadFile(PathOfTaskFile(tid, name)).value_or("");
}

std::string_view ValueOf(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    const std::string_view rest = text.substr(at + key.size());
    if ((at == 0 || text[at - 1] == '\n') && rest.starts_with(':'))
      return Trim(rest.substr(1, rest.find('\n') - 1));
  }
  return {};
}

std::optional<int64_t> NumberAfter(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    if (at != 0 && text[at - 1] != '\n') continue;
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    if (line.substr(0, line.find(' ')) == key) return LeadingNumber(Split(line).back());
  }
  return std::nullopt;
}

int64_t LeadingNumber(std::string_view text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

int64_t SizeIn(std::string_view meminfo, std::string_view line) {
  return LeadingNumber(ValueOf(meminfo, line)) << 10;
}

uint64_t TicksToNanos(uint64_t ticks) { return ticks * (kNanosPerSecond / sysconf(_SC_CLK_TCK)); }

uint64_t StatTime(std::string_view stat, size_t column) {
  // The second column is a name in parentheses, which can hold anything.
  const std::vector<std::string_view> rest = Split(stat.substr(stat.rfind(')') + 1));
  return column - 3 < rest.size() ? TicksToNanos(LeadingNumber(rest[column - 3])) : 0;
}

bool Procfs::HasKernelIds() const {
  // This process can be in another namespace than the one that mounted /proc.
  uint64_t owner = NamespaceAt(PathOf("/proc/1/ns/pid"));
  if (owner == 0) owner = OwnPidNamespace();
  return owner == 0 || owner == kInitialPidNamespace;
}

uint64_t Procfs::OwnPidNamespace() const { return NamespaceAt(PathOf("/proc/self/ns/pid")); }

bool Procfs::HasKernelCgroupPaths() const {
  constexpr uint64_t kInitialCgroupNamespace = 4026531835;
  const uint64_t own = NamespaceAt(PathOf("/proc/self/ns/cgroup"));
  return own == 0 || own == kInitialCgroupNamespace;
}

}  // namespace tracerd
