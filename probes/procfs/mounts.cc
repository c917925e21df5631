#include "probes/procfs/mounts.h"

#include <sys/sysmacros.h>

#include <algorithm>

#include "probes/procfs/procfs.h"

namespace tracerd {
namespace {

// The kernel writes a space as \040.
std::string Unescape(std::string_view path) {
  std::string plain;
  for (size_t i = 0; i < path.size(); ++i) {
    const std::optional<uint8_t> code =
        path[i] == '\\' ? ParseNumber<uint8_t>(path.substr(i + 1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : path[i];
    if (code) i += 3;
  }
  return plain;
}

}  // namespace

std::vector<Mount> ParseMounts(std::string_view text) {
  enum Column { kId, kParent, kDevice, kRoot, kPoint };
  std::vector<Mount> mounts;
  for (const std::string_view line : Split(text, "\n")) {
    // After a varying number of columns come "-", the type, the source and the options.
    const std::vector<std::string_view> columns = Split(line, " ");
    const auto dash = std::ranges::find(columns, "-");
    if (dash - columns.begin() <= kPoint || columns.end() - dash < 3) continue;
    const std::string_view device = columns[kDevice];
    mounts.push_back({.id = LeadingNumber(columns[kId]),
                      .parent_id = LeadingNumber(columns[kParent]),
                      .device = makedev(LeadingNumber(device),
                                        LeadingNumber(device.substr(device.find(':') + 1))),
                      .root = Unescape(columns[kRoot]),
                      .point = Unescape(columns[kPoint]),
                      .type = std::string(dash[1]),
                      .options = std::string(columns.back())});
  }
  return mounts;
}

std::vector<std::string> ListLayers(const Mount& overlay) {
  // lowerdir=/a:/b,upperdir=/c
  std::vector<std::string> layers;
  for (const std::string_view word : Split(overlay.options, ",=:")) {
    if (word.starts_with('/')) layers.push_back(Unescape(word));
  }
  return layers;
}

}  // namespace tracerd
