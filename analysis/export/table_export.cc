#include "analysis/export/table_export.h"

#include <strings.h>

#include <algorithm>
#include <cstdlib>

#include "analysis/sql/virtual_table.h"

namespace tracerd {
namespace {

namespace fs = std::filesystem;

constexpr const char* kResultName = "tables";

constexpr std::string_view kUsualTablesSql = R"(
select name from pragma_table_list
where schema = 'main' and name not glob 'sqlite_*' and name not glob '*/*'
  and name not in ('counters', 'raw', 'sched_slice', 'slices')
order by name)";

Result<std::vector<StoredColumn>> ColumnsOf(const std::string& table, Database* database) {
  std::vector<StoredColumn> columns = {{"trace", "TEXT"}, {"host", "TEXT"}};
  const auto add = [&](std::span<const Cell> cells) {
    std::string name(cells[1].text);
    // SQL does not tell names apart by case.
    const auto has_name = [&](const StoredColumn& column) {
      return strcasecmp(column.name.c_str(), name.c_str()) == 0;
    };
    while (std::ranges::any_of(columns, has_name)) name += '_';
    columns.push_back({name, std::string(cells[2].text)});
  };
  RETURN_IF_ERROR(
      database->ForEachRow(fmt::format("pragma main.table_info({})", QuoteIdentifier(table)), add));
  if (columns.size() == 2) return Error("has no table {}", table);
  return columns;
}

Status CheckTarget(TableExport::Format format, const fs::path& path) {
  std::error_code error;
  if (!fs::exists(path, error)) return {};
  if (format == TableExport::Format::kSqlite)
    return fs::is_regular_file(path, error) ? Status() : Error("{} is not a file", path.string());
  if (fs::is_directory(path, error) && fs::is_empty(path, error)) return {};
  return Error("{} exists: name a new or an empty folder for the CSV files", path.string());
}

}  // namespace

Result<std::unique_ptr<TableExport>> TableExport::Open(Format format, const std::string& path,
                                                       std::vector<std::string> tables) {
  RETURN_IF_ERROR(CheckTarget(format, path));
  auto self = std::make_unique<TableExport>();
  std::error_code error;
  self->path_ = fs::weakly_canonical(fs::absolute(path), error);
  if (error) return Error("cannot write {}: {}", path, error.message());
  if (!self->path_.has_filename()) self->path_ = self->path_.parent_path();
  std::string workplace = self->path_.parent_path() / ".tracerq-XXXXXX";
  if (mkdtemp(workplace.data()) == nullptr) return ErrnoError("cannot write {}", path);
  self->workplace_ = workplace;

  std::ranges::sort(tables);
  tables.erase(std::unique(tables.begin(), tables.end()), tables.end());
  self->wanted_ = std::move(tables);
  const auto open = format == Format::kSqlite ? OpenSqliteStore : OpenCsvStore;
  ASSIGN_OR_RETURN(self->store_, open(self->workplace_ / kResultName, path));
  return self;
}

TableExport::~TableExport() {
  store_.reset();
  if (std::error_code ignored; !workplace_.empty()) fs::remove_all(workplace_, ignored);
}

Result<std::vector<TableExport::SourceTable>> TableExport::ChooseTables(Database* database) const {
  std::vector<std::string> names = wanted_;
  if (names.empty()) {
    RETURN_IF_ERROR(database->ForEachRow(
        kUsualTablesSql, [&](std::span<const Cell> cells) { names.emplace_back(cells[0].text); }));
  }
  std::vector<SourceTable> tables;
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(std::vector<StoredColumn> columns, ColumnsOf(name, database));
    if (const auto earlier = created_.find(name);
        earlier != created_.end() && earlier->second != columns)
      return Error("has other columns in {} than the traces before it", name);
    tables.push_back({name, std::move(columns)});
  }
  return tables;
}

Status TableExport::Add(Database* database, const std::vector<SourceTable>& tables,
                        const std::string& trace, const ThreadNameMasks& masks) {
  const std::string_view host = database->trace().FindMetadata("system_hostname");
  std::vector<Cell> row = {Cell::Text(trace), host.empty() ? Cell() : Cell::Text(host)};
  for (const SourceTable& table : tables) {
    if (created_.emplace(table.name, table.columns).second)
      RETURN_IF_ERROR(store_->Create(table.name, table.columns));
    store_->Select(table.name);
    Status written;
    const auto add_row = [&](std::span<const Cell> cells) {
      row.resize(2);
      for (Cell cell : cells) {
        if (cell.type == Cell::Type::kText) cell.text = masks.Apply(cell.text);
        row.push_back(cell);
      }
      if (written.ok()) written = store_->Add(row);
      if (!written.ok()) database->Interrupt();
    };
    const Status read =
        database->ForEachRow("select * from " + QuoteIdentifier(table.name), add_row);
    RETURN_IF_ERROR(written);
    RETURN_IF_ERROR(read);
  }
  return {};
}

Status TableExport::Finish() {
  RETURN_IF_ERROR(store_->Close());
  std::error_code error;
  fs::rename(workplace_ / kResultName, path_, error);
  return error ? Error("cannot write {}: {}", path_.string(), error.message()) : Status();
}

}  // namespace tracerd
