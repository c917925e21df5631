// `tracerd recover`, and the same at the service's start.

#include "daemon/cli/recover_command.h"

#include <unistd.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/summary.h"
#include "probes/persistent/ring_rescue.h"
#include "probes/persistent/ring_store.h"

namespace tracerd {
namespace {

// In a rescued ring's directory, once the service has made its trace.
constexpr const char* kRecoveredFile = "recovered";

}  // namespace

int Recover(const Options& options) {
  Options recording = options;
  recording.config.recovers = true;
  return RecordOnce(recording);
}

std::optional<std::string> FindUnrecoveredCrash(const std::string& tracefs_directory) {
  const std::string instance(kPersistentInstance);
  const Result<std::unique_ptr<Tracefs>> tracefs = OpenTracefs(tracefs_directory);
  if (!tracefs.ok() || !IsBootMapped(**tracefs, DirectoryOfInstance(instance))) return std::nullopt;
  if (const Status rescued = RescueRing(tracefs->get(), instance, WhoseRing::kOwn); !rescued.ok())
    Say("warning: the last boot's ring is not recovered: " + rescued.message());
  const std::vector<std::string> rescued = RingStore(instance).ListRescued();
  std::optional<std::string> last;
  for (const std::string& directory : rescued) {
    if (!ReadSavedBoot(directory).value_or({}).has_crashed() ||
        access(fmt::format("{}/{}", directory, kRecoveredFile).c_str(), F_OK) == 0)
      continue;
    if (directory == rescued.front()) {
      last = directory;
    } else {
      Say(fmt::format("an earlier boot crashed too. `tracerd recover --tracefs {}` makes its trace",
                      directory));
    }
  }
  return last;
}

Status MarkRecovered(const std::string& directory) {
  return SaveFile(directory, kRecoveredFile, "");
}

}  // namespace tracerd
