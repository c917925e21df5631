// VACUUM INTO, for a database of virtual tables. SQLite's own copies only their declarations, which
// name code that no other program has. This one writes their rows into plain tables.

#ifndef TRACERD_ANALYSIS_SQL_DATABASE_EXPORT_H_
#define TRACERD_ANALYSIS_SQL_DATABASE_EXPORT_H_

#include <optional>
#include <string_view>

#include "base/status.h"

struct sqlite3;

namespace tracerd {

// The expression after INTO, if this valid statement is a VACUUM INTO of the main database.
std::optional<std::string_view> FindExportTarget(std::string_view statement);

// `target` is an SQL expression that gives the file's name. A failure leaves no half-written file.
Status ExportDatabase(sqlite3* database, std::string_view target);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_DATABASE_EXPORT_H_
