#include "analysis/report/memory/owner_text.h"

#include <fmt/format.h>

#include <utility>

#include "base/strings.h"

namespace tracerd {

std::string DescribeThing(const TraceModel& trace, const MemoryOwner& owner) {
  const std::string& name = owner.name;
  if (owner.kind == Thing::kTmpfsFile) return name + " on tmpfs";
  if (owner.kind == Thing::kDeletedFile) return fmt::format("the deleted file {} on tmpfs", name);
  if (owner.kind == Thing::kTmpfsDirectory) return fmt::format("files below {} on tmpfs", name);
  if (owner.kind == Thing::kMemfd) return fmt::format("the memfd `{}`", name);
  if (owner.kind == Thing::kSystemVSegment) return "the System V segment " + name;
  if (owner.kind == Thing::kCachedFiles)
    return name.empty() ? "cached files" : "files below " + name;
  if (owner.kind == Thing::kSocketQueues) return "the queues of " + name;
  if (owner.kind == Thing::kBpfMaps) return fmt::format("the BPF maps `{}`", name);
  if (owner.kind == Thing::kDyingCgroups) return "removed cgroups below " + name;
  return std::string(NameOf(trace, owner));
}

std::string DescribeTaker(const TraceModel& trace, const MemoryOwner& owner) {
  if (owner.processes > 1) {
    return fmt::format("{} of {}", FormatCount(owner.processes, "process", "processes"),
                       trace.ProgramOf(owner.upid));
  }
  return NameProcess(trace, owner.upid) + (owner.has_exited ? ", which has exited" : "");
}

std::string NameCgroup(const TraceModel& trace, uint32_t cgroup) {
  const std::string_view path = trace.strings[trace.cgroups[cgroup].path];
  const std::string_view container = trace.strings[trace.cgroups[cgroup].container];
  return std::string(path.ends_with(container) ? path : container);
}

std::string Capitalized(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string ListInWords(std::vector<std::string> parts) {
  if (parts.size() < 2) return Join(parts, "");
  const std::string last = std::move(parts.back());
  parts.pop_back();
  const std::string others = Join(parts, ", ");
  const bool has_commas = (others + last).find(',') != std::string::npos;
  return others + (has_commas ? ", and " : " and ") + last;
}

}  // namespace tracerd
