#include "analysis/model/common_directory.h"

namespace tracerd {

void CommonDirectory::Add(std::string_view kind, const std::string& name, int64_t size) {
  if (!kind.starts_with("tmpfs")) return;
  const std::string path = kind == kKind ? name + "/" : name;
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
