#include "base/android.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/process.h"
#include "base/strings.h"

namespace tracerd {

bool IsAndroid() {
  const char* path = std::getenv("PATH");
  return path != nullptr && std::ranges::any_of(Split(path, ":"), [](std::string_view directory) {
           return access(fmt::format("{}/atrace", directory).c_str(), F_OK) == 0;
         });
}

Status SetAtraceTags(const std::vector<std::string>& categories,
                     const std::vector<std::string>& apps) {
  // Less than a data source's deadline, so that the user is told the cause.
  constexpr uint64_t kTimeoutSeconds = 5;
  const bool clears = categories.empty() && apps.empty();
  std::vector<std::string> command{"atrace", clears ? "--async_stop" : "--async_start",
                                   "--only_userspace"};
  if (!apps.empty()) command.insert(command.end(), {"-a", Join(apps, ",")});
  command.insert(command.end(), categories.begin(), categories.end());

  ASSIGN_OR_RETURN(const pid_t child, Spawn(command));
  const std::optional<int> exit = WaitOrKill(child, kTimeoutSeconds * 1000);
  if (!exit) return Error("`{}` did not end within {} s", Join(command, " "), kTimeoutSeconds);
  return *exit == 0 ? Status() : Error("`{}` {}", Join(command, " "), DescribeExit(*exit));
}

}  // namespace tracerd
