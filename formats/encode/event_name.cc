#include "formats/encode/event_name.h"

#include "base/strings.h"

namespace tracerd {

bool EventName::Matches(const std::string& pattern) const {
  const size_t slash = pattern.find_first_of("/:");
  if (slash == std::string::npos) return MatchesGlob(pattern, name);
  return MatchesGlob(pattern.substr(0, slash), group) &&
         MatchesGlob(pattern.substr(slash + 1), name);
}

}  // namespace tracerd
