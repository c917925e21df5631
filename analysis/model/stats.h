// Counts of what was lost, damaged or not understood: the `stats` table.

#ifndef TRACERD_ANALYSIS_MODEL_STATS_H_
#define TRACERD_ANALYSIS_MODEL_STATS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tracerd {

class Stats {
 public:
  enum class Severity { kInfo, kDataLoss, kError };

  struct Entry {
    Severity severity = Severity::kInfo;
    std::string description;
    int64_t value = 0;
  };

  // A name, and a CPU or buffer.
  using Key = std::pair<std::string, std::optional<uint32_t>>;

  // The reference lasts as long as this does. The description says what is counted.
  int64_t& Counter(std::string_view name, Severity severity, std::string_view description,
                   std::optional<uint32_t> index = {}) {
    return entries_.try_emplace(Key(name, index), Entry{severity, std::string(description)})
        .first->second.value;
  }

  // "DESCRIPTION: TOTAL" for each that is not zero.
  std::vector<std::string> Describe(Severity severity) const;

  const std::map<Key, Entry>& entries() const { return entries_; }

 private:
  std::map<Key, Entry> entries_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_STATS_H_
