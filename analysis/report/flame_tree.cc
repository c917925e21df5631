#include "analysis/report/flame_tree.h"

#include <fmt/format.h>

#include "analysis/model/stack_names.h"

namespace tracerd {
namespace {

constexpr size_t kDeepest = 200;
constexpr int64_t kThinnestPart = 2000;

void Prune(int64_t least, FlameNode* node) {
  std::erase_if(node->children, [&](const auto& child) { return child.second.weight < least; });
  for (auto& [name, child] : node->children) Prune(least, &child);
}

std::string DescribePlace(const NamedFrame& frame) {
  if (frame.file.empty()) return std::string(frame.module);
  const std::string line = frame.line == 0 ? "" : fmt::format(":{}", frame.line);
  const std::string module = frame.module.empty() ? "" : fmt::format(" of {}", frame.module);
  return fmt::format("{}{}{}", frame.file, line, module);
}

}  // namespace

Result<FlameNode> MakeFlameTree(const FlameGraph& graph, Database* database) {
  StackNames names(&database->trace());
  FlameNode root;
  RETURN_IF_ERROR(database->ForEachRow(graph.sql, [&](std::span<const Cell> row) {
    const int64_t weight = row[2].integer;
    if (row[1].is_null() || weight <= 0) return;
    root.weight += weight;
    FlameNode* node = &root.children[row[0].ToString()];
    node->weight += weight;
    std::vector<const NamedFrame*> stack = names.OfCallsite(row[1].integer);
    stack.resize(std::min(stack.size(), kDeepest));
    for (const NamedFrame* const frame : stack) {
      node = &node->children[frame->Describe()];
      if (node->weight == 0) node->place = DescribePlace(*frame);
      node->weight += weight;
      node->is_kernel = frame->is_kernel;
    }
  }));
  Prune(root.weight / kThinnestPart, &root);
  return root;
}

}  // namespace tracerd
