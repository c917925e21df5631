// The names of a kernel's page allocation flags, whose bits move between releases.

#ifndef TRACERD_ANALYSIS_PRINT_GFP_FLAGS_H_
#define TRACERD_ANALYSIS_PRINT_GFP_FLAGS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/print/event_values.h"
#include "formats/event_format.h"

namespace tracerd {

struct NameTable;

// Immutable, so any threads may share one. Copies are cheap.
class GfpFlagNames {
 public:
  // From the table in the event's `print fmt`. Empty if it has none.
  static std::optional<GfpFlagNames> FromFormat(const EventFormat& format,
                                                const KernelDescription& kernel);
  // For traces without formats. An unknown release gives names that print the number.
  static GfpFlagNames ForRelease(std::string_view release);

  // "GFP_KERNEL|__GFP_ZERO|0x8000000".
  void Append(uint64_t flags, std::string* out) const;

 private:
  // Null for an unknown release.
  std::shared_ptr<const NameTable> table_;
  std::string zero_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_GFP_FLAGS_H_
