#include "probes/symbols/kernel_symbols.h"

#include <algorithm>
#include <fstream>

#include "base/strings.h"

namespace tracerd {

void KernelSymbols::LoadCode() {
  has_code_ = true;
  std::ifstream file(tracefs_->is_live() ? "/proc/kallsyms" : tracefs_->root() + "/kallsyms");
  // "ADDRESS TYPE NAME", and for a module "\t[MODULE]".
  for (std::string text; std::getline(file, text);) {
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
    entries_.push_back(
        {address, static_cast<uint32_t>(names_.size()), static_cast<uint16_t>(name.size())});
    names_ += name;
  }
  // Of several names for one address, the kernel prints the first.
  std::ranges::stable_sort(entries_, {}, &Entry::address);
  const auto is_alias = [](const Entry& a, const Entry& b) { return a.address == b.address; };
  entries_.erase(std::unique(entries_.begin(), entries_.end(), is_alias), entries_.end());
  entries_.shrink_to_fit();
  names_.shrink_to_fit();
}

std::optional<KernelSymbols::Symbol> KernelSymbols::FindCode(uint64_t address) {
  // Beyond this, the address lies in a hole between the kernel and a module.
  constexpr uint64_t kMaxFunctionSize = 1 << 20;
  if (!has_code_) LoadCode();
  const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::address);
  if (next == entries_.begin()) return std::nullopt;
  const Entry& entry = next[-1];
  if (address - entry.address >= kMaxFunctionSize) return std::nullopt;
  const std::string_view text = std::string_view(names_).substr(entry.name_start, entry.name_size);
  const std::vector<std::string_view> parts = Split(text, "\t []");
  if (parts.empty()) return std::nullopt;
  return Symbol{parts[0], parts.size() > 1 ? parts[1] : "", address - entry.address,
                next == entries_.end() ? 0 : next->address - entry.address};
}

void KernelSymbols::LoadStrings() {
  has_strings_ = true;
  const std::string table = tracefs_->Read("printk_formats").value_or("");
  // 0xADDRESS : "TEXT"
  for (const std::string_view line : Split(table, "\n")) {
    const size_t open = line.find('"');
    if (!line.starts_with("0x") || open == line.rfind('"')) continue;
    const auto address = ParseNumber<uint64_t>(line.substr(2, line.find(' ') - 2), 16);
    std::string text;
    for (size_t i = open + 1; i < line.rfind('"'); ++i) {
      const size_t escape =
          line[i] == '\\' ? std::string_view("nt\"").find(line[i + 1]) : std::string_view::npos;
      text += escape == std::string_view::npos ? line[i] : "\n\t\""[escape];
      i += escape != std::string_view::npos;
    }
    if (address) strings_[*address] = std::move(text);
  }
}

const std::string* KernelSymbols::FindString(uint64_t address) {
  if (!has_strings_) LoadStrings();
  const auto found = strings_.find(address);
  return found == strings_.end() ? nullptr : &found->second;
}

}  // namespace tracerd
