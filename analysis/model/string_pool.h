// Each distinct string once, under a small number. A week has millions, so it spills as tables do.

#ifndef TRACERD_ANALYSIS_MODEL_STRING_POOL_H_
#define TRACERD_ANALYSIS_MODEL_STRING_POOL_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "analysis/model/region.h"

namespace tracerd {

enum class StringId : uint32_t { kNull = 0 };

class StringPool {
 public:
  StringPool();

  StringId Intern(std::string_view text);
  // Empty for kNull. It lasts as long as the pool.
  std::string_view operator[](StringId id) const { return strings_[static_cast<uint32_t>(id)]; }

 private:
  // The slot that has this text, or else the free one where it belongs.
  StringId& FindSlot(std::string_view text);
  void Rehash(uint32_t slot_count);

  Arena letters_;
  Rows<std::string_view> strings_;
  // A hash table with open addressing, at most half full. Its size is a power of two.
  std::unique_ptr<Rows<StringId>> slots_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_STRING_POOL_H_
