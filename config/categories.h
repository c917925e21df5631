// The atrace categories.

#ifndef TRACERD_CONFIG_CATEGORIES_H_
#define TRACERD_CONFIG_CATEGORIES_H_

#include <span>
#include <string_view>

namespace tracerd {

struct Category {
  std::string_view name;
  // Patterns between spaces. Empty for a category that only switches on Android's app markers.
  std::string_view events;
};

std::span<const Category> AllCategories();

// Null if there is none.
const Category* FindCategory(std::string_view name);

}  // namespace tracerd

#endif  // TRACERD_CONFIG_CATEGORIES_H_
