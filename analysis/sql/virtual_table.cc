#include "analysis/sql/virtual_table.h"

#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <exception>

#include "analysis/sql/row_search.h"

namespace tracerd {
namespace {

// A table, and the window that it is seen through.
struct Module {
  bool Shows(uint32_t row) const {
    const Table& table = search.table();
    return (!table.is_in_time || table.is_in_time(window, row)) &&
           (!table.is_of_processes || table.is_of_processes(window, row));
  }

  RowSearch search;
  const Window& window;
  bool hides_rows;
};

struct VirtualTable : sqlite3_vtab {
  Module* module;
};

struct Cursor : sqlite3_vtab_cursor {
  uint32_t row() const { return rows[is_reversed ? rows.size() - 1 - next : next]; }
  const Module& module() const { return *static_cast<VirtualTable*>(pVtab)->module; }
  bool may_skip() const { return rows.sieve || module().hides_rows; }
  void SkipUnwanted() {
    while (next < rows.size() &&
           ((rows.sieve && !rows.sieve->Passes(row())) || !module().Shows(row())))
      ++next;
  }

  Candidates rows;
  uint32_t next = 0;
  bool is_reversed = false;
  std::vector<Condition> conditions;
};

// A plan's number is one of these, or kGrouped plus a column. Its string has three characters for
// each condition: two for the column and one for the test.
enum Order : int { kAscending, kDescending, kGrouped };
constexpr int kDigitBase = 64;

RowSearch& SearchOf(sqlite3_vtab* table) {
  return static_cast<VirtualTable*>(table)->module->search;
}

// No exception may pass through SQLite.
template <typename Work>
int Guarded(sqlite3_vtab* table, Work work) {
  try {
    work();
    return SQLITE_OK;
  } catch (const std::exception& error) {
    table->zErrMsg = sqlite3_mprintf("%s", error.what());
    return SQLITE_ERROR;
  }
}

int Connect(sqlite3* database, void* module, int, const char* const*, sqlite3_vtab** table,
            char**) {
  constexpr const char* kTypeNames[] = {"", " INTEGER", " REAL", " TEXT", " BLOB"};
  std::string columns;
  for (const Column& column : static_cast<Module*>(module)->search.table().columns)
    columns += (columns.empty() ? "" : ", ") + QuoteIdentifier(column.name) +
               kTypeNames[static_cast<int>(column.type)];
  const int result = sqlite3_declare_vtab(database, ("CREATE TABLE x(" + columns + ")").c_str());
  if (result == SQLITE_OK) *table = new VirtualTable{{}, static_cast<Module*>(module)};
  return result;
}

int Disconnect(sqlite3_vtab* table) {
  delete static_cast<VirtualTable*>(table);
  return SQLITE_OK;
}

std::optional<Condition::Test> TestOf(int operation) {
  switch (operation) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
      return Condition::Test::kEquals;
    case SQLITE_INDEX_CONSTRAINT_IS:
      return Condition::Test::kIs;
    case SQLITE_INDEX_CONSTRAINT_GE:
      return Condition::Test::kAtLeast;
    case SQLITE_INDEX_CONSTRAINT_GT:
      return Condition::Test::kAbove;
    case SQLITE_INDEX_CONSTRAINT_LE:
      return Condition::Test::kAtMost;
    case SQLITE_INDEX_CONSTRAINT_LT:
      return Condition::Test::kBelow;
    default:
      return std::nullopt;
  }
}

// SQLite numbers the rowid -1.
uint32_t ColumnOf(const RowSearch& search, int number) {
  return number < 0 ? search.rowid_column() : number;
}

// SQLite does not check an order that is claimed here.
void PlanOrder(const RowSearch& search, bool has_conditions, sqlite3_index_info* info) {
  if (info->nOrderBy != 1) return;
  const uint32_t column = ColumnOf(search, info->aOrderBy[0].iColumn);
  // A GROUP BY descends if the ORDER BY after it does, so that one sort serves both.
  const bool is_descending = info->aOrderBy[0].desc != 0;
  constexpr int kForGroupBy = 1;
  if (search.ColumnAt(column).is_sorted) {
    info->orderByConsumed = 1;
    info->idxNum = is_descending ? kDescending : kAscending;
  } else if (sqlite3_vtab_distinct(info) == kForGroupBy && !has_conditions && !is_descending &&
             search.CanGroupBy(column)) {
    info->orderByConsumed = 1;
    info->idxNum = kGrouped + static_cast<int>(column);
  }
}

void Plan(RowSearch* search, sqlite3_index_info* info) {
  double rows = std::max<double>(search->size(), 1);
  std::string plan;
  for (int i = 0; i < info->nConstraint; ++i) {
    const int column = static_cast<int>(ColumnOf(*search, info->aConstraint[i].iColumn));
    const std::optional<Condition::Test> test = TestOf(info->aConstraint[i].op);
    if (info->aConstraint[i].usable == 0 || !test || !search->CanUse(column, *test) ||
        sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") != 0)
      continue;
    for (const int digit : {column / kDigitBase, column % kDigitBase, static_cast<int>(*test)})
      plan += static_cast<char>('0' + digit);
    info->aConstraintUsage[i].argvIndex = static_cast<int>(plan.size() / 3);
    const Column& described = search->ColumnAt(column);
    // Guesses: a sorted column is nearly unique, and another has a few dozen values.
    if (!Condition::IsEquality(*test)) {
      rows /= 4;
    } else if (described.is_sorted) {
      rows = std::min(rows, described.lower_bound ? 1.0 : 2.0);
    } else {
      rows /= std::min(std::sqrt(rows), 50.0);
    }
    rows = std::max(rows, 1.0);
  }
  PlanOrder(*search, !plan.empty(), info);
  info->idxStr = sqlite3_mprintf("%s", plan.c_str());
  info->needToFreeIdxStr = 1;
  info->estimatedRows = static_cast<sqlite3_int64>(rows);
  info->estimatedCost = rows + 1;
}

// SQLite compares a column of numbers with '12' as it does with 12.
Cell ToOperand(const Column& column, sqlite3_value* value) {
  const bool holds_numbers =
      column.type == Column::Type::kInteger || column.type == Column::Type::kReal;
  if (!holds_numbers || sqlite3_value_type(value) != SQLITE_TEXT) return ToCell(value);
  // The conversion is in place, and the query may use the value again.
  const std::unique_ptr<sqlite3_value, void (*)(sqlite3_value*)> copy(sqlite3_value_dup(value),
                                                                      sqlite3_value_free);
  if (!copy) throw std::bad_alloc();
  return ToCell(sqlite3_value_numeric_type(copy.get()) == SQLITE_TEXT ? value : copy.get());
}

void Filter(Cursor* cursor, int order, std::string_view plan, sqlite3_value** values) {
  RowSearch& search = SearchOf(cursor->pVtab);
  cursor->conditions.clear();
  for (; plan.size() >= 3; plan.remove_prefix(3)) {
    const auto column = static_cast<uint32_t>((plan[0] - '0') * kDigitBase + plan[1] - '0');
    cursor->conditions.push_back({column, static_cast<Condition::Test>(plan[2] - '0'),
                                  ToOperand(search.ColumnAt(column), *values++)});
  }
  cursor->rows =
      order >= kGrouped ? search.GroupBy(order - kGrouped) : search.Find(cursor->conditions);
  cursor->next = 0;
  cursor->is_reversed = order == kDescending;
  if (cursor->may_skip()) cursor->SkipUnwanted();
}

constexpr sqlite3_module kModule = {
    .iVersion = 1,
    // A function of its own, or each table would also exist under its module's name.
    .xCreate =
        [](sqlite3* database, void* module, int count, const char* const* arguments,
           sqlite3_vtab** table,
           char** error) { return Connect(database, module, count, arguments, table, error); },
    .xConnect = Connect,
    .xBestIndex =
        [](sqlite3_vtab* table, sqlite3_index_info* info) {
          return Guarded(table, [&] { Plan(&SearchOf(table), info); });
        },
    .xDisconnect = Disconnect,
    .xDestroy = Disconnect,
    .xOpen =
        [](sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
          return Guarded(table, [&] { *cursor = new Cursor{}; });
        },
    .xClose =
        [](sqlite3_vtab_cursor* cursor) {
          delete static_cast<Cursor*>(cursor);
          return SQLITE_OK;
        },
    .xFilter =
        [](sqlite3_vtab_cursor* cursor, int order, const char* plan, int, sqlite3_value** values) {
          return Guarded(cursor->pVtab, [&] {
            Filter(static_cast<Cursor*>(cursor), order, plan == nullptr ? "" : plan, values);
          });
        },
    .xNext =
        [](sqlite3_vtab_cursor* base) {
          auto* const cursor = static_cast<Cursor*>(base);
          ++cursor->next;
          return cursor->may_skip() ? Guarded(base->pVtab, [&] { cursor->SkipUnwanted(); })
                                    : SQLITE_OK;
        },
    .xEof =
        [](sqlite3_vtab_cursor* base) {
          const auto* cursor = static_cast<Cursor*>(base);
          return cursor->next >= cursor->rows.size() ? 1 : 0;
        },
    .xColumn =
        [](sqlite3_vtab_cursor* cursor, sqlite3_context* context, int column) {
          return Guarded(cursor->pVtab, [&] {
            SetResult(context, SearchOf(cursor->pVtab)
                                   .table()
                                   .columns[column]
                                   .get(static_cast<Cursor*>(cursor)->row()));
          });
        },
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
          const RowSearch& search = SearchOf(cursor->pVtab);
          const uint32_t row = static_cast<Cursor*>(cursor)->row();
          *id = search.ColumnAt(search.rowid_column()).get(row).integer;
          return SQLITE_OK;
        },
};

}  // namespace

Status AddVirtualTable(sqlite3* database, Table table, const Window& window) {
  const std::string name = QuoteIdentifier(table.name);
  if (!window.has_start() && !window.has_end()) table.is_in_time = nullptr;
  if (window.processes.empty()) table.is_of_processes = nullptr;
  const bool hides_rows = table.is_in_time || table.is_of_processes;
  // Each table is a module, which owns it.
  auto* const owned = new Module{RowSearch(std::move(table)), window, hides_rows};
  const std::string module =
      fmt::format("{}{:x}", kModulePrefix, reinterpret_cast<uintptr_t>(owned));
  if (sqlite3_create_module_v2(database, module.c_str(), &kModule, owned,
                               [](void* done) { delete static_cast<Module*>(done); }) !=
          SQLITE_OK ||
      sqlite3_exec(database, fmt::format("CREATE VIRTUAL TABLE {} USING {}", name, module).c_str(),
                   nullptr, nullptr, nullptr) != SQLITE_OK)
    return Error("cannot make the table {}: {}", name, sqlite3_errmsg(database));
  return {};
}

std::string QuoteIdentifier(std::string_view name) {
  char* const quoted = sqlite3_mprintf("\"%w\"", std::string(name).c_str());
  std::string copy = quoted;
  sqlite3_free(quoted);
  return copy;
}

Cell ToCell(sqlite3_value* value) {
  const int type = sqlite3_value_type(value);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return Cell::Integer(sqlite3_value_int64(value));
  if (type == SQLITE_FLOAT) return Cell::Real(sqlite3_value_double(value));
  const auto* bytes = static_cast<const char*>(sqlite3_value_blob(value));
  return {.type = type == SQLITE_TEXT ? Cell::Type::kText : Cell::Type::kBlob,
          .text = {bytes, static_cast<size_t>(sqlite3_value_bytes(value))}};
}

void SetResult(sqlite3_context* context, const Cell& cell) {
  if (cell.type == Cell::Type::kInteger) return sqlite3_result_int64(context, cell.integer);
  if (cell.type == Cell::Type::kReal) return sqlite3_result_double(context, cell.real);
  if (cell.is_null()) return sqlite3_result_null(context);
  sqlite3_result_text64(context, cell.text.empty() ? "" : cell.text.data(), cell.text.size(),
                        SQLITE_TRANSIENT, SQLITE_UTF8);
}

}  // namespace tracerd
