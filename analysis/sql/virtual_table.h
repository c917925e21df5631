// Shows tables to SQLite.

#ifndef TRACERD_ANALYSIS_SQL_VIRTUAL_TABLE_H_
#define TRACERD_ANALYSIS_SQL_VIRTUAL_TABLE_H_

#include <string>
#include <string_view>

#include "analysis/sql/table.h"
#include "base/status.h"

struct sqlite3;
struct sqlite3_context;
struct sqlite3_value;

namespace tracerd {

// The name of each table's module starts so.
inline constexpr std::string_view kModulePrefix = "tracerq_table_";

Status AddVirtualTable(sqlite3* database, Table table, const Window& window);

// "name" as SQL writes it.
std::string QuoteIdentifier(std::string_view name);

// Its text lasts as long as the value.
Cell ToCell(sqlite3_value* value);
void SetResult(sqlite3_context* context, const Cell& cell);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_VIRTUAL_TABLE_H_
