#include "elf/code_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <tuple>

#include "elf/function_names.h"

namespace tracerd {
namespace {

constexpr uint64_t kFirstPlace = uint64_t{1} << 62;
constexpr uint64_t kPlaceSize = uint64_t{1} << 36;

// Of the names of one function, the last in this order is the best known: malloc, not
// __libc_malloc.
auto OrderOf(const CodeFile::Function& function) {
  const auto underscores = static_cast<int64_t>(function.symbol.find_first_not_of('_'));
  return std::tuple(function.address, function.is_exported, -underscores,
                    -std::ssize(function.symbol));
}

}  // namespace

bool CodeFile::Read(Dwfl_Module* module) {
  module_ = module;
  elf_ = dwfl_module_getelf(module, &bias_);
  size_t segments = 0;
  if (elf_ == nullptr || elf_getphdrnum(elf_, &segments) != 0) return false;
  if (GElf_Ehdr header; gelf_getehdr(elf_, &header) != nullptr) entry_ = header.e_entry;
  for (size_t index = 0; index < segments; ++index) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf_, static_cast<int>(index), &segment) == nullptr) return false;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
      code_segments_.push_back(segment);
  }
  const unsigned char* bytes = nullptr;
  GElf_Addr place = 0;
  constexpr int kLongestBuildId = 64;
  if (const int size = dwfl_module_build_id(module, &bytes, &place);
      size > 0 && size <= kLongestBuildId)
    build_id_.assign(bytes, bytes + size);
  return !code_segments_.empty();
}

std::optional<uint64_t> CodeFile::AddressOfOffset(uint64_t offset) const {
  for (const GElf_Phdr& segment : code_segments_) {
    if (offset - segment.p_offset < segment.p_filesz)
      return offset - segment.p_offset + segment.p_vaddr;
  }
  return std::nullopt;
}

std::optional<uint64_t> CodeFile::OffsetOfAddress(uint64_t address) const {
  for (const GElf_Phdr& segment : code_segments_) {
    if (address - segment.p_vaddr < segment.p_filesz)
      return address - segment.p_vaddr + segment.p_offset;
  }
  return std::nullopt;
}

std::span<const uint8_t> CodeFile::CodeFrom(uint64_t address) const {
  size_t file_size = 0;
  const auto* const bytes = reinterpret_cast<const uint8_t*>(elf_rawfile(elf_, &file_size));
  for (const GElf_Phdr& segment : code_segments_) {
    const bool is_whole =
        segment.p_offset <= file_size && segment.p_filesz <= file_size - segment.p_offset;
    if (is_whole && address - segment.p_vaddr < segment.p_filesz)
      return std::span(bytes + segment.p_offset, segment.p_filesz)
          .subspan(address - segment.p_vaddr);
  }
  return {};
}

bool CodeFile::IsAtEntry(uint64_t address) const {
  constexpr uint64_t kEntrySize = 128;
  return entry_ != 0 && address - entry_ < kEntrySize;
}

// libdw's own search goes through all the symbols for each address.
const std::vector<CodeFile::Function>& CodeFile::Functions() {
  if (functions_) return *functions_;
  functions_.emplace();
  const int count = dwfl_module_getsymtab(module_);
  for (int index = 1; index < count; ++index) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    GElf_Word section = SHN_UNDEF;
    const char* const name =
        dwfl_module_getsym_info(module_, index, &symbol, &address, &section, nullptr, nullptr);
    if (name == nullptr || section == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
        symbol.st_size == 0)
      continue;
    functions_->push_back(
        {address - bias_, symbol.st_size, name, GELF_ST_BIND(symbol.st_info) != STB_LOCAL});
  }
  std::ranges::sort(*functions_, [](const Function& a, const Function& b) {
    return a.address != b.address ? a.address < b.address : OrderOf(a) < OrderOf(b);
  });
  return *functions_;
}

// Never the nearest: in a stripped file, that is another function.
std::string CodeFile::FunctionAt(uint64_t address) {
  const std::vector<Function>& functions = Functions();
  const auto after = std::ranges::upper_bound(functions, address, {}, &Function::address);
  if (after == functions.begin()) return "";
  const Function& function = *std::prev(after);
  return address - function.address < function.size ? Demangle(function.symbol) : "";
}

std::vector<SourceLine> CodeFile::Describe(uint64_t address, bool reads_lines) {
  if (reads_lines && !lines_) {
    Dwarf_Addr dwarf_bias = 0;
    lines_.emplace(dwfl_module_getdwarf(module_, &dwarf_bias));
    lines_bias_ = bias_ - dwarf_bias;
  }
  std::vector<SourceLine> lines;
  if (lines_) lines = lines_->At(address + lines_bias_);
  // A symbol has the function's scopes, which debug information leaves out of a local one's name.
  if (std::string function = FunctionAt(address); !function.empty()) {
    if (lines.empty()) lines.emplace_back();
    lines.back().function = std::move(function);
  }
  return lines;
}

CodeFiles::CodeFiles()
    : callbacks_{.find_elf = OpenForLibdw,
                 .find_debuginfo = dwfl_standard_find_debuginfo,
                 .debuginfo_path = &debug_directories_text_},
      dwfl_(dwfl_begin(&callbacks_)) {}

CodeFiles::~CodeFiles() { dwfl_end(dwfl_); }

void CodeFiles::SetRoot(const std::string& root) {
  debug_directories_ = ":.debug:/usr/lib/debug:" + root + "/usr/lib/debug";
  debug_directories_text_ = debug_directories_.data();
}

int CodeFiles::OpenForLibdw(Dwfl_Module*, void** file, const char*, Dwarf_Addr, char** path,
                            Elf**) {
  const CodeFile& wanted = *static_cast<CodeFile*>(*file);
  *path = strdup(wanted.path_.c_str());
  return fcntl(wanted.fd(), F_DUPFD_CLOEXEC, 0);
}

Dwfl_Module* CodeFiles::Report(size_t index) {
  const uint64_t start = kFirstPlace + index * kPlaceSize;
  // Half of each place stays empty: libdw takes a module's end for a part of it.
  return dwfl_report_module(dwfl_, files_[index].path_.c_str(), start, start + kPlaceSize / 2);
}

CodeFile* CodeFiles::Add(UniqueFd fd, const std::string& path) {
  CodeFile& file = files_.emplace_back();
  file.fd_ = std::move(fd);
  file.path_ = path;
  Dwfl_Module* const module = Report(files_.size() - 1);
  void** user_data = nullptr;
  if (dwfl_module_info(module, &user_data, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) ==
      nullptr)
    return nullptr;
  *user_data = &file;
  if (file.Read(module)) return &file;
  Close({&file});
  return nullptr;
}

// libdw frees the modules that are not reported again.
void CodeFiles::Close(const std::vector<CodeFile*>& files) {
  if (files.empty()) return;
  for (CodeFile* const file : files) *file = CodeFile();
  dwfl_report_begin(dwfl_);
  for (size_t index = 0; index < files_.size(); ++index) {
    if (files_[index].module_ != nullptr) Report(index);
  }
  dwfl_report_end(dwfl_, nullptr, nullptr);
}

CodeFile* CodeFiles::FileAt(uint64_t biased_address) {
  const uint64_t index = (biased_address - kFirstPlace) / kPlaceSize;
  return biased_address >= kFirstPlace && index < files_.size() ? &files_[index] : nullptr;
}

}  // namespace tracerd
