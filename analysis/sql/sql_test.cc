// What is pushed down into the column stores gives what SQLite gives over plain tables.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "test/queryable_trace.h"

namespace tracerd {
namespace {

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

}  // namespace
}  // namespace tracerd
