// A table as functions from a row's position to its values. The data stays where it is.

#ifndef TRACERD_ANALYSIS_SQL_TABLE_H_
#define TRACERD_ANALYSIS_SQL_TABLE_H_

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/sql/cell.h"

namespace tracerd {

struct Column {
  // kNull for one whose values differ in type.
  using Type = Cell::Type;

  std::string name;
  Type type = Type::kInteger;
  std::function<Cell(uint32_t row)> get;
  // It holds integers that never fall, so ranges of it are found by bisection.
  bool is_sorted = false;
  // A quicker way to the first row with at least that value. It may return more than the size.
  std::function<uint32_t(int64_t value)> lower_bound;
};

struct Table {
  std::string name;
  // It is called before any other function, and may do the work that was put off.
  std::function<uint32_t()> size;
  std::vector<Column> columns;
  // It rises with the position, and is the position itself if this is empty.
  std::function<int64_t(uint32_t row)> rowid;
};

// The position of a row.
inline Column IdColumn(std::string name) {
  return {std::move(name), Cell::Type::kInteger, [](uint32_t row) { return Cell::Integer(row); },
          true,
          [](int64_t id) { return static_cast<uint32_t>(std::clamp<int64_t>(id, 0, kNone)); }};
}

// One of Perfetto's columns that kernel traces leave empty.
inline Column EmptyColumn(std::string name, Column::Type type = Column::Type::kInteger) {
  return {std::move(name), type, [](uint32_t) { return Cell(); }};
}

inline Cell IdCell(uint32_t id) { return id == kNone ? Cell() : Cell::Integer(id); }

// Makes the columns of a table over a list of structures. Each `get` takes a structure, or is a
// pointer to its member.
template <typename List>
class TableBuilder {
 public:
  TableBuilder(std::string name, const TraceModel& trace, const List& rows)
      : strings_(trace.strings), rows_(rows), table_{std::move(name), [&rows] {
                                                       return static_cast<uint32_t>(rows.size());
                                                     }} {}

  TableBuilder& Add(Column column) {
    table_.columns.push_back(std::move(column));
    return *this;
  }

  template <typename Get>
  TableBuilder& Integer(std::string name, Get get) {
    return Converted(std::move(name), Column::Type::kInteger, get,
                     [](auto value) { return Cell::Integer(value); });
  }

  template <typename Get>
  TableBuilder& Sorted(std::string name, Get get) {
    Integer(std::move(name), get).table_.columns.back().is_sorted = true;
    return *this;
  }

  // kNone is NULL.
  template <typename Get>
  TableBuilder& Id(std::string name, Get get) {
    return Converted(std::move(name), Column::Type::kInteger, get, IdCell);
  }

  template <typename Get>
  TableBuilder& Real(std::string name, Get get) {
    return Converted(std::move(name), Column::Type::kReal, get, Cell::Real);
  }

  // From a StringId.
  template <typename Get>
  TableBuilder& Name(std::string name, Get get) {
    return Converted(std::move(name), Column::Type::kText, get, [&strings = strings_](StringId id) {
      return id == StringId::kNull ? Cell() : Cell::Text(strings[id]);
    });
  }

  // From a view. An empty one is NULL.
  template <typename Get>
  TableBuilder& Text(std::string name, Get get) {
    return Converted(std::move(name), Column::Type::kText, get, [](std::string_view text) {
      return text.empty() ? Cell() : Cell::Text(text);
    });
  }

  Table Build() { return std::move(table_); }

 private:
  template <typename Get, typename Convert>
  TableBuilder& Converted(std::string name, Column::Type type, Get get, Convert convert) {
    return Add({std::move(name), type, [&rows = rows_, get, convert](uint32_t row) {
                  return convert(std::invoke(get, rows[row]));
                }});
  }

  const StringPool& strings_;
  const List& rows_;
  Table table_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_TABLE_H_
