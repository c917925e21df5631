#include "analysis/model/android.h"

namespace tracerd {

std::string_view ImportanceOf(int64_t oom_score_adj) {
  // The lowest score of each, as the activity manager's ProcessList gives them out.
  constexpr std::pair<int64_t, std::string_view> kLevels[] = {
      {900, "cached"},  {800, "old service"},  {700, "previous"},    {600, "home"},
      {500, "service"}, {400, "heavy weight"}, {300, "backup"},      {200, "perceptible"},
      {100, "visible"}, {0, "foreground"},     {-800, "persistent"}, {-900, "system"}};
  for (const auto& [lowest, name] : kLevels) {
    if (oom_score_adj >= lowest) return name;
  }
  return "native";
}

}  // namespace tracerd
