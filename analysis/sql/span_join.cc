// The two tables are read and joined when a cursor is first used, and the result is kept while any
// cursor is open. So each statement sees them as they are then. For a correlated subquery, SQLite
// opens each cursor before it closes the one before, and the join is made only once.

#include "analysis/sql/span_join.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "analysis/sql/span_overlaps.h"
#include "analysis/sql/virtual_table.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

// The other columns follow: the left table's, then the right one's.
enum FixedColumn : int { kTs, kDur, kPartition };

struct Source {
  // As the user wrote it, which is SQL.
  std::string table;
  // Empty if there is none.
  std::string partition;
  bool has_duration = false;
  bool keeps_unmatched = false;
  // Besides ts, dur and the partition.
  std::vector<std::string> columns;
  std::vector<std::string> declarations;
};

struct Joined {
  bool is_loaded = false;
  StringPool texts;
  // For each source, its rows one after another.
  std::array<Rows<Cell>, 2> cells;
  Rows<Overlap> overlaps;
};

struct JoinTable : sqlite3_vtab {
  const std::string& partition() const {
    return sources[sources[0].partition.empty() ? 1 : 0].partition;
  }

  sqlite3* database = nullptr;
  std::array<Source, 2> sources;
  bool is_being_read = false;
  std::weak_ptr<Joined> joined;
};

struct Cursor : sqlite3_vtab_cursor {
  std::shared_ptr<Joined> joined;
  uint32_t next = 0;
  uint32_t end = 0;
};

bool IsSameName(std::string_view a, std::string_view b) {
  return a.size() == b.size() &&
         sqlite3_strnicmp(a.data(), b.data(), static_cast<int>(a.size())) == 0;
}

Result<Statement> Prepare(sqlite3* database, const std::string& sql) {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(database, sql.c_str(), -1, &prepared, nullptr) != SQLITE_OK)
    return Error("{}", sqlite3_errmsg(database));
  return Statement(prepared, sqlite3_finalize);
}

// From "TABLE" or "TABLE PARTITIONED COLUMN".
Result<Source> Describe(sqlite3* database, std::string_view argument) {
  const std::vector<std::string_view> words = Split(argument);
  if (words.size() != 1 && (words.size() != 3 || !IsSameName(words[1], "partitioned")))
    return Error("'{}' is neither TABLE nor TABLE PARTITIONED COLUMN", argument);
  Source source{std::string(words[0]), std::string(words.size() == 3 ? words[2] : "")};
  if (IsSameName(source.partition, "ts") || IsSameName(source.partition, "dur"))
    return Error("{} cannot be the partition", source.partition);
  ASSIGN_OR_RETURN(const Statement all, Prepare(database, "SELECT * FROM " + source.table));
  bool has_time = false;
  bool has_partition = source.partition.empty();
  for (int i = 0; i < sqlite3_column_count(all.get()); ++i) {
    const std::string name = sqlite3_column_name(all.get(), i);
    if (IsSameName(name, "ts")) {
      has_time = true;
    } else if (IsSameName(name, "dur")) {
      source.has_duration = true;
    } else if (IsSameName(name, source.partition)) {
      has_partition = true;
    } else {
      const char* const type = sqlite3_column_decltype(all.get(), i);
      source.columns.push_back(name);
      source.declarations.push_back(QuoteIdentifier(name) + " " + (type == nullptr ? "" : type));
    }
  }
  if (!has_time || !has_partition)
    return Error("{} has no column {}", source.table, has_time ? source.partition : "ts");
  return source;
}

Status CheckPair(const Source& left, const Source& right) {
  if (!left.partition.empty() && !right.partition.empty() &&
      !IsSameName(left.partition, right.partition))
    return Error("{} is partitioned by {}, and {} by {}", left.table, left.partition, right.table,
                 right.partition);
  if (!left.has_duration && !right.has_duration)
    return Error("neither {} nor {} has a column dur", left.table, right.table);
  return {};
}

Status Declare(const JoinTable& join) {
  std::vector<std::string> declarations = {"ts INTEGER", "dur INTEGER"};
  std::vector<std::string> names;
  if (!join.partition().empty()) {
    declarations.push_back(QuoteIdentifier(join.partition()) + " INTEGER");
    names.push_back(join.partition());
  }
  for (const Source& source : join.sources) {
    for (const std::string& column : source.columns) {
      if (std::ranges::any_of(names,
                              [&](const std::string& name) { return IsSameName(name, column); }))
        return Error("both {} and {} have a column {}: rename one in a view", join.sources[0].table,
                     join.sources[1].table, column);
      names.push_back(column);
    }
    declarations.insert(declarations.end(), source.declarations.begin(), source.declarations.end());
  }
  const std::string sql = fmt::format("CREATE TABLE x({})", Join(declarations, ", "));
  if (sqlite3_declare_vtab(join.database, sql.c_str()) == SQLITE_OK) return {};
  return Error("{}", sqlite3_errmsg(join.database));
}

// The first three arguments are the names of the module, the database and the table.
Status SetUp(std::span<const char* const> arguments, JoinTable* join) {
  if (arguments.size() != 5) return Error("it takes two tables");
  ASSIGN_OR_RETURN(join->sources[0], Describe(join->database, arguments[3]));
  ASSIGN_OR_RETURN(join->sources[1], Describe(join->database, arguments[4]));
  join->sources[0].keeps_unmatched = !IsSameName(arguments[0], "span_join");
  join->sources[1].keeps_unmatched = IsSameName(arguments[0], "span_outer_join");
  RETURN_IF_ERROR(CheckPair(join->sources[0], join->sources[1]));
  return Declare(*join);
}

int Connect(sqlite3* database, void*, int count, const char* const* arguments, sqlite3_vtab** table,
            char** error) {
  auto join = std::make_unique<JoinTable>();
  join->database = database;
  if (const Status status = SetUp({arguments, static_cast<size_t>(count)}, join.get());
      !status.ok()) {
    *error = sqlite3_mprintf("%s: %s", arguments[0], status.message().c_str());
    return SQLITE_ERROR;
  }
  *table = join.release();
  return SQLITE_OK;
}

int Disconnect(sqlite3_vtab* table) {
  delete static_cast<JoinTable*>(table);
  return SQLITE_OK;
}

// Rows without a time or a partition are in no span.
Result<SpanList> Read(sqlite3* database, const Source& source, StringPool* texts,
                      Rows<Cell>* cells) {
  std::string sql =
      fmt::format("SELECT t.ts, {}, {}", source.has_duration ? "t.dur" : "0",
                  source.partition.empty() ? "0" : "t." + QuoteIdentifier(source.partition));
  for (const std::string& column : source.columns) sql += ", t." + QuoteIdentifier(column);
  ASSIGN_OR_RETURN(const Statement rows,
                   Prepare(database, sql + " FROM " + source.table + " AS t"));
  SpanList list{.is_partitioned = !source.partition.empty(),
                .keeps_unmatched = source.keeps_unmatched};
  int result = SQLITE_OK;
  while ((result = sqlite3_step(rows.get())) == SQLITE_ROW) {
    const int partition_type = sqlite3_column_type(rows.get(), kPartition);
    if (partition_type == SQLITE_NULL || sqlite3_column_type(rows.get(), kTs) == SQLITE_NULL)
      continue;
    if (partition_type != SQLITE_INTEGER)
      return Error("the partition {} of {} is not an integer", source.partition, source.table);
    list.spans.push_back(
        {sqlite3_column_int64(rows.get(), kPartition), sqlite3_column_int64(rows.get(), kTs),
         sqlite3_column_int64(rows.get(), kDur), static_cast<uint32_t>(list.spans.size())});
    for (int i = kPartition + 1; i < sqlite3_column_count(rows.get()); ++i) {
      Cell cell = ToCell(sqlite3_column_value(rows.get(), i));
      if (!cell.text.empty()) cell.text = (*texts)[texts->Intern(cell.text)];
      cells->Add(cell);
    }
  }
  if (result != SQLITE_DONE) return Error("{}", sqlite3_errmsg(database));
  return list;
}

// No exception may pass through SQLite.
Status Load(const JoinTable& join, Joined* joined) {
  try {
    std::array<SpanList, 2> lists;
    for (size_t side = 0; side < lists.size(); ++side) {
      ASSIGN_OR_RETURN(lists[side], Read(join.database, join.sources[side], &joined->texts,
                                         &joined->cells[side]));
    }
    FindOverlaps(std::move(lists[0]), std::move(lists[1]), &joined->overlaps);
    joined->is_loaded = true;
    return {};
  } catch (const std::exception& error) {
    return Error("{}", error.what());
  }
}

Status LoadOnce(JoinTable* join, Joined* joined) {
  if (joined->is_loaded) return {};
  if (std::exchange(join->is_being_read, true)) return Error("it is one of its own tables");
  Status status = Load(*join, joined);
  join->is_being_read = false;
  return status;
}

// A search for one partition is the only kind that is quick. Its high cost for the rest makes
// SQLite go through this table once, and search the others.
int Plan(sqlite3_vtab* table, sqlite3_index_info* plan) {
  plan->estimatedCost = 1e9;
  if (static_cast<JoinTable*>(table)->partition().empty()) return SQLITE_OK;
  for (int i = 0; i < plan->nConstraint; ++i) {
    const auto& test = plan->aConstraint[i];
    if (test.usable == 0 || test.iColumn != kPartition || test.op != SQLITE_INDEX_CONSTRAINT_EQ)
      continue;
    plan->aConstraintUsage[i].argvIndex = 1;
    plan->estimatedCost = 1e8;
    break;
  }
  return SQLITE_OK;
}

int Filter(sqlite3_vtab_cursor* base, int, const char*, int count, sqlite3_value** values) {
  auto* const cursor = static_cast<Cursor*>(base);
  auto* const join = static_cast<JoinTable*>(base->pVtab);
  if (const Status loaded = LoadOnce(join, cursor->joined.get()); !loaded.ok()) {
    sqlite3_free(join->zErrMsg);
    join->zErrMsg = sqlite3_mprintf("span join: %s", loaded.message().c_str());
    return SQLITE_ERROR;
  }
  cursor->next = 0;
  cursor->end = cursor->joined->overlaps.size();
  if (count == 1 && sqlite3_value_type(values[0]) == SQLITE_INTEGER) {
    const int64_t partition = sqlite3_value_int64(values[0]);
    const Rows<Overlap>& all = cursor->joined->overlaps;
    cursor->next = std::ranges::lower_bound(all, partition, {}, &Overlap::partition) - all.begin();
    cursor->end = std::ranges::upper_bound(all, partition, {}, &Overlap::partition) - all.begin();
  }
  return SQLITE_OK;
}

Cell CellAt(const Cursor& cursor, size_t column) {
  const auto& join = *static_cast<const JoinTable*>(cursor.pVtab);
  const Overlap& overlap = cursor.joined->overlaps[cursor.next];
  const int64_t fixed[] = {overlap.ts, overlap.dur, overlap.partition};
  const size_t fixed_count = join.partition().empty() ? kPartition : kPartition + 1;
  if (column < fixed_count) return Cell::Integer(fixed[column]);
  column -= fixed_count;
  const size_t side = column < join.sources[0].columns.size() ? 0 : 1;
  if (side == 1) column -= join.sources[0].columns.size();
  if (overlap.rows[side] == kNone) return {};
  return cursor.joined
      ->cells[side][overlap.rows[side] * join.sources[side].columns.size() + column];
}

// With the same function for both, the module would be a table by itself.
int Create(sqlite3* database, void* unused, int count, const char* const* arguments,
           sqlite3_vtab** table, char** error) {
  return Connect(database, unused, count, arguments, table, error);
}

int Open(sqlite3_vtab* table, sqlite3_vtab_cursor** opened) {
  auto* const join = static_cast<JoinTable*>(table);
  auto* const cursor = new Cursor();
  cursor->joined = join->joined.lock();
  if (!cursor->joined) cursor->joined = std::make_shared<Joined>();
  join->joined = cursor->joined;
  *opened = cursor;
  return SQLITE_OK;
}

constexpr sqlite3_module kModule = {
    .xCreate = Create,
    .xConnect = Connect,
    .xBestIndex = Plan,
    .xDisconnect = Disconnect,
    .xDestroy = Disconnect,
    .xOpen = Open,
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
          delete static_cast<Cursor*>(cursor);
          return SQLITE_OK;
        },
    .xFilter = Filter,
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
          ++static_cast<Cursor*>(cursor)->next;
          return SQLITE_OK;
        },
    .xEof =
        [](sqlite3_vtab_cursor* base) {
          const auto* const cursor = static_cast<Cursor*>(base);
          return cursor->next == cursor->end ? 1 : 0;
        },
    .xColumn =
        [](sqlite3_vtab_cursor* cursor, sqlite3_context* context, int column) {
          const Cell cell = CellAt(*static_cast<Cursor*>(cursor), column);
          if (cell.type == Cell::Type::kBlob) {
            sqlite3_result_blob64(context, cell.text.empty() ? "" : cell.text.data(),
                                  cell.text.size(), SQLITE_TRANSIENT);
          } else {
            SetResult(context, cell);
          }
          return SQLITE_OK;
        },
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
          *id = static_cast<Cursor*>(cursor)->next;
          return SQLITE_OK;
        },
};

}  // namespace

void AddSpanJoins(sqlite3* database) {
  for (const char* name : {"span_join", "span_left_join", "span_outer_join"})
    sqlite3_create_module(database, name, &kModule, nullptr);
}

}  // namespace tracerd
