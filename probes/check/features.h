// What this kernel gives this process. Each feature is tried with the code that a recording runs,
// and nothing of it is left behind.

#ifndef TRACERD_PROBES_CHECK_FEATURES_H_
#define TRACERD_PROBES_CHECK_FEATURES_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tracerd {

struct Feature {
  std::string_view name;
  Status status;
  // These two are whole sentences, for a feature that is missing.
  std::string_view consequence;
  std::string_view remedy;
};

// An empty `tracefs_directory` stands for the usual mount points. It waits for the kernel.
std::vector<Feature> TryFeatures(const std::string& tracefs_directory);

}  // namespace tracerd

#endif  // TRACERD_PROBES_CHECK_FEATURES_H_
