// Traces' SQL tables as a SQLite file, or as a folder of CSV files.
//
// Every table begins with the columns `trace` and `host`, so the schema is the same for one trace
// and for many. Unless they are asked for, the events' own tables are left out: their columns are
// the kernel's to change, and `ftrace_event` and `args` have the same facts.

#ifndef TRACERD_ANALYSIS_EXPORT_TABLE_EXPORT_H_
#define TRACERD_ANALYSIS_EXPORT_TABLE_EXPORT_H_

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "analysis/export/table_store.h"
#include "analysis/export/thread_name_masks.h"
#include "analysis/sql/database.h"
#include "base/status.h"

namespace tracerd {

// Nothing is at `path` until Finish has succeeded.
class TableExport {
 public:
  enum class Format { kSqlite, kCsv };

  struct SourceTable {
    std::string name;
    std::vector<StoredColumn> columns;
  };

  // With no `tables`, it takes all but the events' own and those that repeat another.
  static Result<std::unique_ptr<TableExport>> Open(Format format, const std::string& path,
                                                   std::vector<std::string> tables);
  ~TableExport();

  // Fails if the trace lacks a table, or has other columns in it than the traces before.
  Result<std::vector<SourceTable>> ChooseTables(Database* database) const;
  Status Add(Database* database, const std::vector<SourceTable>& tables, const std::string& trace,
             const ThreadNameMasks& masks);
  Status Finish();

 private:
  std::filesystem::path path_;
  // Beside `path_`, so that the result can be moved there.
  std::filesystem::path workplace_;
  std::vector<std::string> wanted_;
  std::unique_ptr<TableStore> store_;
  std::map<std::string, std::vector<StoredColumn>> created_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_TABLE_EXPORT_H_
