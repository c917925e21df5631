#include "protos/syscalls.h"

#include "base/strings.h"

namespace tracerd {

extern const char* const kSyscallsText;

std::vector<std::string> SyscallNames(std::string_view machine) {
  // A 32-bit personality on a 64-bit ARM kernel.
  if (machine == "armv8l") machine = "aarch64";
  std::vector<std::string> names;
  for (const std::string_view line : Split(kSyscallsText, "\n")) {
    const std::vector<std::string_view> words = Split(line);
    if (!machine.starts_with(words[0])) continue;
    names.resize(*ParseNumber<size_t>(words[1]));
    names.insert(names.end(), words.begin() + 2, words.end());
  }
  return names;
}

}  // namespace tracerd
