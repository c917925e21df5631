// One name for many files on tmpfs.

#ifndef TRACERD_ANALYSIS_MEMORY_OWNERS_COMMON_DIRECTORY_H_
#define TRACERD_ANALYSIS_MEMORY_OWNERS_COMMON_DIRECTORY_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "analysis/memory/owners/owner.h"

namespace tracerd {

class CommonDirectory {
 public:
  struct Found {
    std::string path;
    int64_t size = 0;
  };

  // Things that have no path are passed over.
  void Add(const MemoryOwner& thing, int64_t size);

  // The deepest directory that has three quarters of `whole`.
  std::optional<Found> Find(int64_t whole) const;

 private:
  std::map<std::string, int64_t> sizes_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MEMORY_OWNERS_COMMON_DIRECTORY_H_
