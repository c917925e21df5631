#include "elf/function_exits.h"

#include <algorithm>
#include <vector>

namespace tracerd {
namespace {

using Flow = Instruction::Flow;

// An allocator's function has a few thousand instructions at most, and a dozen exits.
constexpr size_t kMostInstructions = 100'000;
constexpr size_t kMostExits = 64;

const InstructionSet* InstructionsOf(const CodeFile& file) {
  GElf_Ehdr header;
  if (gelf_getehdr(file.elf(), &header) == nullptr || header.e_ident[EI_CLASS] != ELFCLASS64)
    return nullptr;
  if (header.e_machine == EM_X86_64) return &kX64Instructions;
  return header.e_machine == EM_AARCH64 ? &kArm64Instructions : nullptr;
}

bool IsNameOfFiller(std::string_view symbol) {
  const std::string_view name = symbol.substr(0, symbol.find('@'));
  return name == "memset" || name == "memcpy" || name == "memmove";
}

bool CanGoOn(const Instruction& instruction) {
  return instruction.flow == Flow::kGoesOn || instruction.flow == Flow::kMayJump;
}

}  // namespace

struct ExitFinder::Search {
  bool HasOverlap() const {
    return std::ranges::adjacent_find(instruction_ends, [](const auto& one, const auto& next) {
             return one.second > next.first;
           }) != instruction_ends.end();
  }

  // Where jumps lead, and the code may not have been read yet.
  std::vector<uint64_t> targets;
  // By their starts.
  std::map<uint64_t, uint64_t> instruction_ends;
  Exits exits;
};

ExitFinder::ExitFinder(CodeFile* file)
    : file_(file),
      instructions_(InstructionsOf(*file)),
      extents_(ReadFunctionExtents(file)),
      slots_(ReadLinkedFunctions(*file)),
      fillers_(FindFunctions(*file, IsNameOfFiller)) {}

Result<ExitFinder::Exits> ExitFinder::ExitsOf(uint64_t function) const {
  if (instructions_ == nullptr) return Error("it is not code for x86-64 or arm64");
  Search search{.targets = {function}};
  while (!search.targets.empty()) {
    const uint64_t target = search.targets.back();
    search.targets.pop_back();
    if (search.instruction_ends.contains(target)) continue;
    RETURN_IF_ERROR(ReadCode(target, &search));
    if (!search.instruction_ends.contains(target))
      return Error("it jumps into an instruction, at {:#x}", target);
  }
  if (search.HasOverlap()) return Error("its instructions overlap");
  if (search.exits.size() > kMostExits) return Error("it has over {} of them", kMostExits);
  return std::move(search.exits);
}

// A function whose extent is known is read whole, which takes in the cases of its `switch`es. Other
// code is read for as long as it runs on.
Status ExitFinder::ReadCode(uint64_t address, Search* search) const {
  const auto next_function = extents_.upper_bound(address);
  const bool is_in_function =
      next_function != extents_.begin() && address < std::prev(next_function)->second;
  uint64_t end = next_function == extents_.end() ? UINT64_MAX : next_function->first;
  if (is_in_function) std::tie(address, end) = *std::prev(next_function);

  while (address < end) {
    const std::optional<Instruction> instruction =
        instructions_->decode(file_->CodeFrom(address), address);
    if (!instruction || instruction->size > end - address)
      return Error("its instruction at {:#x} is unknown", address);
    // The kernel says so only of a file that is mapped already. Otherwise it leaves the probe out.
    if (instruction->refuses_probe)
      return Error("the kernel cannot probe its instruction at {:#x}", address);
    if (search->instruction_ends.emplace(address, address + instruction->size).second)
      Follow(address, *instruction, search);
    if (search->instruction_ends.size() > kMostInstructions) return Error("it is too long");
    if (!is_in_function && !CanGoOn(*instruction)) break;
    address += instruction->size;
  }
  return {};
}

void ExitFinder::Follow(uint64_t address, const Instruction& instruction, Search* search) const {
  switch (instruction.flow) {
    case Flow::kReturns:
      search->exits[address] = FunctionExit::kReturn;
      break;
    case Flow::kJumpsAnywhere:
      search->exits[address] = FunctionExit::kUnknownJump;
      break;
    case Flow::kJumps:
    case Flow::kMayJump:
    case Flow::kJumpsThroughSlot:
      if (!instruction.skips_lock_prefix) FollowJump(address, instruction, search);
      break;
    case Flow::kGoesOn:
    case Flow::kStaysInFunction:
      break;
  }
}

void ExitFinder::FollowJump(uint64_t address, const Instruction& jump, Search* search) const {
  const std::optional<uint64_t> slot =
      jump.flow == Flow::kJumpsThroughSlot
          ? jump.target
          : instructions_->slot_of_stub(file_->CodeFrom(jump.target), jump.target);
  LinkedFunction callee{.address = slot ? 0 : jump.target};
  if (slot && slots_.contains(*slot)) callee = slots_.at(*slot);

  const bool is_filler = IsFiller(callee);
  if (is_filler && jump.flow != Flow::kMayJump) {
    search->exits[address] = FunctionExit::kReturnOfFirstArgument;
  } else if (is_filler || callee.address == 0) {
    search->exits[address] = FunctionExit::kUnknownJump;
  } else {
    search->targets.push_back(callee.address);
  }
}

bool ExitFinder::IsFiller(const LinkedFunction& function) const {
  if (IsNameOfFiller(function.name)) return true;
  if (function.chooser != 0) return fillers_.contains(function.chooser);
  return fillers_.contains(function.address) ||
         instructions_->begins_memset(file_->CodeFrom(function.address));
}

}  // namespace tracerd
