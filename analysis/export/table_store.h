// The files that exported tables go into.

#ifndef TRACERD_ANALYSIS_EXPORT_TABLE_STORE_H_
#define TRACERD_ANALYSIS_EXPORT_TABLE_STORE_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "analysis/sql/cell.h"
#include "base/status.h"

namespace tracerd {

struct StoredColumn {
  bool operator==(const StoredColumn&) const = default;

  std::string name;
  // As SQL declares it.
  std::string type;
};

class TableStore {
 public:
  virtual ~TableStore() = default;

  virtual Status Create(const std::string& table, const std::vector<StoredColumn>& columns) = 0;
  // Rows go to this table, which has been created, until the next call.
  virtual void Select(const std::string& table) = 0;
  virtual Status Add(std::span<const Cell> row) = 0;
  virtual Status Close() = 0;
};

// Nothing is at `path` yet. `name` is for messages.
Result<std::unique_ptr<TableStore>> OpenSqliteStore(const std::string& path,
                                                    const std::string& name);
Result<std::unique_ptr<TableStore>> OpenCsvStore(const std::string& path, const std::string& name);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_EXPORT_TABLE_STORE_H_
