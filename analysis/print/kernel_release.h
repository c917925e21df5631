// The version in a kernel's release. A trace without formats has nothing else to go by.

#ifndef TRACERD_ANALYSIS_PRINT_KERNEL_RELEASE_H_
#define TRACERD_ANALYSIS_PRINT_KERNEL_RELEASE_H_

#include <charconv>
#include <compare>
#include <string_view>

namespace tracerd {

struct KernelRelease {
  // "6.1.0-18-amd64" gives {6, 1}. What is no release gives {0, 0}.
  static KernelRelease Parse(std::string_view text) {
    KernelRelease release;
    const char* const end = text.data() + text.size();
    const char* const dot = std::from_chars(text.data(), end, release.series).ptr;
    if (dot == end || std::from_chars(dot + 1, end, release.number).ec != std::errc()) return {};
    return release;
  }

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 in the generated body.
  auto operator<=>(const KernelRelease&) const = default;
  // An unknown release counts as a current one.
  bool IsBefore(KernelRelease other) const { return series != 0 && *this < other; }

  int series = 0;
  int number = 0;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_KERNEL_RELEASE_H_
