// From an address to its file, its line and the functions inlined there, by DWARF.

#ifndef TRACERD_ELF_SOURCE_LINES_H_
#define TRACERD_ELF_SOURCE_LINES_H_

#include <elfutils/libdw.h>

#include <cstdint>
#include <string>
#include <vector>

namespace tracerd {

// What is not known is empty, or zero.
struct SourceLine {
  std::string function;
  std::string file;
  int line = 0;
};

class SourceLines {
 public:
  // `dwarf` may be null, and must outlive this.
  explicit SourceLines(Dwarf* dwarf);

  // The innermost inlined function comes first. Empty if there is no debug information.
  std::vector<SourceLine> At(uint64_t address) const;

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
    Dwarf_Die unit{};
  };

  // libdw's own search needs .debug_aranges, which clang does not write.
  std::vector<Range> ranges_;
};

}  // namespace tracerd

#endif  // TRACERD_ELF_SOURCE_LINES_H_
