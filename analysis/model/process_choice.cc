#include "analysis/model/process_choice.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/strings.h"

namespace tracerd {
namespace {

using NameTest = std::function<bool(std::string_view)>;

// Tries every name by which a user may know it, but for its main thread's.
bool HasName(const ProcessRow& process, const StringPool& strings, const NameTest& is_wanted) {
  const std::string_view name = strings[process.name];
  const std::string_view program = strings[process.program];
  // In a title, the last slash may be one of its flags'.
  const std::string_view path = name.substr(0, name.find(" -"));
  if (is_wanted(program) || is_wanted(strings[process.display_name]) || is_wanted(name) ||
      is_wanted(path.substr(path.rfind('/') + 1)))
    return true;
  // Of "python3 gunicorn shop:app", each word, and all but the first.
  const size_t space = program.find(' ');
  return space != std::string_view::npos &&
         (is_wanted(program.substr(space + 1)) || std::ranges::any_of(Split(program), is_wanted));
}

std::vector<uint32_t> FindNamed(const TraceModel& trace, const NameTest& matches) {
  const NameTest is_wanted = [&](std::string_view name) { return !name.empty() && matches(name); };
  std::vector<uint32_t> found;
  for (uint32_t upid = 0; upid < trace.processes.size(); ++upid) {
    if (HasName(trace.processes[upid], trace.strings, is_wanted)) found.push_back(upid);
  }
  // What `top` shows.
  for (const ThreadRow& thread : trace.threads) {
    if (thread.upid != kNone && trace.processes[thread.upid].pid == thread.tid &&
        is_wanted(trace.strings[thread.name]))
      found.push_back(thread.upid);
  }
  return found;
}

std::vector<uint32_t> FindMatches(const TraceModel& trace, const std::string& wanted) {
  std::vector<uint32_t> found;
  if (const std::optional<int64_t> pid = ParseNumber<int64_t>(wanted)) {
    for (uint32_t upid = 0; upid < trace.processes.size(); ++upid) {
      if (trace.processes[upid].pid == *pid) found.push_back(upid);
    }
    return found;
  }
  // A name may have brackets of its own.
  found = FindNamed(trace, [&](std::string_view name) { return name == wanted; });
  if (!found.empty() || wanted.find_first_of("*?[") == std::string::npos) return found;
  return FindNamed(trace,
                   [&](std::string_view name) { return MatchesGlob(wanted, std::string(name)); });
}

// The best come first. They are only such names as a report may show.
std::vector<std::string> FindNearestNames(const TraceModel& trace, const std::string& wanted) {
  constexpr size_t kMostEdits = 2;
  constexpr size_t kMostHints = 3;
  std::set<std::string_view> distinct;
  for (const ProcessRow& process : trace.processes)
    distinct.insert({trace.strings[process.program], trace.strings[process.display_name]});
  distinct.erase("");
  std::vector<std::string> names(distinct.begin(), distinct.end());
  std::ranges::stable_sort(names, {}, &std::string::size);

  std::vector<std::string> hints;
  const auto add = [&](const std::optional<std::string>& name) {
    if (name && hints.size() < kMostHints && std::ranges::count(hints, *name) == 0)
      hints.push_back(*name);
  };
  // A whole title or command line, as `ps` shows it and as earlier versions did.
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    if (wanted.starts_with(*name + " ") || wanted.starts_with(*name + ":")) add(*name);
  }
  add(NearestName(wanted, names, kMostEdits));
  const std::string first_word = wanted.substr(0, wanted.find_first_of(" :*?["));
  if (first_word.empty()) return hints;
  if (hints.empty()) add(NearestName(first_word, names, kMostEdits));
  if (!hints.empty()) return hints;
  for (const std::string& name : names) {
    if (name.find(first_word) != std::string::npos) add(name);
  }
  return hints;
}

Status NoSuchProcess(const TraceModel& trace, const std::string& wanted) {
  if (ParseNumber<int64_t>(wanted)) return Error("has no process {}", wanted);
  const std::vector<std::string> hints = FindNearestNames(trace, wanted);
  if (hints.empty())
    return Error("has no process named {}. The SQL table `process` lists them", wanted);
  return Error("has no process named {}: did you mean {}?", wanted, Join(hints, ", or "));
}

}  // namespace

Result<std::vector<bool>> FindProcesses(const TraceModel& trace, const std::vector<bool>& followed,
                                        const std::vector<std::string>& values) {
  const auto is_stranger = [&](uint32_t upid) { return followed.empty() || !followed[upid]; };
  std::vector<bool> found(trace.processes.size());
  for (const std::string& wanted : values) {
    std::vector<uint32_t> matches = FindMatches(trace, wanted);
    if (matches.empty()) return NoSuchProcess(trace, wanted);
    if (!std::ranges::all_of(matches, is_stranger)) std::erase_if(matches, is_stranger);
    for (const uint32_t upid : matches) found[upid] = true;
  }
  return found;
}

}  // namespace tracerd
