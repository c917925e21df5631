// The rows of each tab, sorted and filtered.

#ifndef TRACERD_ANALYSIS_TOP_LISTS_H_
#define TRACERD_ANALYSIS_TOP_LISTS_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/top/scene.h"

namespace tracerd::top {

struct ListRow {
  // It stays the same from one moment to the next.
  std::string id;
  // These two are as wide as the screen, less two columns.
  std::string text;
  // What it opens to.
  std::function<std::vector<std::string>()> describe;
  // Where zooming in on it leads.
  std::string cgroup;
  std::optional<int64_t> time;

  // The filter looks in here.
  std::string words;
  // An incident's growth is its size, and its size is its time.
  int64_t size = 0;
  int64_t growth = 0;
  bool is_cache = false;
};

struct List {
  std::string heading;
  std::vector<ListRow> rows;
};

// The scene and the choices must outlive it.
List MakeList(const Scene& scene, const Choices& choices, int width);

}  // namespace tracerd::top

#endif  // TRACERD_ANALYSIS_TOP_LISTS_H_
