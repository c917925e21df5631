#include "probes/procfs/memory_maps.h"

#include <sys/sysmacros.h>

#include "base/strings.h"

namespace tracerd {
namespace {

// Removes it from the line, with the character that ends it.
std::string_view TakeUntil(char end, std::string_view* line) {
  const std::string_view word = line->substr(0, line->find(end));
  line->remove_prefix(std::min(word.size() + 1, line->size()));
  return word;
}

uint64_t TakeNumber(char end, std::string_view* line, int base = 16) {
  return ParseNumber<uint64_t>(TakeUntil(end, line), base).value_or(0);
}

}  // namespace

std::vector<MemoryMap> ParseMemoryMaps(std::string_view text) {
  std::vector<MemoryMap> maps;
  while (!text.empty()) {
    std::string_view line = TakeUntil('\n', &text);
    MemoryMap& map = maps.emplace_back();
    map.start = TakeNumber('-', &line);
    map.end = TakeNumber(' ', &line);
    map.access = TakeUntil(' ', &line);
    map.offset = TakeNumber(' ', &line);
    const uint64_t major_number = TakeNumber(':', &line);
    map.device = makedev(major_number, TakeNumber(' ', &line));
    map.inode = TakeNumber(' ', &line, 10);
    map.path = Trim(line);
  }
  return maps;
}

}  // namespace tracerd
