#include "elf/code_layout.h"

#include <dwarf.h>

#include <cstring>

namespace tracerd {
namespace {

struct Section {
  GElf_Shdr header{};
  std::string_view name;
  Elf_Data* data = nullptr;
};

std::string_view StringAt(Elf* elf, size_t section, size_t offset) {
  const char* const text = elf_strptr(elf, section, offset);
  return text == nullptr ? "" : text;
}

// By their index. Only those with content.
std::map<size_t, Section> ReadSections(Elf* elf) {
  std::map<size_t, Section> sections;
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return sections;
  for (Elf_Scn* each = elf_nextscn(elf, nullptr); each != nullptr; each = elf_nextscn(elf, each)) {
    Section section{.data = elf_getdata(each, nullptr)};
    if (gelf_getshdr(each, &section.header) == nullptr) continue;
    if (section.data == nullptr || section.data->d_buf == nullptr) continue;
    section.name = StringAt(elf, names, section.header.sh_name);
    sections[elf_ndxscn(each)] = section;
  }
  return sections;
}

// Compilers for both architectures give a function's start and size as four bytes each.
bool HasUsualEncoding(const Dwarf_CIE& common) {
  const std::string_view augmentation = common.augmentation;
  return augmentation.find('R') != std::string_view::npos && common.augmentation_data_size != 0 &&
         common.augmentation_data[common.augmentation_data_size - 1] ==
             (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

void AddUnwindableFunctions(Elf* elf, const Section& frames,
                            std::map<uint64_t, uint64_t>* extents) {
  const auto* const identity = reinterpret_cast<const uint8_t*>(elf_getident(elf, nullptr));
  const auto* const bytes = static_cast<const uint8_t*>(frames.data->d_buf);
  std::set<Dwarf_Off> usual_commons;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0;
       dwarf_next_cfi(identity, frames.data, /*eh_frame_p=*/true, offset, &next, &entry) == 0;
       offset = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      if (HasUsualEncoding(entry.cie)) usual_commons.insert(offset);
      continue;
    }
    struct {
      int32_t distance;
      uint32_t size;
    } function{};
    const auto room = static_cast<size_t>(entry.fde.end - entry.fde.start);
    if (!usual_commons.contains(entry.fde.CIE_pointer) || room < sizeof(function)) continue;
    std::memcpy(&function, entry.fde.start, sizeof(function));
    const uint64_t start = frames.header.sh_addr + (entry.fde.start - bytes) + function.distance;
    if (function.size != 0) extents->emplace(start, start + function.size);
  }
}

bool IsChosenAtRunTime(uint64_t relocation_type) {
  return relocation_type == R_X86_64_IRELATIVE || relocation_type == R_AARCH64_IRELATIVE;
}

bool IsBoundByName(uint64_t relocation_type) {
  return relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT ||
         relocation_type == R_AARCH64_JUMP_SLOT;
}

}  // namespace

std::map<uint64_t, uint64_t> ReadFunctionExtents(CodeFile* file) {
  std::map<uint64_t, uint64_t> extents;
  for (const CodeFile::Function& function : file->Functions())
    extents.emplace(function.address, function.address + function.size);
  for (const auto& [number, section] : ReadSections(file->elf())) {
    if (section.name == ".eh_frame") AddUnwindableFunctions(file->elf(), section, &extents);
  }
  return extents;
}

std::set<uint64_t> FindFunctions(const CodeFile& file, bool (*is_wanted)(std::string_view name)) {
  std::set<uint64_t> addresses;
  for (const auto& [number, table] : ReadSections(file.elf())) {
    if (table.header.sh_type != SHT_DYNSYM && table.header.sh_type != SHT_SYMTAB) continue;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(table.data, index, &symbol) != nullptr; ++index) {
      const std::string_view name = StringAt(file.elf(), table.header.sh_link, symbol.st_name);
      if (symbol.st_shndx != SHN_UNDEF && is_wanted(name)) addresses.insert(symbol.st_value);
    }
  }
  return addresses;
}

std::map<uint64_t, LinkedFunction> ReadLinkedFunctions(const CodeFile& file) {
  const std::map<size_t, Section> sections = ReadSections(file.elf());
  std::map<uint64_t, LinkedFunction> slots;
  for (const auto& [number, table] : sections) {
    if (table.header.sh_type != SHT_RELA) continue;
    const auto symbols = sections.find(table.header.sh_link);
    GElf_Rela relocation;
    for (int index = 0; gelf_getrela(table.data, index, &relocation) != nullptr; ++index) {
      const uint64_t type = GELF_R_TYPE(relocation.r_info);
      if (IsChosenAtRunTime(type)) slots[relocation.r_offset].chooser = relocation.r_addend;
      if (!IsBoundByName(type) || symbols == sections.end()) continue;
      GElf_Sym symbol;
      const auto symbol_index = static_cast<int>(GELF_R_SYM(relocation.r_info));
      if (gelf_getsym(symbols->second.data, symbol_index, &symbol) == nullptr) continue;
      const bool is_here = symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_FUNC;
      slots[relocation.r_offset] = {
          StringAt(file.elf(), symbols->second.header.sh_link, symbol.st_name),
          is_here ? symbol.st_value : 0};
    }
  }
  return slots;
}

}  // namespace tracerd
