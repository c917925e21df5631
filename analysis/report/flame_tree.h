#ifndef TRACERD_ANALYSIS_REPORT_FLAME_TREE_H_
#define TRACERD_ANALYSIS_REPORT_FLAME_TREE_H_

#include <cstdint>
#include <map>
#include <string>

#include "analysis/report/report.h"

namespace tracerd {

// A line of a function, and all that was called from there.
struct FlameNode {
  int64_t weight = 0;
  bool is_kernel = false;
  // Its source file's whole path with the line, and its module, as far as they are known.
  std::string place;
  // By their names, which are those that a report's sentences and tables give to code.
  std::map<std::string, FlameNode> children;
};

// Without the nodes that would be too thin to see, or too deep. Their weight stays in their
// parents.
Result<FlameNode> MakeFlameTree(const FlameGraph& graph, Database* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_FLAME_TREE_H_
