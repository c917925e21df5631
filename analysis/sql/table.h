// A table as functions from a row's position to its values. The data stays where it is.

#ifndef TRACERD_ANALYSIS_SQL_TABLE_H_
#define TRACERD_ANALYSIS_SQL_TABLE_H_

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "analysis/model/trace_model.h"
#include "analysis/model/window.h"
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
  using RowTest = std::function<bool(const Window&, uint32_t row)>;

  std::string name;
  // It is called before any other function, and may do the work that was put off.
  std::function<uint32_t()> size;
  std::vector<Column> columns;
  // It rises with the position, and is the position itself if this is empty.
  std::function<int64_t(uint32_t row)> rowid;
  // Queries see only the rows that are in the window's time, and of its processes. Either may be
  // empty: tasks all stay, so that the sender of a signal has a name, and summaries are of the
  // window already.
  RowTest is_in_time;
  RowTest is_of_processes;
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

// An end that comes after the window is NULL.
inline std::optional<int64_t> EndWithin(const Window& window, std::optional<int64_t> ts) {
  return ts <= window.to_ts ? ts : std::nullopt;
}

// Makes the columns of a table over a list of structures. Each `get` takes a structure, or is a
// pointer to its member.
template <typename List>
class TableBuilder {
 public:
  TableBuilder(std::string name, const TraceModel& trace, const List& rows)
      : trace_(trace), rows_(rows), table_{std::move(name), [&rows] {
                                             return static_cast<uint32_t>(rows.size());
                                           }} {}

  // The table keeps the list alive.
  TableBuilder(std::string name, const TraceModel& trace, std::shared_ptr<List> rows)
      : TableBuilder(std::move(name), trace, *rows) {
    table_.size = [rows] { return static_cast<uint32_t>(rows->size()); };
  }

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

  // The sorted column `ts`, by which a window has a row or not.
  TableBuilder& Time() {
    table_.is_in_time = [&rows = rows_](const Window& window, uint32_t row) {
      return window.HasTime(rows[row].ts);
    };
    return Sorted("ts", [](const auto& row) { return row.ts; });
  }

  // The same, for rows that last: a window also has those that began before it and reach into it.
  // One that is kUnfinished lasts until the next of its series, which is a number or kNone.
  template <typename GetDuration, typename GetSeries>
  TableBuilder& Span(GetDuration duration_of, GetSeries series_of) {
    const auto last_of_series = std::make_shared<Rows<uint32_t>>();
    Time().table_.is_in_time = [=, &rows = rows_](const Window& window, uint32_t row) {
      const int64_t ts = rows[row].ts;
      if (ts >= window.from_ts) return ts <= window.to_ts;
      const int64_t duration = std::invoke(duration_of, rows[row]);
      if (duration != kUnfinished) return duration > window.from_ts - ts;
      if (std::invoke(series_of, rows[row]) == kNone) return true;
      if (last_of_series->empty()) {
        for (uint32_t id = 0; id < rows.size() && rows[id].ts < window.from_ts; ++id)
          last_of_series->At(std::invoke(series_of, rows[id])) = id;
      }
      return (*last_of_series)[std::invoke(series_of, rows[row])] == row;
    };
    return *this;
  }

  // Says whose each row is. `get` gives an Owner. Only those of tasks are ever hidden.
  template <typename Get>
  TableBuilder& OwnedBy(Get get) {
    table_.is_of_processes = [get, &trace = trace_, &rows = rows_](const Window& window,
                                                                   uint32_t row) {
      const Owner owner = std::invoke(get, rows[row]);
      if (owner.kind == Owner::Kind::kThread)
        return window.HasProcess(trace.threads[owner.id].upid);
      return owner.kind != Owner::Kind::kProcess || window.HasProcess(owner.id);
    };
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
    return Converted(std::move(name), Column::Type::kText, get,
                     [&strings = trace_.strings](StringId id) {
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

  // From a string that `get` makes. An empty one is NULL.
  template <typename Get>
  TableBuilder& MadeText(std::string name, Get get) {
    // A cell is used before its column's next one is read.
    const auto kept = std::make_shared<std::string>();
    return Text(std::move(name),
                [=](const auto& row) -> std::string_view { return *kept = get(row); });
  }

  Table Build() { return std::move(table_); }

 private:
  template <typename Get, typename Convert>
  TableBuilder& Converted(std::string name, Column::Type type, Get get, Convert convert) {
    return Add({std::move(name), type, [&rows = rows_, get, convert](uint32_t row) {
                  return convert(std::invoke(get, rows[row]));
                }});
  }

  const TraceModel& trace_;
  const List& rows_;
  Table table_;
};

// A list that is worked out when it is first read. `make` gives one, or a reference to one.
template <typename Make>
class LazyList {
 public:
  explicit LazyList(Make make) : make_(std::move(make)) {}

  size_t size() const { return Get().size(); }
  decltype(auto) operator[](uint32_t row) const { return Get()[row]; }

 private:
  struct Kept {
    std::invoke_result_t<Make> list;
  };

  const auto& Get() const {
    if (kept_ == nullptr) kept_ = std::make_unique<Kept>(Kept{make_()});
    return kept_->list;
  }

  Make make_;
  mutable std::unique_ptr<Kept> kept_;
};

template <typename Make>
TableBuilder<LazyList<Make>> LazyTable(std::string name, const TraceModel& trace, Make make) {
  return {std::move(name), trace, std::make_shared<LazyList<Make>>(std::move(make))};
}

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_TABLE_H_
