#include "base/memory_protection.h"

#include <sys/mman.h>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {

Status ProtectFromMemoryPressure() {
  constexpr const char* kScoreFile = "/proc/self/oom_score_adj";
  constexpr std::string_view kNeverKill = "-1000";
  // Later mappings stay unlocked, so no limit can make an allocation fail. Where this is refused,
  // the process is only slower under pressure.
  mlockall(MCL_CURRENT | MCL_ONFAULT);
  if (Trim(ReadFile(kScoreFile).value_or("")) == kNeverKill) return {};
  const Status written = WriteFile(kScoreFile, kNeverKill);
  if (written.ok()) return {};
  return Error("the OOM killer may end tracerd, which needs CAP_SYS_RESOURCE to prevent that: {}",
               written.message());
}

}  // namespace tracerd
