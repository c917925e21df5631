// Programs and libraries, as libdw reads them. An *address* in one is that which it was linked for.
//
// libdw may crash or hang on a damaged file, so the recorder uses this only in a process apart.

#ifndef TRACERD_ELF_CODE_FILE_H_
#define TRACERD_ELF_CODE_FILE_H_

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"
#include "elf/source_lines.h"

namespace tracerd {

class CodeFile {
 public:
  struct Function {
    uint64_t address = 0;
    uint64_t size = 0;
    // As it is in the symbol table.
    std::string_view symbol;
    bool is_exported = false;
  };

  int fd() const { return fd_.get(); }
  Elf* elf() const { return elf_; }
  // Its bytes. Empty if it has none.
  const std::string& build_id() const { return build_id_; }
  // What to add to an address to get that of its CodeFiles.
  uint64_t bias() const { return bias_; }
  std::optional<uint64_t> AddressOfOffset(uint64_t offset) const;
  std::optional<uint64_t> OffsetOfAddress(uint64_t address) const;
  // Up to the end of its segment. Empty if the address is not in code.
  std::span<const uint8_t> CodeFrom(uint64_t address) const;

  // Whether the address is in the few instructions that a process begins with.
  bool IsAtEntry(uint64_t address) const;

  // In the order of their addresses.
  const std::vector<Function>& Functions();
  // The innermost inlined function comes first. Empty if nothing is known.
  std::vector<SourceLine> Describe(uint64_t address, bool reads_lines = true);

 private:
  friend class CodeFiles;

  bool Read(Dwfl_Module* module);
  std::string FunctionAt(uint64_t address);

  UniqueFd fd_;
  std::string path_;
  Dwfl_Module* module_ = nullptr;
  Elf* elf_ = nullptr;
  uint64_t bias_ = 0;
  uint64_t entry_ = 0;
  std::string build_id_;
  std::vector<GElf_Phdr> code_segments_;
  std::optional<std::vector<Function>> functions_;
  std::optional<SourceLines> lines_;
  // What to add to an address to get that of the debug information.
  uint64_t lines_bias_ = 0;
};

// One address space, in which each file has a place of its own whatever process maps it. So all
// processes share what libdw has read of a file.
class CodeFiles {
 public:
  CodeFiles();
  CodeFiles(const CodeFiles&) = delete;
  CodeFiles& operator=(const CodeFiles&) = delete;
  ~CodeFiles();

  // Null if it is no program or library. A separate debug file is looked for beside `path` too.
  CodeFile* Add(UniqueFd fd, const std::string& path);
  // Lets go of them, and of their debug files. They stay in their places, empty.
  void Close(const std::vector<CodeFile*>& files);
  // Debug files are looked for below this directory's /usr/lib/debug, as well as below our own.
  void SetRoot(const std::string& root);
  // Null for an address that a process could have.
  CodeFile* FileAt(uint64_t biased_address);

  // Closed files count too.
  size_t size() const { return files_.size(); }
  Dwfl* dwfl() const { return dwfl_; }

 private:
  static int OpenForLibdw(Dwfl_Module* module, void** file, const char* name, Dwarf_Addr base,
                          char** path, Elf** elf);

  Dwfl_Module* Report(size_t index);

  std::string debug_directories_;
  char* debug_directories_text_ = nullptr;
  const Dwfl_Callbacks callbacks_;
  Dwfl* const dwfl_;
  std::deque<CodeFile> files_;
};

}  // namespace tracerd

#endif  // TRACERD_ELF_CODE_FILE_H_
