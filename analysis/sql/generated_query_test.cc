// A virtual table tells SQLite which rows to look at and that they are in order, and SQLite trusts
// it. So seeded random queries, of every form that is pushed down, run both on our tables and on
// plain copies of them, and must give the same rows.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

#include "analysis/sql/virtual_table.h"
#include "base/strings.h"
#include "test/or_throw.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using Texts = std::vector<std::string>;

// With each value's type, which the rows' text alone would hide.
Texts RowsOf(const QueryableTrace& trace, const std::string& sql) {
  Texts rows;
  OrThrow(trace.database().ForEachRow(sql, [&](std::span<const Cell> cells) {
    std::string& row = rows.emplace_back();
    for (const Cell& cell : cells)
      row += fmt::format("{}:{} ", static_cast<int>(cell.type), cell.ToString());
  }));
  return rows;
}

Texts FirstColumnOf(const QueryableTrace& trace, const std::string& sql) {
  Texts values;
  OrThrow(trace.database().ForEachRow(
      sql, [&](std::span<const Cell> cells) { values.push_back(cells[0].ToString()); }));
  return values;
}

// In its text, @ stands for the schema.
struct Query {
  std::string On(std::string_view schema) const {
    std::string text;
    for (const char letter : sql) text += letter == '@' ? schema : std::string_view(&letter, 1);
    return text;
  }

  std::string sql;
  // Whether the query settles the order of its rows.
  bool is_ordered = false;
};

class QueryMaker {
 public:
  // It copies the tables into the schema `plain`.
  QueryMaker(const QueryableTrace& trace, uint32_t seed) : trace_(trace), random_(seed) {
    trace.Rows("attach ':memory:' as plain");
    for (const std::string& name : trace.database().TableNames()) {
      PlainTable table = {QuoteIdentifier(name)};
      for (const std::string& column : FirstColumnOf(
               trace, fmt::format("select name from pragma_table_info('{}', 'main')", name)))
        table.columns.push_back(QuoteIdentifier(column));
      trace.Rows(
          fmt::format("create table plain.{0} as select * from main.{0} limit 0;"
                      "insert into plain.{0} (rowid, {1}) select rowid, * from main.{0}",
                      table.name, Join(table.columns, ", ")));
      table.columns.emplace_back("rowid");
      table.size = trace.Number("select count(*) from plain." + table.name);
      if (table.size == 0) continue;
      // Only a table of some size is searched by an index, so those are picked more often.
      tables_.insert(tables_.end(), table.size > 100 ? 4 : 1, table);
    }
  }

  Query Next() {
    const PlainTable& table = Pick(tables_);
    const std::string& key = Pick(table.columns);
    const std::string from = fmt::format("from @.{} a {}", table.name, Where(table));
    const std::string direction =
        Pick(Texts{"", "asc", "desc", "desc", "nulls last", "desc nulls first"});
    const std::string limit = Pick(Texts{"", "limit 3", "limit 5 offset 2"});
    switch (random_() % 9) {
      case 0:
        return {fmt::format("select rowid, {} {}", key, from)};
      case 1:
        return {fmt::format("select {0} {1} order by {0} {2} {3}", key, from, direction, limit),
                true};
      case 2:
        return {
            fmt::format("select {0}, count(*), max(rowid) {1} group by {0} order by {0} {2} {3}",
                        key, from, direction, limit),
            true};
      case 3:
        return {fmt::format("select {0}, {1}, count(*) {2} group by {0}, {1}", key,
                            Pick(table.columns), from)};
      case 4:
        return {fmt::format("select distinct {0} {1} order by {0} {2} {3}", key, from, direction,
                            limit),
                true};
      case 5:
        return {fmt::format("select {}({}) {}", Pick(Texts{"min", "max"}), key, from)};
      case 6:
        return {fmt::format("select rowid, rank() over (order by {} {}) {}", key, direction, from)};
      default:
        return MakeJoin(table, key, direction);
    }
  }

 private:
  struct PlainTable {
    std::string name;
    Texts columns;
    int64_t size = 0;
  };

  template <typename Item>
  const Item& Pick(const std::vector<Item>& items) {
    return items[random_() % items.size()];
  }

  // Mostly one that the column has, or has in another type or nearly.
  std::string Value(const PlainTable& table, const std::string& column) {
    if (random_() % 6 == 0)
      return Pick(Texts{"null", "0", "-1", "2.5", "1e30", "-1e30", "9223372036854775807", "'a'",
                        "''", "x'61'", "' 1'", "'1.0'"});
    const std::string value = trace_.Rows(
        fmt::format("select replace(quote({}), 'Inf', '9e999') from plain.{} limit 1 offset {}",
                    column, table.name, random_() % table.size));
    if (value.find('@') != std::string::npos) return "null";
    return fmt::format(
        fmt::runtime(Pick(Texts{"{}", "{}", "{}", "{}", "({} + 0.5)", "({} + 0.0)", "({} || '')",
                                "cast({} as text)", "cast({} as integer)", "upper({})"})),
        value);
  }

  std::string Condition(const PlainTable& table) {
    const std::string& column = Pick(table.columns);
    const std::string test =
        Pick(Texts{"= {}", "= {}", "is {}", "is {}", "is not {}", "is null", "< {}", "<= {}",
                   "> {}", ">= {}", "between {} and {}", "in ({}, {})", "= {} collate nocase"});
    const std::string first = Value(table, column);
    const std::string second = Value(table, column);
    return fmt::format("a.{} {}", column, fmt::format(fmt::runtime(test), first, second));
  }

  std::string Where(const PlainTable& table) {
    Texts conditions(random_() % 3);
    for (std::string& condition : conditions) condition = Condition(table);
    if (conditions.empty()) return "";
    return "where " + Join(conditions, random_() % 4 == 0 ? " or " : " and ");
  }

  // Of a few rows with a whole table, since the plain copies have no indices.
  Query MakeJoin(const PlainTable& table, const std::string& key, const std::string& direction) {
    const bool is_self_join = random_() % 2 == 0;
    const PlainTable& other = is_self_join ? table : Pick(tables_);
    const std::string& other_key = is_self_join ? key : Pick(other.columns);
    const std::string kind = Pick(Texts{"join", "left join", "cross join"});
    const std::string test = Pick(Texts{"=", "=", "is", "is", "<", ">="});
    const uint64_t remainder = random_() % 7;
    return {fmt::format("select b.rowid, count(a.rowid), sum(a.rowid) from @.{} b {} @.{} a "
                        "on a.{} {} b.{} where b.rowid % {} = {} group by 1 order by 1 {}",
                        other.name, kind, table.name, key, test, other_key, other.size / 4 + 7,
                        remainder, direction),
            true};
  }

  const QueryableTrace& trace_;
  std::mt19937 random_;
  std::vector<PlainTable> tables_;
};

// A column's first search differs from the later ones, so each seed starts afresh.
void CompareWithPlainCopies(const std::function<QueryableTrace()>& open, uint32_t seeds) {
  constexpr uint32_t kQueriesPerSeed = 500;
  uint32_t with_rows = 0;
  for (uint32_t seed = 1; seed <= seeds; ++seed) {
    const QueryableTrace trace = open();
    QueryMaker maker(trace, seed);
    for (uint32_t count = 0; count < kQueriesPerSeed; ++count) {
      const Query query = maker.Next();
      Texts ours = RowsOf(trace, query.On("main"));
      Texts plain = RowsOf(trace, query.On("plain"));
      if (!query.is_ordered) {
        std::ranges::sort(ours);
        std::ranges::sort(plain);
      }
      ASSERT_EQ(ours, plain) << "seed " << seed << ": " << query.On("main");
      if (!ours.empty()) ++with_rows;
    }
  }
  EXPECT_GT(with_rows, seeds * kQueriesPerSeed / 2);
}

TEST(GeneratedQueries, MatchPlainCopiesOfARealTrace) {
  CompareWithPlainCopies([] { return QueryableTrace::FromFile("test/data/format-1.pftrace"); }, 3);
}

// It has what a real one seldom does: equal times, fractions, and numbers mixed with text.
QueryableTrace AwkwardTrace() {
  std::mt19937 random(3);
  const Texts numbers = {"1", "-1", "0", "2.5", "1e19", "-0.0", "01"};
  std::string text;
  for (int event = 0; event < 700; ++event) {
    const int tid = 1 + static_cast<int>(random() % 4);
    const uint64_t small = random() % 4;
    const std::string& number = numbers[random() % numbers.size()];
    const auto mixed = [](const std::string& value) {
      return fmt::format("generic {{ event_name: 'mixed' field {{ name: 'x' {} }} }}", value);
    };
    const std::string payloads[] = {
        fmt::format("rss_stat {{ member: {} size: {} }}", small, tid << 12),
        fmt::format("print {{ buf: 'C|{}|{}|{}' }}", tid, small, number),
        fmt::format("print {{ buf: 'B|{}|{}' }}", tid, small == 0 ? "Name" : number),
        fmt::format("print {{ buf: 'E|{}' }}", tid),
        mixed(fmt::format("int_value: {}", small)),
        mixed(fmt::format("str_value: '{}'", small == 0 ? "name" : number)),
        fmt::format("sched_switch {{ prev_pid: {} next_pid: {} }}", tid, 1 + small)};
    text += TextEvent(event / 3, tid, payloads[random() % std::size(payloads)], tid % 2);
  }
  return QueryableTrace::FromText(text);
}

TEST(GeneratedQueries, MatchPlainCopiesOfAnAwkwardTrace) {
  CompareWithPlainCopies(AwkwardTrace, 20);
}

}  // namespace
}  // namespace tracerd
