#include "analysis/sql/column_index.h"

#include <algorithm>
#include <cmath>

namespace tracerd {
namespace {

bool MayBeNumber(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789+-.eE \t\n\v\f\r") == text.npos;
}

}  // namespace

Cell ToKey(const Cell& value) {
  if (value.type != Cell::Type::kReal) return value;
  if (std::isnan(value.real)) return {};
  const std::optional<int64_t> whole = AsWholeNumber(value.real);
  return whole ? Cell::Integer(*whole) : value;
}

ColumnIndex::ColumnIndex(const Column& column, uint32_t size) {
  Rows<uint32_t> group_of_row;
  group_of_row.Reserve(size);
  rows_.Reserve(size);
  for (uint32_t row = 0; row < size; ++row) {
    const uint32_t group = GroupOf(ToKey(column.get(row)));
    group_of_row.Add(group);
    ++groups_[group].size;
    rows_.Add(0);
  }
  uint32_t next = std::exchange(groups_[kNullGroup].size, 0);
  const auto place = [&]<typename Key>(const std::unordered_map<Key, uint32_t>& groups) {
    std::vector<std::pair<Key, uint32_t>> sorted(groups.begin(), groups.end());
    std::ranges::sort(sorted);
    for (const auto& [key, group] : sorted) {
      groups_[group].start = next;
      next += std::exchange(groups_[group].size, 0);
    }
  };
  place(by_integer_);
  place(by_real_);
  place(by_text_);
  for (uint32_t row = 0; row < size; ++row) {
    Group& group = groups_[group_of_row[row]];
    rows_[group.start + group.size++] = row;
  }
}

uint32_t ColumnIndex::GroupOf(const Cell& key) {
  if (key.is_null()) return kNullGroup;
  const auto fresh = static_cast<uint32_t>(groups_.size());
  uint32_t group = fresh;
  if (key.type == Cell::Type::kInteger) {
    group = by_integer_.try_emplace(key.integer, fresh).first->second;
  } else if (key.type == Cell::Type::kReal) {
    group = by_real_.try_emplace(key.real, fresh).first->second;
  } else if (const auto found = by_text_.find(key.text); found != by_text_.end()) {
    group = found->second;
  } else {
    by_text_.emplace(texts_[texts_.Intern(key.text)], fresh);
    if (MayBeNumber(key.text)) has_numeric_text_ = true;
  }
  if (group == fresh) groups_.emplace_back();
  return group;
}

std::span<const uint32_t> ColumnIndex::RowsOf(uint32_t group) const {
  return rows().subspan(groups_[group].start, groups_[group].size);
}

std::span<const uint32_t> ColumnIndex::Find(const Cell& key) const {
  const auto look_up = [&](const auto& groups, const auto& value) {
    const auto found = groups.find(value);
    return found == groups.end() ? std::span<const uint32_t>() : RowsOf(found->second);
  };
  if (key.is_null()) return RowsOf(kNullGroup);
  if (key.type == Cell::Type::kInteger) return look_up(by_integer_, key.integer);
  if (key.type == Cell::Type::kReal) return look_up(by_real_, key.real);
  return look_up(by_text_, key.text);
}

}  // namespace tracerd
