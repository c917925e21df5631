#include "analysis/sql/database_export.h"

#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <string>
#include <vector>

#include "analysis/sql/virtual_table.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr const char* kSchema = "tracerq_export";

void SkipPast(std::string_view end, std::string_view* sql) {
  const size_t found = sql->find(end);
  sql->remove_prefix(found == std::string_view::npos ? sql->size() : found + end.size());
}

void SkipSpaceAndComments(std::string_view* sql) {
  while (!sql->empty()) {
    if (sql->starts_with("--")) {
      SkipPast("\n", sql);
    } else if (sql->starts_with("/*")) {
      sql->remove_prefix(2);
      SkipPast("*/", sql);
    } else if (std::isspace(static_cast<uint8_t>(sql->front())) != 0 || sql->front() == ';') {
      sql->remove_prefix(1);
    } else {
      return;
    }
  }
}

bool TakeWord(std::string_view word, std::string_view* sql) {
  SkipSpaceAndComments(sql);
  if (sql->size() < word.size() ||
      sqlite3_strnicmp(sql->data(), word.data(), static_cast<int>(word.size())) != 0)
    return false;
  sql->remove_prefix(word.size());
  return true;
}

std::string QuoteText(const std::string& text) {
  char* const quoted = sqlite3_mprintf("%Q", text.c_str());
  std::string copy = quoted;
  sqlite3_free(quoted);
  return copy;
}

// The first column of each row. NULL is empty.
Result<std::vector<std::string>> Select(sqlite3* database, const std::string& sql) {
  std::vector<std::string> values;
  const auto keep = [](void* kept, int, char** cells, char**) {
    static_cast<std::vector<std::string>*>(kept)->emplace_back(cells[0] == nullptr ? "" : cells[0]);
    return 0;
  };
  if (sqlite3_exec(database, sql.c_str(), keep, &values, nullptr) != SQLITE_OK)
    return Error("{}", sqlite3_errmsg(database));
  return values;
}

Status Execute(sqlite3* database, const std::string& sql) { return Select(database, sql).status(); }

// The rowid is kept, since in an event's own table it is the event's ID.
Status ReplaceWithPlainTable(sqlite3* database, const std::string& table) {
  ASSIGN_OR_RETURN(std::vector<std::string> columns,
                   Select(database, fmt::format("SELECT name FROM pragma_table_info({}, 'main')",
                                                QuoteText(table))));
  std::ranges::transform(columns, columns.begin(), QuoteIdentifier);
  return Execute(database,
                 fmt::format("DROP TABLE {0}.{1};"
                             "CREATE TABLE {0}.{1} AS SELECT * FROM main.{1} LIMIT 0;"
                             "INSERT INTO {0}.{1} (_rowid_, {2}) SELECT _rowid_, * FROM main.{1}",
                             kSchema, QuoteIdentifier(table), Join(columns, ", ")));
}

Status ReplaceVirtualTables(sqlite3* database) {
  ASSIGN_OR_RETURN(
      const std::vector<std::string> tables,
      Select(
          database,
          fmt::format("SELECT name FROM main.sqlite_schema WHERE sql GLOB 'CREATE VIRTUAL "
                      "TABLE * USING {}*' OR sql LIKE 'CREATE VIRTUAL TABLE % USING span_%join%'",
                      kModulePrefix)));
  RETURN_IF_ERROR(Execute(database, "BEGIN"));
  for (const std::string& table : tables) RETURN_IF_ERROR(ReplaceWithPlainTable(database, table));
  return Execute(database, "COMMIT");
}

}  // namespace

std::optional<std::string_view> FindExportTarget(std::string_view statement) {
  if (!TakeWord("vacuum", &statement)) return std::nullopt;
  for (const char* schema : {"main", "'main'", "\"main\"", "`main`", "[main]"}) {
    if (TakeWord(schema, &statement)) break;
  }
  if (!TakeWord("into", &statement)) return std::nullopt;
  return statement;
}

Status ExportDatabase(sqlite3* database, std::string_view target) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   Select(database, fmt::format("SELECT {}", target)));
  if (names.empty() || names[0].empty()) return Error("VACUUM INTO needs a file's name");
  const std::string name = QuoteText(names[0]);
  // It refuses a file that has content, and copies the tables and views that the user has made.
  if (const Status copied = Execute(database, "VACUUM INTO " + name); !copied.ok())
    return Error("cannot write {}: {}", names[0], copied.message());

  Status status = Execute(database, fmt::format("ATTACH {} AS {}", name, kSchema));
  std::string path = names[0];
  if (status.ok()) {
    // The name may have been a URI.
    path = sqlite3_db_filename(database, kSchema);
    status = ReplaceVirtualTables(database);
    if (!status.ok()) std::ignore = Execute(database, "ROLLBACK");
    std::ignore = Execute(database, fmt::format("DETACH {}", kSchema));
  }
  if (status.ok()) return {};
  unlink(path.c_str());
  return Error("cannot write {}: {}", names[0], status.message());
}

}  // namespace tracerd
