// `tracerd check`: what this kernel gives this user, and how to get the rest.

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "base/strings.h"
#include "daemon/cli/commands.h"
#include "daemon/service/control_socket.h"
#include "probes/check/features.h"

namespace tracerd {
namespace {

std::string Describe(const Feature& feature) {
  if (feature.status.ok()) return fmt::format("{:<18} yes\n", feature.name);
  return fmt::format("{:<18} no: {}\n{:<18} {}\n", feature.name,
                     Printable(feature.status.message()), "", feature.consequence);
}

// Many features have one remedy.
std::string ListRemedies(const std::vector<Feature>& features) {
  std::vector<std::string_view> told;
  std::string text;
  for (const Feature& feature : features) {
    if (feature.status.ok() || std::ranges::count(told, feature.remedy) != 0) continue;
    told.push_back(feature.remedy);
    std::vector<std::string> names;
    for (const Feature& other : features) {
      if (!other.status.ok() && other.remedy == feature.remedy) names.emplace_back(other.name);
    }
    text += fmt::format("\n{}\n  For: {}\n", feature.remedy, Join(names, ", "));
  }
  return text;
}

}  // namespace

int Check(const Options& options) {
  utsname system{};
  uname(&system);
  const std::string user = geteuid() == 0 ? "root" : fmt::format("user {}", geteuid());
  std::string text = fmt::format("Linux {} on {}, as {}\n\n", system.release, system.machine, user);
  const std::vector<Feature> features = TryFeatures(options.tracefs);
  for (const Feature& feature : features) text += Describe(feature);
  const std::string remedies = ListRemedies(features);
  text += remedies;
  if (ConnectToService(SocketPath(options)).ok())
    text += "\nThe service is running. What you record through it has its rights, and not yours.\n";
  const int printed = PrintResult(text);
  return remedies.empty() ? printed : kExitFailed;
}

}  // namespace tracerd
