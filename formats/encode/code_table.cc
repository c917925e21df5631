#include "formats/encode/code_table.h"

#include <unistd.h>

#include <algorithm>

#include "base/strings.h"

namespace tracerd {

CodeTable::CodeTable(std::istream& kallsyms) {
  // "ADDRESS TYPE NAME", and for a module "\t[MODULE]".
  for (std::string text; std::getline(kallsyms, text);) {
    const std::string_view line = text;
    const size_t space = line.find(' ');
    if (space == std::string_view::npos || line.size() < space + 4 || line.size() > UINT16_MAX)
      continue;
    const uint64_t address = ParseNumber<uint64_t>(line.substr(0, space), 16).value_or(0);
    if (address == 0) continue;
    std::string_view name = line.substr(space + 3);
    // An absolute symbol is no address.
    if (line[space + 1] == 'a' || line[space + 1] == 'A') continue;
    // An assembler's marks, such as ARM's $x, are no functions.
    if (name.starts_with('$') || name.starts_with(".L")) continue;
    // The padding before each function only marks where the one before it ends.
    if (name.starts_with("__pfx_")) name = {};
    const bool is_function = std::string_view("tTwW").find(line[space + 1]) != std::string::npos;
    entries_.push_back({address, static_cast<uint32_t>(names_.size()),
                        static_cast<uint16_t>(name.size()), line.ends_with(']'), is_function});
    names_ += name;
  }
  // Of several names for one address, the kernel prints the first.
  std::ranges::stable_sort(entries_, {}, &Entry::address);
  const auto is_alias = [](const Entry& a, const Entry& b) { return a.address == b.address; };
  entries_.erase(std::unique(entries_.begin(), entries_.end(), is_alias), entries_.end());
  entries_.shrink_to_fit();
  names_.shrink_to_fit();
}

const CodeTable::Entry* CodeTable::EntryOf(uint64_t address) const {
  // Beyond this, the address lies in a hole between the kernel and a module.
  constexpr uint64_t kMaxFunctionSize = 1 << 20;
  const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::address);
  if (next == entries_.begin()) return nullptr;
  const Entry& entry = *std::prev(next);
  return address - entry.address < kMaxFunctionSize ? &entry : nullptr;
}

std::vector<std::string_view> CodeTable::PartsOf(const Entry& entry) const {
  return Split(std::string_view(names_).substr(entry.name_start, entry.name_size), "\t []");
}

bool CodeTable::MayPrecedeAHole(const Entry& entry) const {
  if (!entry.is_in_module) return false;
  const Entry* next = std::next(&entry);
  const Entry* const end = entries_.data() + entries_.size();
  // Padding has no name, so the function after it tells whose it is.
  if (next != end && next->name_size == 0) ++next;
  // A module's code is in one piece.
  return next == end || !entry.is_function || !next->is_function || PartsOf(*next).empty() ||
         PartsOf(*next).back() != PartsOf(entry).back();
}

std::optional<CodeTable::Symbol> CodeTable::Find(uint64_t address) const {
  const Entry* const entry = EntryOf(address);
  if (entry == nullptr) return std::nullopt;
  const std::vector<std::string_view> parts = PartsOf(*entry);
  if (parts.empty()) return std::nullopt;
  uint64_t size = entry == &entries_.back() ? 0 : std::next(entry)->address - entry->address;
  const uint64_t page_size = getpagesize();
  // Each of the kernel's trampolines has one page, among the modules.
  const bool is_trampoline = parts.size() > 1 && parts[1].starts_with("__builtin__");
  if (is_trampoline && address / page_size != entry->address / page_size) return std::nullopt;
  if (MayPrecedeAHole(*entry)) {
    // The next page is this module's or a guard. Beyond it, a module that has gone may have been.
    if (address / page_size > entry->address / page_size + 1) return std::nullopt;
    // To the kernel, a module's last function reaches to the end of its code, which is whole pages.
    const uint64_t to_end_of_page = (address / page_size + 1) * page_size - entry->address;
    if (entry->is_function && (size == 0 || to_end_of_page < size)) size = to_end_of_page;
  }
  return Symbol{parts[0], parts.size() > 1 ? parts[1] : "", address - entry->address, size};
}

bool CodeTable::IsBuiltIn(uint64_t address) const {
  const Entry* const entry = EntryOf(address);
  // A module can be put right after the image's last symbol.
  return entry != nullptr && entry != &entries_.back() && !entry->is_in_module &&
         !std::next(entry)->is_in_module;
}

}  // namespace tracerd
