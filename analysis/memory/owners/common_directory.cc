#include "analysis/memory/owners/common_directory.h"

namespace tracerd {

void CommonDirectory::Add(const MemoryOwner& thing, int64_t size) {
  if (thing.kind != Thing::kTmpfsFile && thing.kind != Thing::kTmpfsDirectory) return;
  const std::string path = thing.kind == Thing::kTmpfsDirectory ? thing.name + "/" : thing.name;
  for (size_t slash = path.find('/', 1); slash != std::string::npos;
       slash = path.find('/', slash + 1))
    sizes_[path.substr(0, slash)] += size;
}

std::optional<CommonDirectory::Found> CommonDirectory::Find(int64_t whole) const {
  // Those that have so much contain each other, so the last is the deepest.
  std::optional<Found> deepest;
  for (const auto& [path, size] : sizes_) {
    if (size >= whole / 4 * 3) deepest = {path, size};
  }
  return deepest;
}

}  // namespace tracerd
