// What is pushed down into the column stores gives what SQLite gives over plain tables.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sqlite3.h>

#include <filesystem>
#include <random>

#include "analysis/sql/virtual_table.h"
#include "test/or_throw.h"
#include "test/queryable_trace.h"

namespace tracerd {
namespace {

using testing::HasSubstr;

// A database without any of our tables or functions, as `sqlite3` has it.
class PlainSqlite {
 public:
  explicit PlainSqlite(const std::string& path) { sqlite3_open(path.c_str(), &database_); }
  PlainSqlite(const PlainSqlite&) = delete;
  PlainSqlite& operator=(const PlainSqlite&) = delete;
  ~PlainSqlite() { sqlite3_close(database_); }

  sqlite3* get() const { return database_; }

  // The last row's first value, or the error.
  std::string Value(const std::string& sql) const {
    std::string value;
    const auto keep = [](void* kept, int, char** cells, char**) {
      *static_cast<std::string*>(kept) = cells[0] == nullptr ? "NULL" : cells[0];
      return 0;
    };
    const bool is_done = sqlite3_exec(database_, sql.c_str(), keep, &value, nullptr) == SQLITE_OK;
    return is_done ? value : sqlite3_errmsg(database_);
  }

 private:
  sqlite3* database_ = nullptr;
};

QueryableTrace RealTrace() { return QueryableTrace::FromFile("test/data/format-1.pftrace"); }

std::string ErrorOf(const QueryableTrace& trace, const std::string& sql) {
  return trace.database().ForEachRow(sql, [](std::span<const Cell>) {}).message();
}

QueryableTrace RandomTrace() {
  std::mt19937 random(3);
  std::string text;
  for (int event = 0; event < 300; ++event) {
    const int tid = 1 + static_cast<int>(random() % 4);
    const std::string payloads[] = {
        fmt::format("rss_stat {{ member: {} size: {} }}", random() % 4, random() % 9 << 12),
        fmt::format("signal_deliver {{ sig: {} }}", random() % 3),
        fmt::format("print {{ buf: 'B|{}|s{}' }}", tid, random() % 3),
        fmt::format("print {{ buf: 'E|{}' }}", tid),
        fmt::format("sched_switch {{ prev_pid: {} next_pid: {} }}", tid, 1 + random() % 4)};
    text += TextEvent(event / 3, tid, payloads[random() % 5], tid % 2);
  }
  return QueryableTrace::FromText(text);
}

TEST(Sql, FiltersAndOrdersMatchAPlainTable) {
  const QueryableTrace trace = RandomTrace();
  const std::pair<const char*, std::vector<const char*>> tables[] = {
      {"ftrace_event", {"id", "ts", "name", "utid", "cpu"}},
      {"counter", {"id", "ts", "track_id", "value"}},
      {"slice", {"id", "ts", "name", "track_id"}},
      {"sched", {"id", "ts", "utid"}},
      {"thread_state", {"ts", "utid"}},
      {"thread", {"utid", "upid", "name"}},
      {"args", {"arg_set_id", "key"}},
      {"\"kmem/rss_stat\"", {"ts", "utid", "member"}}};
  for (const auto& [table, columns] : tables) {
    trace.Rows(
        fmt::format("drop table if exists plain; create table plain as select * from {}", table));
    ASSERT_GT(trace.Number("select count(*) from plain"), 0) << table;
    for (const char* column : columns) {
      for (const char* condition :
           {"= 2", "= 2.0", "= 2.5", "= '2'", "> 2.5", "<= -1", ">= 50", "< 1e30", "> 'a'",
            "between 3 and 20", "in (1, 3, 's1')", "is null", "= null", "= 's1'", "= 'rss_stat'",
            "= 'S1' collate nocase", "> 9223372036854775807"}) {
        for (const char* order : {"", "desc"}) {
          const auto rows = [&](const char* from) {
            return trace.Rows(fmt::format("select {0} from {1} where {0} {2} order by {0} {3}",
                                          column, from, condition, order));
          };
          ASSERT_EQ(rows(table), rows("plain")) << table << " " << column << " " << condition;
        }
      }
    }
  }
}

// Only a column's first search takes this way.
TEST(Sql, SievedRowsMatchAPlainTable) {
  for (const char* query :
       {"select id from {} where name = 'rss_stat'", "select id from {} where name = 'none'",
        "select id from {} where cpu = 0 and ts > 20 order by id desc",
        "select id from {} where utid = 2.0 and name = 'print'",
        "select id from {} where name in ('print', 'rss_stat') order by 1"}) {
    const QueryableTrace trace = RandomTrace();
    trace.Rows("create table plain as select * from ftrace_event");
    EXPECT_EQ(trace.Rows(fmt::format(fmt::runtime(query), "ftrace_event")),
              trace.Rows(fmt::format(fmt::runtime(query), "plain")))
        << query;
  }
}

TEST(Sql, JoinsSearchAndDoNotScan) {
  const QueryableTrace trace = RandomTrace();
  for (const char* join :
       {"counter c join counter_track t on c.track_id = t.id", "sched join thread using (utid)",
        "ftrace_event join args using (arg_set_id)", "slice a join slice b on a.parent_id = b.id",
        "counter join sched using (ts)"}) {
    EXPECT_THAT(trace.Rows(fmt::format("explain query plan select * from {}", join)),
                testing::ContainsRegex(";.* INDEX [0-9]+:[^;]"))
        << join;
  }
}

TEST(Sql, GroupsDescendWhenAsked) {
  EXPECT_EQ(RealTrace().Rows("select utid from (select utid, count(*) from ftrace_event group by "
                             "utid order by utid desc limit 3)"),
            "74; 73; 72");
}

TEST(Sql, AJoinOnAnyEqualityReadsEachRowAFewTimes) {
  static constexpr uint32_t kRows = 1000;
  int64_t reads = 0;
  std::string text;
  const auto column = [&](const char* name, Column::Type type, auto get) {
    return Column{name, type, [&reads, get](uint32_t row) {
                    ++reads;
                    return get(row);
                  }};
  };
  const auto as_text = [&](uint32_t row) { return Cell::Text(text = fmt::to_string(row)); };
  const Window whole;
  const PlainSqlite database(":memory:");
  OrThrow(AddVirtualTable(
      database.get(),
      {.name = "t",
       .size = [] { return kRows; },
       .columns =
           {column("whole", Column::Type::kInteger,
                   [](uint32_t row) { return Cell::Integer(row); }),
            column("gappy", Column::Type::kInteger,
                   [](uint32_t row) { return row == 0 ? Cell() : Cell::Integer(row); }),
            column("real", Column::Type::kReal, [](uint32_t row) { return Cell::Real(row / 2.0); }),
            column("text", Column::Type::kText, as_text),
            column("pointer", Column::Type::kNull,
                   [](uint32_t row) { return row == 0 ? Cell::Text("f") : Cell::Integer(row); })}},
      whole));
  for (const char* condition : {"a.whole is b.whole", "a.gappy is b.gappy", "a.text is b.text",
                                "a.real = b.real", "a.pointer = b.pointer", "a.text = b.whole",
                                "a.whole = b.rowid", "a.gappy is not distinct from b.gappy"}) {
    reads = 0;
    EXPECT_EQ(
        database.Value(fmt::format("select count(*) from t a cross join t b on {}", condition)),
        "1000")
        << condition;
    EXPECT_LT(reads, 10 * kRows) << condition;
  }
}

TEST(Sql, VacuumIntoWritesWhatAnySqliteReads) {
  const QueryableTrace trace = RealTrace();
  const std::string path = testing::TempDir() + "/export.db";
  trace.Rows(
      fmt::format("create table mine as select 7; create view seen as select * from process;\n"
                  "/* Save it. */ VACUUM main -- All of it.\n INTO '{}' || '';",
                  path));
  const PlainSqlite copy(path);
  EXPECT_EQ(copy.Value("pragma integrity_check"), "ok");
  for (const std::string& table : trace.database().TableNames()) {
    const std::string count = "select count(*) from " + QuoteIdentifier(table);
    EXPECT_EQ(copy.Value(count), trace.Rows(count)) << table;
  }
  EXPECT_EQ(copy.Value("select name || ' ' || comm || ' ' || anon_rss from \"oom/mark_victim\" v "
                       "join ftrace_event e on e.id = v.rowid"),
            "mark_victim hog 3968");

  const uintmax_t size = std::filesystem::file_size(path);
  EXPECT_THAT(ErrorOf(trace, fmt::format("vacuum into '{}'", path)), HasSubstr("already exists"));
  EXPECT_EQ(std::filesystem::file_size(path), size);
  EXPECT_THAT(ErrorOf(trace, "vacuum into null"), HasSubstr("needs a file's name"));
}

TEST(Functions, WallTimeFollowsTheClockSnapshot) {
  const QueryableTrace trace = QueryableTrace::FromText(
      "packet { clock_snapshot { clocks { clock_id: 6 timestamp: 5000000000 } "
      "clocks { clock_id: 1 timestamp: 1700000000000000000 } } }");
  EXPECT_EQ(trace.Rows("select wall_time(6250000000), wall_time(6.25e9)"),
            "2023-11-14T22:13:21.250Z 2023-11-14T22:13:21.250Z");
  EXPECT_EQ(trace.Rows("select wall_time(null), wall_time('a'), wall_time(9223372036854775807)"),
            "NULL NULL NULL");
  EXPECT_EQ(RandomTrace().Rows("select wall_time(1)"), "NULL");
}

TEST(Functions, PercentilesInterpolateAndLeaveNullsOut) {
  const QueryableTrace trace = RandomTrace();
  trace.Rows("create table v(x); insert into v values (40), (10), (null), (30), (20)");
  EXPECT_EQ(trace.Rows("select median(x), percentile(x, 0), percentile(x, 25), percentile(x, 100) "
                       "from v"),
            "25 10 17.5 40");
  EXPECT_EQ(trace.Rows("select median(x) from v group by x > 10"), "NULL; 10; 30");
  EXPECT_EQ(trace.Rows("select median(x) from v where 0"), "NULL");
  EXPECT_EQ(trace.Rows("select median(x) over (order by rowid rows 1 preceding) from v"),
            "40; 25; 10; 30; 25");
}

TEST(Functions, APercentileOfNonsenseIsAnError) {
  const QueryableTrace trace = RandomTrace();
  EXPECT_THAT(ErrorOf(trace, "select percentile(ts, 101) from sched"), HasSubstr("0 to 100"));
  EXPECT_THAT(ErrorOf(trace, "select percentile(ts, cpu) from sched"), HasSubstr("the same"));
  EXPECT_THAT(ErrorOf(trace, "select median(name) from slice"), HasSubstr("take numbers"));
}

}  // namespace
}  // namespace tracerd
