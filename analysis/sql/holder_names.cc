#include "analysis/sql/holder_names.h"

#include "analysis/memory/thresholds.h"
#include "analysis/sql/container_file_names.h"
#include "analysis/sql/memory_names.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// "30 UDP sockets", from a name in the plural.
std::string Counted(int64_t count, std::string_view plural) {
  return FormatCount(count, plural.substr(0, plural.size() - 1), plural);
}

std::string DescribeProgram(const Holder& holder) {
  constexpr size_t kMostParts = 3;
  if (holder.main_part().size >= holder.size / 10 * 9) return DescribePart(holder.main_part());
  std::vector<std::string> parts;
  for (const MemoryOwner& part : holder.parts) {
    if (parts.size() == kMostParts || (!parts.empty() && part.size < holder.size / 10)) break;
    parts.push_back(fmt::format("{} in {}", FormatBytes(part.size), DescribePart(part)));
  }
  return Join(parts, ", ");
}

std::string DescribeCached(const TraceModel& trace, const MemoryOwner& part) {
  std::string text = part.kind == Thing::kCachedDevice ? "cached blocks" : "cached";
  const bool is_locked = part.cache && part.cache->locked > 0.5;
  if ((part.kind == Thing::kDeletedCachedFile || is_locked) && !part.holders.empty())
    text += (is_locked ? ", held by " : ", held open by ") + NameHolders(trace, part);
  if (!part.cache) return text;
  const std::pair<double, std::string_view> states[] = {{part.cache->locked, "locked"},
                                                        {part.cache->dirty, "dirty"},
                                                        {part.cache->writeback, "being written"}};
  bool is_all_droppable = true;
  for (const auto& [fraction, state] : states) {
    if (fraction > 0.98) return fmt::format("{}, all of it {}", text, state);
    if (part.Part(fraction) < kMebibyte) continue;
    text += fmt::format(", {} {}", FormatBytes(part.Part(fraction)), state);
    is_all_droppable = false;
  }
  if (part.cache->Undroppable() > 0.98) return text;
  return text + (is_all_droppable ? ". The kernel can drop it" : ". The kernel can drop the rest");
}

std::string DescribeShared(const TraceModel& trace, const MemoryOwner& part) {
  const bool is_file = part.kind <= Thing::kTmpfsDirectory;
  std::string place = is_file ? "on tmpfs" : "shared memory";
  if (!part.holders.empty())
    return fmt::format("{}, {} {}", place, is_file ? "held open by" : "held by",
                       NameHolders(trace, part));
  return place;
}

std::string DescribeRest(const TraceModel& trace, const MemoryOwner& part) {
  using enum Category;
  if (part.category == kZfsArc)
    return "cached files. ZFS gives most of it back when memory is short";
  if (part.category == kBalloon) return "taken back by this machine's host";
  if (part.category == kHugetlb) return "set aside, and mapped by no process";
  if (part.category == kSwapCache) return "copies of pages that are in swap";
  const bool is_slab = part.category == kSlabReclaimable || part.category == kSlabUnreclaimable;
  if (is_slab && trace.memory.is_unprivileged)
    return "the kernel's objects, which only root may list";
  if (is_slab)
    return part.cgroup != kNone ? "objects that the kernel has made for this cgroup"
                                : "caches that are small, or have no name";
  if (part.category != kUnaccounted) return "no known holder";
  return part.cgroup != kNone ? "data in pipes or sockets, or the like"
                              : "drivers' pages, or others that no counter has";
}

std::string NameRest(const MemoryOwner& part) {
  using enum Category;
  constexpr Category kHaveNoListedThings[] = {kZfsArc, kBalloon, kSwapCache, kZram,
                                              kZswap,  kDmabuf,  kGpu};
  const std::string_view words = CategoryInWords(part.category);
  if (part.category == kUnaccounted) return "unlisted kernel memory";
  if (part.category == kHugetlb) return "unused huge pages";
  return (std::ranges::count(kHaveNoListedThings, part.category) != 0 ? "" : "other ") +
         std::string(words);
}

}  // namespace

std::string DescribePart(const MemoryOwner& part) {
  const int64_t count = std::max<int64_t>(part.count, 1);
  switch (part.kind) {
    case Thing::kHeap:
      return "heap";
    case Thing::kSwappedPages:
      return "swapped pages, compressed";
    case Thing::kFreedPages:
      return "freed pages that the kernel can drop";
    case Thing::kMemfd:
      if (const size_t end = part.name.rfind(" and the like"); end != std::string::npos)
        return fmt::format("memfds such as `{}`", part.name.substr(0, end));
      return fmt::format("{} `{}`", count == 1 ? "the memfd" : Counted(count, "memfds"), part.name);
    case Thing::kSystemVSegment:
      return "the System V segment " + part.name;
    case Thing::kSharedMapping:
      return count == 1 ? "one shared segment" : Counted(count, "shared segments");
    case Thing::kSocketQueues:
      return "the queues of " + Counted(count, part.name);
    case Thing::kPipeBuffers:
      return "unread data in " + Counted(count, "pipes");
    case Thing::kBpfMaps:
      return fmt::format("{} `{}`", count == 1 ? "the BPF map" : Counted(count, "BPF maps"),
                         part.name);
    case Thing::kWatches:
      return FormatCount(count, "watch", "watches") + " on files";
    case Thing::kRings:
    case Thing::kZombies:
    case Thing::kThreads:
    case Thing::kOpenFiles:
      return Counted(count, part.name);
    case Thing::kDyingCgroups:
      return Counted(count, "removed cgroups");
    default:
      return part.name.empty() ? std::string(CategoryInWords(part.category)) : part.name;
  }
}

std::string NameOf(const TraceModel& trace, const Holder& holder) {
  if (holder.processes > 1)
    return fmt::format("{}, {}", trace.ProgramOf(holder.upid),
                       FormatCount(holder.processes, "process", "processes"));
  if (holder.is_program()) return NameWithIds(trace, {&holder.upid, 1});
  const MemoryOwner& part = holder.main_part();
  const std::string path = NameAsItsContainerDoes(trace, part);
  switch (part.kind) {
    case Thing::kTmpfsFile:
    case Thing::kCachedFile:
      return path.empty() ? DescribePart(part) : path;
    case Thing::kDeletedFile:
    case Thing::kDeletedCachedFile:
      return path + " (deleted)";
    case Thing::kTmpfsDirectory:
      return path.empty() ? "other files on tmpfs" : "files below " + path;
    case Thing::kCachedFiles:
      return path.empty() ? "other cached files" : "files below " + path;
    case Thing::kCachedDevice:
      return "the disk " + part.name;
    case Thing::kSlabCache:
      return part.name == kNegativeDentries ? part.name : "the slab cache " + part.name;
    case Thing::kUnnamed:
      return NameRest(part);
    default:
      return DescribePart(part);
  }
}

std::string DescribeHolder(const TraceModel& trace, const Holder& holder) {
  if (holder.is_program()) return DescribeProgram(holder);
  const MemoryOwner& part = holder.main_part();
  if (part.category == Category::kPageCache) return DescribeCached(trace, part);
  if (part.is_unexplained()) return DescribeRest(trace, part);
  if (part.category == Category::kShmem) return DescribeShared(trace, part);
  if (part.kind == Thing::kDyingCgroups)
    return "kernel memory, kept by what is still charged to them";
  if (part.kind == Thing::kBpfMaps) return "pinned, or in use by a BPF program";
  if (part.name == kNegativeDentries) return "names of files that were sought and not found";
  std::string words(CategoryInWords(part.category));
  if (IsListed(part.kind) || part.upid == kNone) return words;
  return fmt::format("{}, allocated by {}", words, NameWithIds(trace, {&part.upid, 1}));
}

}  // namespace tracerd
