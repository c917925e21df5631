#ifndef TRACERD_PROBES_ATRACE_ATRACE_H_
#define TRACERD_PROBES_ATRACE_ATRACE_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/status.h"
#include "config/settings.h"

namespace tracerd {

// Switches Android's app markers on and off, for the union of the recordings that want them.
class Atrace {
 public:
  // Whether PATH has the device's `atrace`.
  static bool IsAvailable();

  Status Add(uint32_t recording, const FtraceSettings& settings);
  void Remove(uint32_t recording);

 private:
  struct Wish {
    std::vector<std::string> categories;
    std::vector<std::string> apps;
  };

  Status Apply() const;

  std::map<uint32_t, Wish> wishes_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_ATRACE_ATRACE_H_
