// Each distinct string once, under a small number.

#ifndef TRACERD_ANALYSIS_MODEL_STRING_POOL_H_
#define TRACERD_ANALYSIS_MODEL_STRING_POOL_H_

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tracerd {

enum class StringId : uint32_t { kNull = 0 };

class StringPool {
 public:
  StringId Intern(std::string_view text) {
    if (const auto found = ids_.find(text); found != ids_.end()) return found->second;
    const auto id = static_cast<StringId>(strings_.size());
    ids_.emplace(strings_.emplace_back(text), id);
    return id;
  }

  // Empty for kNull. It lasts as long as the pool.
  std::string_view operator[](StringId id) const { return strings_[static_cast<uint32_t>(id)]; }

 private:
  std::deque<std::string> strings_{""};
  std::unordered_map<std::string_view, StringId> ids_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_STRING_POOL_H_
