#ifndef TRACERD_FORMATS_ENCODE_EVENT_NAME_H_
#define TRACERD_FORMATS_ENCODE_EVENT_NAME_H_

#include <string>
#include <string_view>

namespace tracerd {

struct EventName {
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees the 0 in the generated body.
  auto operator<=>(const EventName&) const = default;

  std::string FullName() const { return group + "/" + name; }
  std::string Directory() const { return "events/" + FullName(); }
  // `pattern` is GROUP/NAME, GROUP:NAME or NAME, with shell wildcards.
  bool Matches(const std::string& pattern) const;

  std::string group;
  std::string name;
};

// Events in these groups are named after a kernel function, and are made for the recording.
inline constexpr std::string_view kKprobeGroup = "kprobe";
inline constexpr std::string_view kKretprobeGroup = "kretprobe";

}  // namespace tracerd

#endif  // TRACERD_FORMATS_ENCODE_EVENT_NAME_H_
