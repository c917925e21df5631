#include "probes/atrace/atrace.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/process.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// Less than a data source's deadline, so that the user is told the cause.
constexpr uint64_t kTimeoutSeconds = 5;

Status RunToEnd(const std::vector<std::string>& command) {
  ASSIGN_OR_RETURN(const pid_t child, Spawn(command));
  const std::optional<int> exit = WaitOrKill(child, kTimeoutSeconds * 1000);
  if (!exit) return Error("`{}` did not end within {} s", Join(command, " "), kTimeoutSeconds);
  return *exit == 0 ? Status() : Error("`{}` {}", Join(command, " "), DescribeExit(*exit));
}

}  // namespace

bool Atrace::IsAvailable() {
  const char* path = std::getenv("PATH");
  return path != nullptr && std::ranges::any_of(Split(path, ":"), [](std::string_view directory) {
           return access(fmt::format("{}/atrace", directory).c_str(), X_OK) == 0;
         });
}

void Atrace::Add(const void* user, const FtraceSettings& settings,
                 const std::function<void(Status)>& then) {
  for (const std::string& category : settings.categories) {
    // `atrace` would take it for an option.
    if (category.starts_with('-')) return then(Error("\"{}\" is no category", category));
  }
  wishes_[user] = {settings.categories, settings.apps};
  worker_.Run([command = Command()] { return RunToEnd(command); },
              [this, user, then](const Status& status) {
                if (!status.ok()) Remove(user);
                then(status);
              });
}

void Atrace::Remove(const void* user) {
  if (wishes_.erase(user) != 0) worker_.Run([command = Command()] { (void)RunToEnd(command); });
}

std::vector<std::string> Atrace::Command() const {
  std::set<std::string> categories;
  std::set<std::string> apps;
  for (const auto& [user, wish] : wishes_) {
    categories.insert(wish.categories.begin(), wish.categories.end());
    apps.insert(wish.apps.begin(), wish.apps.end());
  }
  std::vector<std::string> command{"atrace", wishes_.empty() ? "--async_stop" : "--async_start",
                                   "--only_userspace"};
  if (!apps.empty()) command.insert(command.end(), {"-a", Join({apps.begin(), apps.end()}, ",")});
  command.insert(command.end(), categories.begin(), categories.end());
  return command;
}

}  // namespace tracerd
