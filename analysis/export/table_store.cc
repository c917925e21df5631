#include "analysis/export/table_store.h"

#include <sqlite3.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "analysis/output/output_files.h"
#include "analysis/sql/result_writers.h"
#include "analysis/sql/virtual_table.h"
#include "base/strings.h"

namespace tracerd {
namespace {

class SqliteStore : public TableStore {
 public:
  explicit SqliteStore(std::string name) : name_(std::move(name)) {}
  ~SqliteStore() override {
    for (const auto& [table, insert] : inserts_) sqlite3_finalize(insert);
    sqlite3_close(sqlite_);
  }

  Status Open(const std::string& path) {
    if (sqlite3_open_v2(path.c_str(), &sqlite_,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        nullptr) != SQLITE_OK)
      return Failure();
    // A file that fails halfway is thrown away, so there is nothing to roll back.
    return Execute("PRAGMA journal_mode = OFF; BEGIN");
  }

  Status Create(const std::string& table, const std::vector<StoredColumn>& columns) override {
    std::vector<std::string> declarations;
    declarations.reserve(columns.size());
    for (const StoredColumn& column : columns)
      declarations.emplace_back(Trim(QuoteIdentifier(column.name) + " " + column.type));
    RETURN_IF_ERROR(Execute(
        fmt::format("CREATE TABLE {} ({})", QuoteIdentifier(table), Join(declarations, ", "))));
    const std::string insert =
        fmt::format("INSERT INTO {} VALUES ({})", QuoteIdentifier(table),
                    Join(std::vector<std::string>(columns.size(), "?"), ", "));
    if (sqlite3_prepare_v2(sqlite_, insert.c_str(), -1, &inserts_[table], nullptr) != SQLITE_OK)
      return Failure();
    return {};
  }

  void Select(const std::string& table) override { insert_ = inserts_.at(table); }

  Status Add(std::span<const Cell> row) override {
    for (size_t i = 0; i < row.size(); ++i) {
      if (Bind(static_cast<int>(i) + 1, row[i]) != SQLITE_OK) return Failure();
    }
    if (sqlite3_step(insert_) != SQLITE_DONE) return Failure();
    sqlite3_reset(insert_);
    return {};
  }

  Status Close() override { return Execute("COMMIT"); }

 private:
  int Bind(int place, const Cell& cell) {
    const char* const bytes = cell.text.empty() ? "" : cell.text.data();
    switch (cell.type) {
      case Cell::Type::kInteger:
        return sqlite3_bind_int64(insert_, place, cell.integer);
      case Cell::Type::kReal:
        return sqlite3_bind_double(insert_, place, cell.real);
      case Cell::Type::kText:
        return BindText(place, {bytes, cell.text.size()});
      case Cell::Type::kBlob:
        return sqlite3_bind_blob64(insert_, place, bytes, cell.text.size(), SQLITE_STATIC);
      case Cell::Type::kNull:
        break;
    }
    return sqlite3_bind_null(insert_, place);
  }

  // Python and DuckDB refuse a whole table over one name that is no UTF-8.
  int BindText(int place, std::string_view text) {
    if (IsPlainText(text))
      return sqlite3_bind_text64(insert_, place, text.data(), text.size(), SQLITE_STATIC,
                                 SQLITE_UTF8);
    const std::string safe = Printable(text, "\n\t");
    return sqlite3_bind_text64(insert_, place, safe.data(), safe.size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  }

  Status Execute(const std::string& sql) {
    return sqlite3_exec(sqlite_, sql.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK ? Status()
                                                                                      : Failure();
  }

  Status Failure() const { return Error("cannot write {}: {}", name_, sqlite3_errmsg(sqlite_)); }

  const std::string name_;
  sqlite3* sqlite_ = nullptr;
  std::map<std::string, sqlite3_stmt*> inserts_;
  sqlite3_stmt* insert_ = nullptr;
};

class CsvStore : public TableStore {
 public:
  CsvStore(std::string path, std::string name) : path_(std::move(path)), name_(std::move(name)) {}

  Status Create(const std::string& table, const std::vector<StoredColumn>& columns) override {
    std::string file_name = table + ".csv";
    std::ranges::replace(file_name, '/', '.');
    File& file = files_[table];
    const std::string path = path_ + "/" + file_name;
    // The tables "a/b" and "a.b" would share it.
    if (access(path.c_str(), F_OK) == 0) return Error("two tables are named {}", file_name);
    ASSIGN_OR_RETURN(UniqueFd fd, OpenOutput(path));
    file.stream.reset(fdopen(fd.Release(), "w"));
    if (!file.stream) return ErrnoError("cannot write {}/{}", name_, file_name);
    file.writer = MakeResultWriter(ResultFormat::kCsv, [&file](std::string_view text) {
      std::fwrite(text.data(), 1, text.size(), file.stream.get());
    });
    std::vector<std::string> names(columns.size());
    std::ranges::transform(columns, names.begin(), &StoredColumn::name);
    file.writer->Begin(names);
    return {};
  }

  void Select(const std::string& table) override { selected_ = &files_.at(table); }

  Status Add(std::span<const Cell> row) override {
    selected_->writer->Row(row);
    if (std::ferror(selected_->stream.get()) != 0) return ErrnoError("cannot write {}", name_);
    return {};
  }

  Status Close() override {
    for (auto& [table, file] : files_) {
      if (std::fclose(file.stream.release()) != 0) return ErrnoError("cannot write {}", name_);
    }
    return {};
  }

 private:
  struct File {
    std::unique_ptr<FILE, int (*)(FILE*)> stream{nullptr, std::fclose};
    std::unique_ptr<ResultSink> writer;
  };

  const std::string path_;
  const std::string name_;
  std::map<std::string, File> files_;
  File* selected_ = nullptr;
};

}  // namespace

Result<std::unique_ptr<TableStore>> OpenSqliteStore(const std::string& path,
                                                    const std::string& name) {
  auto store = std::make_unique<SqliteStore>(name);
  RETURN_IF_ERROR(store->Open(path));
  return std::unique_ptr<TableStore>(std::move(store));
}

Result<std::unique_ptr<TableStore>> OpenCsvStore(const std::string& path, const std::string& name) {
  RETURN_IF_ERROR(MakeOutputFolder(path));
  return std::unique_ptr<TableStore>(std::make_unique<CsvStore>(path, name));
}

}  // namespace tracerd
