#include "analysis/top/terminal_types.h"

#include <vector>

#include "base/strings.h"

namespace tracerd {

// The build makes it. Each line is "NAME DESCRIPTION".
extern const char* const kTerminalFamilies;

namespace top {

std::optional<TerminalType> FindFamilyOfTerminal(std::string_view type) {
  const std::string_view family = type.substr(0, type.find_first_of("-."));
  for (const std::string_view line : Split(kTerminalFamilies, "\n")) {
    const std::vector<std::string_view> words = Split(line);
    if (words.size() == 2 && words[0] == family)
      return TerminalType{std::string(family), std::string(words[1])};
  }
  return std::nullopt;
}

}  // namespace top
}  // namespace tracerd
