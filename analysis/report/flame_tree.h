#ifndef TRACERD_ANALYSIS_REPORT_FLAME_TREE_H_
#define TRACERD_ANALYSIS_REPORT_FLAME_TREE_H_

#include <cstdint>
#include <map>
#include <string>

#include "analysis/report/report.h"

namespace tracerd {

// A function, and all that it has called.
struct FlameNode {
  int64_t weight = 0;
  bool is_kernel = false;
  // By their functions.
  std::map<std::string, FlameNode> children;
};

// Without the nodes that would be too thin to see, or too deep. Their weight stays in their
// parents.
Result<FlameNode> MakeFlameTree(const FlameGraph& graph, Database* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_FLAME_TREE_H_
