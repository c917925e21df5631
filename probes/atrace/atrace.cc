#include "probes/atrace/atrace.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/process.h"
#include "base/strings.h"

namespace tracerd {

bool Atrace::IsAvailable() {
  const char* path = std::getenv("PATH");
  return path != nullptr && std::ranges::any_of(Split(path, ":"), [](std::string_view directory) {
           return access(fmt::format("{}/atrace", directory).c_str(), X_OK) == 0;
         });
}

Status Atrace::Add(uint32_t recording, const FtraceSettings& settings) {
  if (settings.categories.empty() && settings.apps.empty()) return {};
  wishes_[recording] = {settings.categories, settings.apps};
  Status applied = Apply();
  if (!applied.ok()) Remove(recording);
  return applied;
}

void Atrace::Remove(uint32_t recording) {
  if (wishes_.erase(recording) != 0) (void)Apply();
}

Status Atrace::Apply() const {
  std::set<std::string> categories;
  std::set<std::string> apps;
  for (const auto& [recording, wish] : wishes_) {
    categories.insert(wish.categories.begin(), wish.categories.end());
    apps.insert(wish.apps.begin(), wish.apps.end());
  }
  std::vector<std::string> command{"atrace", wishes_.empty() ? "--async_stop" : "--async_start",
                                   "--only_userspace"};
  if (!apps.empty()) command.insert(command.end(), {"-a", Join({apps.begin(), apps.end()}, ",")});
  for (const std::string& category : categories) {
    if (category.starts_with('-')) return Error("\"{}\" is no category", category);
    command.push_back(category);
  }
  ASSIGN_OR_RETURN(const pid_t child, Spawn(command));
  const int exit = WaitFor(child);
  return exit == 0 ? Status() : Error("`{}` {}", Join(command, " "), DescribeExit(exit));
}

}  // namespace tracerd
