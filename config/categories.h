// The atrace categories.

#ifndef TRACERD_CONFIG_CATEGORIES_H_
#define TRACERD_CONFIG_CATEGORIES_H_

#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

struct EventCategory {
  std::string name;
  // Patterns between spaces.
  std::string events;
  // Whether Android has a tag of that name, for which apps write markers.
  bool has_tag = false;
};

// With those of the device's vendor.
const std::vector<EventCategory>& AllCategories();

// Null if there is none.
const EventCategory* FindCategory(std::string_view name);

// True also for a name that is not known here, since the device's `atrace` may know it.
bool SwitchesOnAppMarkers(std::string_view name);

// The usual categories, with those in the text of a vendor's atrace_categories.txt. That has a line
// for each name, and below it an indented line for each event or group.
std::vector<EventCategory> ListCategories(std::string_view vendor_file);

}  // namespace tracerd

#endif  // TRACERD_CONFIG_CATEGORIES_H_
