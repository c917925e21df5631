#include "elf/source_lines.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "elf/function_names.h"

namespace tracerd {
namespace {

constexpr int kDeepestScope = 256;

std::string OrEmpty(const char* text) { return text == nullptr ? "" : text; }

// Adds the functions around the address, outermost first. Returns whether there is one.
bool FindFunctions(Dwarf_Die* scope, uint64_t address, int depth, std::vector<Dwarf_Die>* found) {
  Dwarf_Die child;
  if (depth > kDeepestScope || dwarf_child(scope, &child) != 0) return false;
  do {
    const int tag = dwarf_tag(&child);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if ((is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, address) == 1) {
      if (is_function) found->push_back(child);
      FindFunctions(&child, address, depth + 1, found);
      return true;
    }
    if (tag == DW_TAG_namespace && FindFunctions(&child, address, depth + 1, found)) return true;
  } while (dwarf_siblingof(&child, &child) == 0);
  return false;
}

std::string NameOf(Dwarf_Die* function) {
  Dwarf_Attribute attribute;
  for (const int name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name}) {
    if (const char* text = dwarf_formstring(dwarf_attr_integrate(function, name, &attribute)))
      return Demangle(text);
  }
  return "";
}

uint64_t NumberOf(Dwarf_Die* entry, int name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
  return number;
}

SourceLine CallOf(Dwarf_Die* inlined, Dwarf_Die* unit) {
  SourceLine call{.line = static_cast<int>(NumberOf(inlined, DW_AT_call_line))};
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(unit, &files, nullptr) == 0)
    call.file = OrEmpty(dwarf_filesrc(files, NumberOf(inlined, DW_AT_call_file), nullptr, nullptr));
  return call;
}

}  // namespace

SourceLines::SourceLines(Dwarf* dwarf) {
  Range range;
  Dwarf_CU* unit = nullptr;
  while (dwarf != nullptr &&
         dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &range.unit, nullptr) == 0) {
    Dwarf_Addr base = 0;
    for (ptrdiff_t next = 0;
         (next = dwarf_ranges(&range.unit, next, &base, &range.start, &range.end)) > 0;) {
      // The linker leaves the code that it has dropped at zero.
      if (range.start != 0 && range.start < range.end) ranges_.push_back(range);
    }
  }
  std::ranges::sort(ranges_, {}, &Range::start);
}

std::vector<SourceLine> SourceLines::At(uint64_t address) const {
  const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
  if (after == ranges_.begin() || address >= std::prev(after)->end) return {};
  Dwarf_Die unit = std::prev(after)->unit;

  std::vector<SourceLine> lines(1);
  if (Dwarf_Line* const line = dwarf_getsrc_die(&unit, address)) {
    lines[0].file = OrEmpty(dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &lines[0].line);
  }
  std::vector<Dwarf_Die> functions;
  FindFunctions(&unit, address, 0, &functions);
  for (auto function = functions.rbegin(); function != functions.rend(); ++function) {
    lines.back().function = NameOf(&*function);
    if (dwarf_tag(&*function) != DW_TAG_inlined_subroutine) break;
    lines.push_back(CallOf(&*function, &unit));
  }
  return lines;
}

}  // namespace tracerd
