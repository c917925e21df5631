#include "analysis/report/memory/owner_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/memory/thresholds.h"
#include "analysis/sql/container_file_names.h"
#include "analysis/sql/holder_names.h"
#include "base/cgroup_path.h"
#include "base/strings.h"

namespace tracerd {

std::string DescribeThing(const TraceModel& trace, const MemoryOwner& owner) {
  const std::string name = NameAsItsContainerDoes(trace, owner);
  if (owner.kind == Thing::kTmpfsFile) return name + " on tmpfs";
  if (owner.kind == Thing::kDeletedFile) return fmt::format("the deleted file {} on tmpfs", name);
  if (owner.kind == Thing::kTmpfsDirectory) return fmt::format("files below {} on tmpfs", name);
  if (owner.kind == Thing::kMemfd) return fmt::format("the memfd `{}`", name);
  if (owner.kind == Thing::kSystemVSegment) return "the System V segment " + name;
  if (owner.kind == Thing::kCachedFiles)
    return name.empty() ? "cached files" : "files below " + name;
  if (owner.kind == Thing::kDyingCgroups)
    return fmt::format("{} below {}", DescribePart(owner), name);
  if (owner.count > 1 && IsKernelObject(owner.kind) && owner.kind != Thing::kPipeBuffers)
    return DescribePart(owner);
  if (owner.kind == Thing::kSocketQueues) return "the queues of " + name;
  if (owner.kind == Thing::kBpfMaps) return fmt::format("the BPF maps `{}`", name);
  return NameOf(trace, owner);
}

std::string_view AdviseOn(const MemoryOwner& part) {
  constexpr std::pair<Thing, std::string_view> kAdvice[] = {
      {Thing::kHeap,
       "To see whether it grows, and from which code, record with `tracerd memory --stacks`."},
      {Thing::kTmpfsFile, "It is memory until it is deleted."},
      {Thing::kTmpfsDirectory, "They are memory until they are deleted."},
      {Thing::kDeletedFile, "It is freed when the last holder closes it."},
      {Thing::kSocketQueues, "Data waits there that has not been read, or not yet sent."},
      {Thing::kPipeBuffers, "It is freed when it is read."},
      {Thing::kWatches, "Each keeps its file's inode in memory."},
      {Thing::kOpenFiles, "See whether it ever closes them."},
      {Thing::kThreads, "See whether they ever end."},
      {Thing::kZombies, "It has not waited for these children."},
      {Thing::kDyingCgroups, "They go when their files are deleted or dropped from the cache."}};
  for (const auto& [kind, advice] : kAdvice) {
    if (kind == part.kind) return advice;
  }
  if (part.cache && part.cache->dirty + part.cache->writeback > part.cache->locked)
    return "What is dirty can be dropped once it is written.";
  if (part.name == kNegativeDentries) return "The kernel drops them when memory is short.";
  if (part.category == Category::kHugetlb && part.is_unexplained())
    return "Nothing else can use them: see vm.nr_hugepages.";
  if (part.kind == Thing::kSlabCache)
    return "If it grows, `tracerd memory --kernel-heap` names the code.";
  if (part.category == Category::kUnaccounted && part.is_unexplained())
    return "If it grows, `tracerd memory` names who takes it.";
  return "";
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
  return std::string(PreferCgroupName(path, container));
}

std::string ExplainWorkingSet(const CgroupPoll& poll) {
  using enum CgroupFigure;
  const int64_t whole = poll.WorkingSet().value_or(0);
  // Heap that was given back with MADV_FREE is on the list of inactive files, but is no file.
  const int64_t listed_beyond_files =
      poll[kActiveFile] + poll[kInactiveFile] - (poll[kFile] - poll[kShmem]);
  const int64_t given_back =
      std::max<int64_t>(0, std::min({listed_beyond_files, poll[kAnon], poll[kInactiveFile]}));
  const int64_t heap = poll[kAnon] - given_back;
  const int64_t rest = whole - heap - poll[kShmem] - poll[kActiveFile];
  std::vector<std::pair<int64_t, std::string_view>> parts = {
      {heap, "heap"},
      {poll[kShmem], "tmpfs files and shared memory"},
      {poll[kActiveFile], "cached files in recent use"},
      {rest, "kernel memory or locked files"}};
  std::ranges::sort(parts, std::greater());
  std::vector<std::string> words;
  for (const auto& [size, what] : parts) {
    if (size > 0 && size >= whole / 20)
      words.push_back(fmt::format("{} of {}", FormatBytes(size), what));
  }
  std::string text = fmt::format("{}, the figure that `kubectl top` shows: {}", FormatBytes(whole),
                                 ListInWords(words));
  std::vector<std::string> left_out;
  for (const auto& [size, what] :
       {std::pair(poll[kInactiveFile] - given_back, "other cached files"),
        {given_back, "heap that the program has given back"}}) {
    if (size >= std::max(whole / 20, kMebibyte))
      left_out.push_back(fmt::format("{} of {}", FormatBytes(size), what));
  }
  return left_out.empty() ? text : text + ". It leaves out " + ListInWords(left_out);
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
