#include "base/memory_protection.h"

#include <sys/mman.h>

#include "base/files.h"
#include "base/strings.h"

namespace tracerd {

Status ProtectFromMemoryPressure() {
  constexpr const char* kScoreFile = "/proc/self/oom_score_adj";
  constexpr std::string_view kNeverKill = "-1000";
  // With what the kubelet gives such a pod, it goes after all ordinary processes.
  constexpr int kScoreOfCriticalPod = -997;
  // Later mappings stay unlocked, so no limit can make an allocation fail. Where this is refused,
  // the process is only slower under pressure.
  mlockall(MCL_CURRENT | MCL_ONFAULT);
  const Status written = WriteFile(kScoreFile, kNeverKill);
  const std::optional<int> score = ParseNumber<int>(Trim(ReadFile(kScoreFile).value_or("")));
  if (written.ok() || score.value_or(0) <= kScoreOfCriticalPod) return {};
  return Error("the OOM killer may end tracerd, which needs CAP_SYS_RESOURCE to prevent that: {}",
               written.message());
}

}  // namespace tracerd
