#include "analysis/model/string_pool.h"

namespace tracerd {

StringPool::StringPool() {
  strings_.Add("");
  Rehash(1024);
}

StringId StringPool::Intern(std::string_view text) {
  if (strings_.size() > slots_->size() / 2) Rehash(slots_->size() * 2);
  StringId& slot = FindSlot(text);
  if (slot == StringId::kNull)
    slot = static_cast<StringId>(strings_.Add(text.empty() ? "" : letters_.Keep(text)));
  return slot;
}

StringId& StringPool::FindSlot(std::string_view text) {
  for (size_t place = std::hash<std::string_view>()(text);; ++place) {
    StringId& slot = (*slots_)[place & (slots_->size() - 1)];
    if (slot == StringId::kNull || (*this)[slot] == text) return slot;
  }
}

void StringPool::Rehash(uint32_t slot_count) {
  slots_ = std::make_unique<Rows<StringId>>();
  slots_->At(slot_count - 1);
  for (uint32_t id = 1; id < strings_.size(); ++id)
    FindSlot(strings_[id]) = static_cast<StringId>(id);
}

}  // namespace tracerd
