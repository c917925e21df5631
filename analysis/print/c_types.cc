#include "analysis/print/c_types.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/print/kernel_release.h"
#include "base/strings.h"

namespace tracerd {
namespace {

struct NamedTypes {
  std::string_view names;
  // Zero is the kernel's long.
  uint32_t size;
  bool is_signed;
};

constexpr NamedTypes kTypes[] = {
    {" u8 uint8_t bool _Bool void ", 1, false},
    {" s8 int8_t char ", 1, true},
    {" u16 uint16_t be16 le16 umode_t ", 2, false},
    {" s16 int16_t short ", 2, true},
    {" u32 uint32_t be32 le32 uint gfp_t dev_t fmode_t uid_t gid_t blk_opf_t ", 4, false},
    {" s32 int32_t pid_t ", 4, true},
    {" u64 uint64_t be64 le64 sector_t ", 8, false},
    {" s64 int64_t loff_t ktime_t time64_t ", 8, true},
    {" size_t uintptr_t ulong ino_t pgoff_t vm_flags_t ", 0, false},
    {" ssize_t ptrdiff_t ", 0, true},
};

// In the order of their bits. Kernels 6.9 to 6.12.10 leave ___GFP_*_BIT unresolved. Those after
// ZEROTAGS depend on the kernel's configuration.
constexpr std::string_view kGfpBits[] = {
    "DMA",   "HIGHMEM",    "DMA32",         "MOVABLE",  "RECLAIMABLE",    "HIGH",
    "IO",    "FS",         "ZERO",          "UNUSED",   "DIRECT_RECLAIM", "KSWAPD_RECLAIM",
    "WRITE", "NOWARN",     "RETRY_MAYFAIL", "NOFAIL",   "NORETRY",        "MEMALLOC",
    "COMP",  "NOMEMALLOC", "HARDWALL",      "THISNODE", "ACCOUNT",        "ZEROTAGS"};

bool IsListed(std::string_view names, std::string_view word) {
  if (word.starts_with("__")) word.remove_prefix(2);
  return names.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

std::optional<CType> FindScalar(const std::vector<std::string_view>& words, uint32_t long_size) {
  const auto count = [&](std::string_view word) { return std::ranges::count(words, word); };
  const bool is_unsigned = count("unsigned") != 0;
  if (count("long") != 0) return CType{count("long") > 1 ? 8 : long_size, !is_unsigned};
  for (const std::string_view word : words) {
    for (const NamedTypes& type : kTypes) {
      if (IsListed(type.names, word))
        return CType{type.size == 0 ? long_size : type.size, type.is_signed && !is_unsigned};
    }
  }
  if (is_unsigned || count("int") + count("signed") + count("enum") != 0)
    return CType{4, !is_unsigned};
  return std::nullopt;
}

}  // namespace

bool IsTypeWord(std::string_view word) {
  return word.ends_with("_t") ||
         IsListed(" const volatile struct union force typeof typeof__ auto_type ", word) ||
         FindScalar({word}, 8);
}

std::optional<CType> FindType(const std::vector<std::string_view>& words, uint32_t long_size) {
  const auto stars = std::ranges::count(words, "*");
  const std::optional<CType> scalar = FindScalar(words, long_size);
  if (stars == 0) return scalar;
  CType pointer{long_size, false, stars > 1 ? long_size : scalar.value_or(CType{1}).size,
                scalar && scalar->is_signed};
  if (stars == 1 && std::ranges::count(words, "page") != 0)
    pointer.element_size = StructPageSize(long_size);
  return pointer;
}

Expression ParseNumberLiteral(std::string_view text, uint32_t long_size) {
  const size_t digits_end = text.find_last_not_of("uUlL") + 1;
  const std::string_view suffix = text.substr(digits_end);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const int base = is_hex ? 16 : text.starts_with('0') ? 8 : 10;
  const auto value = ParseNumber<uint64_t>(text.substr(0, digits_end).substr(is_hex ? 2 : 0), base);
  if (!value) return Expression::Unknown("a number that can't be read");

  const bool is_unsigned = suffix.find_first_of("uU") != std::string_view::npos;
  const size_t longs = suffix.size() - (is_unsigned ? 1 : 0);
  CType type{longs == 0 ? 4 : longs == 1 ? long_size : 8, !is_unsigned};
  if (*value > (is_unsigned || base != 10 ? UINT32_MAX : INT32_MAX)) type.size = 8;
  if (*value >> (8 * type.size - 1) != 0) type.is_signed = false;
  return Expression::Constant(*value, type);
}

// Enums that kernels leave unresolved in their formats, and that have kept their values.
constexpr std::pair<std::string_view, int> kStableEnums[] = {
    {"IOPRIO_CLASS_NONE", 0},
    {"IOPRIO_CLASS_RT", 1},
    {"IOPRIO_CLASS_BE", 2},
    {"IOPRIO_CLASS_IDLE", 3},
    {"IOPRIO_CLASS_INVALID", 7},
    {"HRTIMER_MODE_ABS", 0},
    {"HRTIMER_MODE_REL", 1},
    {"HRTIMER_MODE_ABS_PINNED", 2},
    {"HRTIMER_MODE_REL_PINNED", 3},
    {"HRTIMER_MODE_ABS_SOFT", 4},
    {"HRTIMER_MODE_REL_SOFT", 5},
    {"HRTIMER_MODE_ABS_PINNED_SOFT", 6},
    {"HRTIMER_MODE_REL_PINNED_SOFT", 7},
    {"HRTIMER_MODE_ABS_HARD", 8},
    {"HRTIMER_MODE_REL_HARD", 9},
    {"HRTIMER_MODE_ABS_PINNED_HARD", 10},
    {"HRTIMER_MODE_REL_PINNED_HARD", 11},
    {"VMSCAN_THROTTLE_WRITEBACK", 0},
    {"VMSCAN_THROTTLE_ISOLATED", 1},
    {"VMSCAN_THROTTLE_NOPROGRESS", 2},
    {"VMSCAN_THROTTLE_CONGESTED", 3},
};

// An inode's states, by their bits. They are renumbered now and then, so these are believed only of
// the release whose BTF they are from.
constexpr std::string_view kReleaseOfInodeStates = "7.3";
constexpr std::string_view kInodeStates[] = {
    "I_NEW",        "I_SYNC",           "I_LRU_ISOLATING",   "",
    "I_DIRTY_SYNC", "I_DIRTY_DATASYNC", "I_DIRTY_PAGES",     "I_WILL_FREE",
    "I_FREEING",    "I_CLEAR",          "I_REFERENCED",      "I_LINKABLE",
    "I_DIRTY_TIME", "I_WB_SWITCH",      "I_OVL_INUSE",       "I_CREATING",
    "I_DONTCACHE",  "I_SYNC_QUEUED",    "I_PINNING_NETFS_WB"};

Expression FindConstant(std::string_view name, const KernelDescription& kernel) {
  if (const auto found = kernel.variables.find(name); found != kernel.variables.end())
    return Expression::Constant(found->second, {found->second > INT32_MAX ? 8U : 4U, true});
  for (const auto& [constant, value] : kStableEnums) {
    if (constant == name) return Expression::Constant(value);
  }
  if (const auto* state = std::ranges::find(kInodeStates, name);
      state != std::end(kInodeStates) &&
      KernelRelease::Parse(kernel.release) == KernelRelease::Parse(kReleaseOfInodeStates))
    return Expression::Constant(1 << (state - std::begin(kInodeStates)));
  if (name == "true" || name == "false" || name == "NULL")
    return Expression::Constant(name == "true" ? 1 : 0);
  if (name.starts_with("___GFP_") && name.ends_with("_BIT")) {
    const auto* bit = std::ranges::find(kGfpBits, name.substr(7, name.size() - 11));
    if (bit != std::end(kGfpBits)) return Expression::Constant(bit - std::begin(kGfpBits));
  }
  return Expression::Unknown(fmt::format("the kernel's {}", name));
}

}  // namespace tracerd
