#include "analysis/report/memory/growth_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/memory/thresholds.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"
#include "analysis/sql/container_file_names.h"
#include "analysis/sql/holder_names.h"

namespace tracerd {
namespace {

using enum Category;
using Owners = std::vector<MemoryOwner>;

std::string NameFunction(const TraceModel& /*trace*/, const MemoryOwner& function) {
  return function.name;
}

class GrowthText {
 public:
  GrowthText(const MemoryResults& memory, const CategoryChange& change)
      : memory_(memory), trace_(memory.trace), change_(change), causes_(change.causes) {}

  std::string Describe() const {
    if (change_.category == kBalloon)
      return DescribeRise() + " This machine's host has taken it back.";
    if (change_.category == kZfsArc)
      return DescribeRise() + " It is a cache of files, which ZFS shrinks when memory is short.";
    if (change_.category == kPageCache) return DescribeRise() + DescribeCachedFiles();
    std::string text =
        DescribeRise() +
        (causes_.is_holder_the_cause ? DescribeKeepers() : DescribeTakers() + DescribeHolders()) +
        DescribeDoubts();
    if (change_.released >= change_.rise / kPartsForACause)
      text += fmt::format(" Meanwhile, {} of older memory of this kind was released.",
                          ShowSize(change_.released));
    if (change_.has_fallen_back) text += " Most of it was given back.";
    return text + DescribeOutlook();
  }

 private:
  // It is nearly all of the rise.
  bool IsWhole(const Owners& parts) const {
    return parts.size() == 1 && parts.front().growth >= change_.rise / 4 * 3;
  }

  template <typename Name>
  std::string List(const Owners& parts, const Name& name) const {
    const bool has_sizes =
        !IsWhole(parts) && (causes_.are_takers_certain || &parts != &causes_.takers);
    std::vector<std::string> texts;
    for (const MemoryOwner& part : parts)
      texts.push_back(name(trace_, part) + (has_sizes ? " (" + ShowSize(part.growth) + ")" : ""));
    return ListInWords(texts);
  }

  // Pipes are better known than their category.
  bool IsThingTheSubject() const {
    return change_.category == kUnaccounted && IsWhole(causes_.things);
  }

  std::string Subject() const {
    return IsThingTheSubject() ? List(causes_.things, DescribeThing)
                               : std::string(CategoryInWords(change_.category));
  }

  std::string DescribeRise() const {
    // These categories are one thing each, so its name would add nothing.
    constexpr Category kOneThing[] = {kPageTables,   kHugetlb, kSockets,
                                      kKernelStacks, kZram,    kZswap};
    std::string text = fmt::format("{} grew by {}", Capitalized(Subject()), ShowSize(change_.rise));
    if (change_.has_fallen_back) text += " until " + DescribeMoment(memory_, change_.owners_ts);
    const bool has_count = !causes_.things.empty() && causes_.things.front().count > 1;
    if (causes_.things.empty() || IsThingTheSubject() ||
        (std::ranges::count(kOneThing, change_.category) != 0 && !has_count))
      return text + ".";
    const bool is_slab =
        change_.category == kSlabReclaimable || change_.category == kSlabUnreclaimable;
    return text + (is_slab || has_count ? ", in " : ": ") + List(causes_.things, DescribeThing) +
           ".";
  }

  std::string_view BeginTakers() const {
    constexpr Category kPlural[] = {kPageTables, kHugetlb, kSockets, kKernelStacks};
    if (!causes_.takers.empty() && causes_.takers.front().kind == Thing::kSwappedPages)
      return " It holds the swapped pages of ";
    if (change_.category == kShmem) return " It was written by ";
    const bool is_plural =
        IsThingTheSubject() || std::ranges::count(kPlural, change_.category) != 0;
    return is_plural ? " They were allocated by " : " It was allocated by ";
  }

  std::string DescribeTakers() const {
    const Owners& takers = causes_.takers;
    if (!causes_.are_takers_certain) {
      return fmt::format(
          " Its owner is not certain: new pages were taken by {}, in part to replace older ones.",
          List(takers, DescribeTaker));
    }
    if (causes_.functions.empty() && takers.empty()) return "";
    std::string text(BeginTakers());
    if (!causes_.functions.empty())
      text += List(causes_.functions, NameFunction) + (takers.empty() ? "" : ", on behalf of ");
    text += List(takers, DescribeTaker);
    if (IsWhole(causes_.cgroups)) {
      const CgroupRow& cgroup = trace_.cgroups[causes_.cgroups.front().cgroup];
      text += takers.size() > 1 ? ", all in " : ", in ";
      text += trace_.strings[cgroup.container != StringId::kNull ? cgroup.container : cgroup.path];
    }
    return text + ".";
  }

  // The subject and its verb.
  std::string BeginHeld(const MemoryOwner& held) const {
    const std::string is = change_.has_fallen_back ? " was" : " is still";
    if (IsWhole(causes_.held)) return "The memory" + is;
    const std::string thing = DescribeThing(trace_, held);
    // A path keeps its case.
    const bool begins_with_path =
        !held.name.empty() && thing.starts_with(NameAsItsContainerDoes(trace_, held));
    if (!IsKernelObject(held.kind)) return (begins_with_path ? thing : Capitalized(thing)) + is;
    if (IsWhole(causes_.things) && causes_.things.front().name == held.name)
      return ShowSize(held.growth) + " of that" + is;
    return Capitalized(thing) + (change_.has_fallen_back ? " were" : " are still");
  }

  std::string DescribeHolders() const {
    const bool is_whole = IsWhole(causes_.held);
    std::string text;
    for (const MemoryOwner& held : causes_.held) {
      const bool is_taker = is_whole && IsWhole(causes_.takers) &&
                            causes_.takers.front().processes == 1 &&
                            held.holders == std::vector{causes_.takers.front().upid};
      text += fmt::format(
          " {} held by {}.", BeginHeld(held),
          is_taker ? "that process" : NameWithIds(trace_, held.holders, held.more_holders));
    }
    return text;
  }

  std::string DescribeKeepers() const {
    const uint32_t cgroup = causes_.held.front().cgroup;
    const bool names_cgroup =
        IsWhole(causes_.held) && cgroup != kNone && trace_.cgroups[cgroup].parent != kNone;
    return fmt::format(" They {} held by {}{}.", change_.has_fallen_back ? "were" : "are",
                       List(causes_.held, NameHolders),
                       names_cgroup ? ", in " + NameCgroup(trace_, cgroup) : "");
  }

  std::string DescribeCachedFiles() const {
    const bool is_locked = change_.verdict == CategoryChange::Verdict::kLoss;
    std::string text =
        causes_.takers.empty() || !causes_.are_takers_certain
            ? ""
            : " They were read or written by " + List(causes_.takers, DescribeTaker) + ".";
    if (is_locked) {
      text += fmt::format(" {} of them is locked in memory, so the kernel cannot drop it.",
                          ShowSize(causes_.locked));
      return text + (causes_.held.empty()
                         ? ""
                         : " They are held by " + List(causes_.held, NameHolders) + ".");
    }
    if (causes_.unwritten + causes_.locked >= change_.rise / kPartsForACause)
      return text +
             fmt::format(
                 " The kernel can drop them, but for {} that is not written yet or is locked.",
                 ShowSize(causes_.unwritten + causes_.locked));
    // Only a census tells whether they are clean.
    const bool has_census = std::ranges::any_of(
        change_.items, [](const MemoryOwner& item) { return item.cache.has_value(); });
    return text + (has_census ? " The kernel can drop them when memory is short." : "");
  }

  std::string DescribeOutlook() const {
    const MemoryOwner* const main = causes_.things.empty() ? nullptr : &causes_.things.front();
    if (main != nullptr && IsKernelObject(main->kind)) {
      const std::string_view advice = AdviseOn(*main);
      return advice.empty() || change_.has_fallen_back ? "" : " " + std::string(advice);
    }
    if (change_.category != kSlabReclaimable) return "";
    if (main != nullptr && main->name == kNegativeDentries)
      return " The kernel can drop it when memory is short.";
    return " When memory is short, the kernel can drop the part of it that is not in use.";
  }

  std::string DescribeDoubts() const {
    const int64_t unexplained = change_.rise - causes_.explained;
    if (unexplained < change_.rise / 4)
      return trace_.memory.has_lost_samples ? " Events were lost, so an owner may be wrong." : "";
    if (trace_.memory.sample_interval == 0)
      return " To learn whose it is, record with `tracerd memory` and sample pages.";
    if (causes_.explained < kMebibyte) return " No owner is known.";
    return fmt::format(" No owner is known of {}.", ShowSize(unexplained));
  }

  const MemoryResults& memory_;
  const TraceModel& trace_;
  const CategoryChange& change_;
  const Causes& causes_;
};

}  // namespace

std::string DescribeGrowth(const MemoryResults& memory, const CategoryChange& change) {
  return GrowthText(memory, change).Describe();
}

}  // namespace tracerd
