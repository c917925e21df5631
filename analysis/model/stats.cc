#include "analysis/model/stats.h"

#include "base/strings.h"

namespace tracerd {

std::vector<std::string> Stats::Describe(Severity severity) const {
  std::map<std::string_view, uint64_t> totals;
  for (const auto& [key, entry] : entries_) {
    if (entry.severity == severity && entry.value != 0) totals[entry.description] += entry.value;
  }
  std::vector<std::string> sentences;
  sentences.reserve(totals.size());
  for (const auto& [description, total] : totals)
    sentences.push_back(std::string(description) + ": " + FormatCount(total));
  return sentences;
}

}  // namespace tracerd
