#include "test/bench/present.h"

#include <fmt/format.h>

#include <filesystem>

#include "test/bench/child.h"

namespace tracerd {

Figures MeasureBesideCrowd(const std::string& command, int crowds) {
  const auto await = [](const std::string& directory) {
    Child("await", fmt::format("sh -c 'until rm {}/taken; do sleep 0.1; done'", directory)).Wait();
  };
  // The benchmark has a tmpfs of its own there.
  const std::string directory = "/run/crowd";
  std::filesystem::create_directory(directory);
  Child files("files", fmt::format("env -C {} hog count-of-files {}", directory, 10'000 * crowds));
  await(directory);
  Child processes("processes", fmt::format("hog count-of-processes {}", 500 * crowds));
  await(".");

  const Cost cost = Child("present", command).Wait();
  // The sampling takes time, so it has a run of its own.
  const double peak_mib = Child("present", command).PeakPssMib();
  std::filesystem::remove_all(directory);
  return {{"seconds", cost.seconds}, {"cpu_seconds", cost.cpu_seconds}, {"peak_mib", peak_mib}};
}

}  // namespace tracerd
