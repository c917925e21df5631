// Finds the instructions at which a call of a function ends.
//
// They are its own returns, and those of all the code that it jumps to: a rarely run part that the
// compiler has moved away, or a function that it calls last. Breakpoints go on these places, and
// one in the middle of an instruction would wreck the program. So code is read only from where it
// is known to begin, and whatever does not add up is an error.

#ifndef TRACERD_ELF_FUNCTION_EXITS_H_
#define TRACERD_ELF_FUNCTION_EXITS_H_

#include <cstdint>
#include <map>
#include <set>

#include "base/status.h"
#include "elf/code_file.h"
#include "elf/code_layout.h"
#include "elf/instructions.h"

namespace tracerd {

enum class FunctionExit {
  kReturn,
  // A jump to memset or its like, which will return its first argument. Their own returns are far
  // too busy for a breakpoint.
  kReturnOfFirstArgument,
  // A jump that may lead to another file, or wherever a pointer says.
  kUnknownJump,
};

class ExitFinder {
 public:
  // By address.
  using Exits = std::map<uint64_t, FunctionExit>;

  // The file must outlive this.
  explicit ExitFinder(CodeFile* file);

  Result<Exits> ExitsOf(uint64_t function) const;

 private:
  struct Search;

  Status ReadCode(uint64_t address, Search* search) const;
  void Follow(uint64_t address, const Instruction& instruction, Search* search) const;
  void FollowJump(uint64_t address, const Instruction& jump, Search* search) const;
  bool IsFiller(const LinkedFunction& function) const;

  const CodeFile* const file_;
  // Null for another architecture.
  const InstructionSet* const instructions_;
  const std::map<uint64_t, uint64_t> extents_;
  const std::map<uint64_t, LinkedFunction> slots_;
  // A *filler* is memset or its like. These are the file's own.
  const std::set<uint64_t> fillers_;
};

}  // namespace tracerd

#endif  // TRACERD_ELF_FUNCTION_EXITS_H_
