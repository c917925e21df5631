#include "analysis/report/memory/growth_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/model/common_directory.h"
#include "analysis/report/memory/owner_text.h"
#include "analysis/report/memory/sizes.h"
#include "analysis/report/row_text.h"

namespace tracerd {
namespace {

// What the rows with one description have gained together.
struct Part {
  std::string text;
  const ResultRow* largest = nullptr;
  int64_t growth = 0;
};

using Describe = std::string (*)(const ResultRow&);

// The parts worth naming, largest first. Rows that `describe` has no words for are left out.
std::vector<Part> FindMainParts(const std::vector<ResultRow>& rows, int64_t rise,
                                Describe describe) {
  constexpr size_t kMaxParts = 3;
  std::map<std::string, Part> by_text;
  for (const ResultRow& each : rows) {
    const std::string text = describe(each);
    if (!text.empty())
      by_text.try_emplace(text, Part{text, &each}).first->second.growth +=
          each.Number("growth_bytes");
  }
  std::vector<Part> parts;
  for (const auto& [text, part] : by_text) {
    if (part.growth >= rise / 8) parts.push_back(part);
  }
  std::ranges::stable_sort(parts, std::greater(), &Part::growth);
  if (parts.size() > kMaxParts) parts.resize(kMaxParts);
  return parts;
}

// A handful of samples accuses nobody.
bool IsKnown(const ResultRow& owner) {
  return owner.Number("is_unexplained") == 0 &&
         owner.Number("error_bytes") <= owner.Number("size_bytes") / 3;
}

bool IsRestOfThings(const ResultRow& owner) { return owner.Text("name") == "(smaller ones)"; }

// A thing's name, unless it is only the function that allocated it.
std::string NameThing(const ResultRow& owner) {
  const bool is_function =
      owner.Number("is_function") != 0 || owner.Text("kind") == "vmalloc caller";
  return is_function || !IsKnown(owner) || IsRestOfThings(owner) ? "" : DescribeThing(owner);
}

std::string NameFunction(const ResultRow& owner) {
  // What fills the cache of dentries or of inodes goes without saying.
  if (!IsKnown(owner) || IsRestOfThings(owner) || (IsCache(owner) && !NameThing(owner).empty()))
    return "";
  return owner.Text(NameThing(owner).empty() ? "name" : "allocator");
}

std::string NameTaker(const ResultRow& owner) {
  return owner.Number("is_only_holder") != 0 || !IsKnown(owner) ? "" : DescribeTaker(owner);
}

std::string NameHeldThing(const ResultRow& thing) {
  return thing.IsNull("holders") ? "" : DescribeThing(thing) + '\n' + thing.Text("holders");
}

std::string NameCgroup(const ResultRow& owner) { return owner.Text("cgroup"); }

std::string Capitalized(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

// For a rise of which no single file has much.
std::optional<Part> FindCommonDirectory(const std::vector<ResultRow>& items, int64_t rise) {
  CommonDirectory directories;
  for (const ResultRow& item : items)
    directories.Add(item.Text("kind"), item.Text("name"), item.Number("growth_bytes"));
  const std::optional<CommonDirectory::Found> found = directories.Find(rise);
  if (!found) return std::nullopt;
  return Part{fmt::format("files below {} on tmpfs", found->path), nullptr, found->size};
}

class GrowthText {
 public:
  explicit GrowthText(const ResultRow& row)
      : row_(row),
        category_(row.Text("category")),
        rise_(RiseOf(row)),
        things_(FindThings()),
        takers_(FindMainParts(row.details, rise_, NameTaker)) {}

  std::string MainThing() const { return things_.empty() ? "" : things_.front().text; }

  MainCauses Causes() const {
    if (AreTakersTooMany()) return {};
    const std::vector<Part> functions = FindMainParts(row_.details, rise_, NameFunction);
    // Shared memory all comes from one function, which says nothing.
    return {functions.empty() || category_ == "shmem" ? "" : functions.front().text,
            takers_.empty() ? nullptr : takers_.front().largest};
  }

  std::string Describe() const {
    std::string text = DescribeRise() + DescribeTakers() + DescribeHolders() + DescribeDoubts();
    if (SumOf(things_) > rise_ + rise_ / 3)
      text += " Older memory of this kind was released meanwhile.";
    if (HasFallenBack(row_)) text += " Most of it was given back.";
    if (IsCache(row_)) text += " The kernel can drop it when memory is short.";
    return text;
  }

 private:
  // The inventory's sizes are better than the owners', where it has them.
  std::vector<Part> FindThings() const {
    std::vector<Part> things = FindMainParts(row_.evidence, rise_, DescribeThing);
    if (SumOf(things) >= rise_ / 2) return things;
    if (const std::optional<Part> directory = FindCommonDirectory(row_.evidence, rise_))
      return {*directory};
    std::vector<Part> of_owners = FindMainParts(row_.details, rise_, NameThing);
    return SumOf(of_owners) > SumOf(things) ? of_owners : things;
  }

  static int64_t SumOf(const std::vector<Part>& parts) {
    int64_t growth = 0;
    for (const Part& part : parts) growth += part.growth;
    return growth;
  }

  // It is nearly all of the rise, and not much more.
  bool IsWhole(const std::vector<Part>& parts) const {
    return parts.size() == 1 && std::abs(parts.front().growth - rise_) <= rise_ / 4;
  }

  std::string List(const std::vector<Part>& parts) const {
    if (IsWhole(parts)) return parts.front().text;
    std::vector<std::string> texts;
    texts.reserve(parts.size());
    for (const Part& part : parts)
      texts.push_back(fmt::format("{} ({})", part.text, ShowSize(part.growth)));
    return ListInWords(texts);
  }

  // Pipes are better known than their category.
  bool IsThingTheSubject() const { return category_ == "unaccounted" && IsWhole(things_); }

  std::string Subject() const {
    return IsThingTheSubject() ? MainThing() : std::string(CategoryInWords(category_));
  }

  std::string DescribeRise() const {
    // These categories are one thing each, so its name would add nothing.
    constexpr std::string_view kOneThing[] = {"page_tables",   "hugetlb", "sockets",
                                              "kernel_stacks", "zram",    "zswap"};
    std::string text = fmt::format("{} grew by {}", Capitalized(Subject()), ShowSize(rise_));
    if (HasFallenBack(row_)) text += fmt::format(" until {}", ShowValue(row_, "peaked_time"));
    if (!things_.empty() && !IsThingTheSubject() && std::ranges::count(kOneThing, category_) == 0)
      text += (category_.starts_with("slab") ? ", in " : ": ") + List(things_);
    return text + ".";
  }

  // Samples also have the pages that took the place of older ones, which are no growth.
  bool AreTakersTooMany() const { return takers_.size() > 1 && SumOf(takers_) > rise_ + rise_ / 3; }

  std::string DescribeTakers() const {
    if (AreTakersTooMany()) {
      return fmt::format(
          " Its owner is not certain: new pages were taken by {}, in part to replace older ones.",
          List(takers_));
    }
    const std::vector<Part> functions = FindMainParts(row_.details, rise_, NameFunction);
    if (functions.empty() && takers_.empty()) return "";
    std::string text =
        Subject().ends_with('s') ? " They were allocated by " : " It was allocated by ";
    if (category_ == "shmem") text = " It was written by ";
    if (!takers_.empty() && takers_.front().largest->Text("name") == "swapped pages")
      text = " It holds the swapped pages of ";
    if (!functions.empty()) text += List(functions) + (takers_.empty() ? "" : ", on behalf of ");
    if (!takers_.empty()) text += List(takers_);
    if (const std::vector<Part> cgroups = FindMainParts(row_.details, rise_, NameCgroup);
        IsWhole(cgroups))
      text += (takers_.size() > 1 ? ", all in " : ", in ") + cgroups.front().text;
    return text + ".";
  }

  std::string DescribeHolders() const {
    const std::vector<Part> held =
        FindMainParts(row_.evidence.empty() ? row_.details : row_.evidence, rise_, NameHeldThing);
    std::string text;
    for (const Part& part : held) {
      const std::string holders = part.largest->Text("holders");
      std::string thing = IsWhole(held) ? "the memory" : DescribeThing(*part.largest);
      // A path keeps its case.
      if (thing.starts_with("the ")) thing = Capitalized(thing);
      const bool is_taker = IsWhole(held) && IsWhole(takers_) && holders == takers_.front().text;
      text += fmt::format(" {} {} held by {}.", thing, HasFallenBack(row_) ? "was" : "is still",
                          is_taker ? "that process" : holders);
    }
    return text;
  }

  std::string DescribeDoubts() const {
    const int64_t explained = std::max(ExplainedGrowth(row_), SumOf(things_));
    if (rise_ - explained < rise_ / 4)
      return row_.Number("has_losses") != 0 ? " Events were lost, so an owner may be wrong." : "";
    if (row_.Number("has_samples") == 0)
      return " To learn whose it is, record with `tracerd memory` and sample pages.";
    if (explained < kMebibyte) return " No owner is known.";
    return fmt::format(" No owner is known of {}.", ShowSize(rise_ - explained));
  }

  const ResultRow& row_;
  const std::string category_;
  const int64_t rise_;
  const std::vector<Part> things_;
  const std::vector<Part> takers_;
};

}  // namespace

bool HasFallenBack(const ResultRow& row) { return !row.IsNull("peaked_time"); }

bool IsCache(const ResultRow& row) { return row.Text("category") == "slab_reclaimable"; }

int64_t RiseOf(const ResultRow& row) {
  const int64_t rise =
      row.Number(HasFallenBack(row) ? "peak_bytes" : "end_bytes") - row.Number("start_bytes");
  return row.Number("is_of_some") != 0 ? std::min(rise, ExplainedGrowth(row)) : rise;
}

int64_t ExplainedGrowth(const ResultRow& row) {
  int64_t growth = 0;
  for (const ResultRow& owner : row.details) {
    if (owner.Number("is_unexplained") == 0)
      growth += std::max<int64_t>(owner.Number("growth_bytes"), 0);
  }
  return growth;
}

std::string NameMainThing(const ResultRow& row) { return GrowthText(row).MainThing(); }

MainCauses FindMainCauses(const ResultRow& row) { return GrowthText(row).Causes(); }

std::string DescribeGrowth(const ResultRow& row) { return GrowthText(row).Describe(); }

}  // namespace tracerd
