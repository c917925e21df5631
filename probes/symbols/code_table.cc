#include "probes/symbols/code_table.h"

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
    entries_.push_back({address, static_cast<uint32_t>(names_.size()),
                        static_cast<uint16_t>(name.size()), line.ends_with(']')});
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

std::optional<CodeTable::Symbol> CodeTable::Find(uint64_t address) const {
  const Entry* const entry = EntryOf(address);
  if (entry == nullptr) return std::nullopt;
  const std::string_view text =
      std::string_view(names_).substr(entry->name_start, entry->name_size);
  const std::vector<std::string_view> parts = Split(text, "\t []");
  if (parts.empty()) return std::nullopt;
  const uint64_t size = entry == &entries_.back() ? 0 : std::next(entry)->address - entry->address;
  return Symbol{parts[0], parts.size() > 1 ? parts[1] : "", address - entry->address, size};
}

bool CodeTable::IsBuiltIn(uint64_t address) const {
  const Entry* const entry = EntryOf(address);
  // A module can be put right after the image's last symbol.
  return entry != nullptr && entry != &entries_.back() && !entry->is_in_module &&
         !std::next(entry)->is_in_module;
}

}  // namespace tracerd
