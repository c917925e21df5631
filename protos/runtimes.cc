#include "protos/runtimes.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.h"

namespace tracerd {

const Runtime* FindRuntimeOfFile(std::string_view path) {
  const std::string name(path.substr(path.rfind('/') + 1));
  for (const Runtime& runtime : kRuntimes) {
    for (const std::string_view pattern : Split(runtime.files)) {
      if (MatchesGlob(std::string(pattern), name)) return &runtime;
    }
  }
  return nullptr;
}

const Runtime* FindRuntimeOfHeap(std::string_view heap_name) {
  const auto* const found = std::ranges::find(kRuntimes, heap_name, &Runtime::heap_name);
  return found != std::end(kRuntimes) ? found : nullptr;
}

std::string AdviseOn(const Runtime& runtime, int64_t pid) {
  return fmt::format("To find what it keeps, {}.",
                     fmt::format(fmt::runtime(runtime.advice), fmt::arg("pid", pid)));
}

}  // namespace tracerd
