#include "analysis/sql/column_index.h"

#include <algorithm>

namespace tracerd {

ColumnIndex::ColumnIndex(const Column& column, uint32_t size) {
  Rows<uint32_t> group_of_row;
  group_of_row.Reserve(size);
  rows_.Reserve(size);
  for (uint32_t row = 0; row < size; ++row) {
    const uint32_t group = GroupOf(column.get(row));
    group_of_row.Add(group);
    ++groups_[group].size;
    rows_.Add(0);
  }
  uint32_t next = std::exchange(groups_[0].size, 0);
  const auto place = [&]<typename Key>(const std::unordered_map<Key, uint32_t>& groups) {
    std::vector<std::pair<Key, uint32_t>> sorted(groups.begin(), groups.end());
    std::ranges::sort(sorted);
    for (const auto& [key, group] : sorted) {
      groups_[group].start = next;
      next += std::exchange(groups_[group].size, 0);
    }
  };
  place(by_integer_);
  place(by_text_);
  for (uint32_t row = 0; row < size; ++row) {
    Group& group = groups_[group_of_row[row]];
    rows_[group.start + group.size++] = row;
  }
}

uint32_t ColumnIndex::GroupOf(const Cell& value) {
  if (value.is_null()) return 0;
  const auto fresh = static_cast<uint32_t>(groups_.size());
  uint32_t group = fresh;
  if (value.type == Cell::Type::kInteger) {
    group = by_integer_.try_emplace(value.integer, fresh).first->second;
  } else if (const auto found = by_text_.find(value.text); found != by_text_.end()) {
    group = found->second;
  } else {
    by_text_.emplace(texts_[texts_.Intern(value.text)], fresh);
  }
  if (group == fresh) groups_.emplace_back();
  return group;
}

std::span<const uint32_t> ColumnIndex::Find(const Cell& value) const {
  const auto in = [&](const auto& groups, const auto& key) {
    const auto found = groups.find(key);
    return found == groups.end()
               ? std::span<const uint32_t>()
               : rows().subspan(groups_[found->second].start, groups_[found->second].size);
  };
  return value.type == Cell::Type::kInteger ? in(by_integer_, value.integer)
                                            : in(by_text_, value.text);
}

}  // namespace tracerd
