// A history's SQLite database: its place, its tables, and statements on it.
// docs/history.md describes the format.

#ifndef TRACERD_ANALYSIS_HISTORY_HISTORY_FILE_H_
#define TRACERD_ANALYSIS_HISTORY_HISTORY_FILE_H_

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "analysis/sql/cell.h"
#include "base/status.h"
#include "base/unique_fd.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tracerd::history {

inline constexpr int64_t kFormatVersion = 1;
inline constexpr std::string_view kDefaultDirectory = "/var/lib/tracerd-history";
inline constexpr std::string_view kDatabaseName = "history.db";
// The folder with the traces of kills.
inline constexpr std::string_view kTracesName = "kills";

// The directory of the history that `path` means, which is that directory or its database.
std::optional<std::string> FindHistory(const std::string& path);

// Statements run inside Read or Write. After one has failed, the others do nothing and give no
// rows, and that error is the result. For one thread.
class HistoryFile {
 public:
  struct Argument {
    // NOLINTBEGIN(google-explicit-constructor)
    Argument(int64_t number) : cell(Cell::Integer(number)) {}
    Argument(std::optional<int64_t> number) : cell(Cell::Integer(number)) {}
    Argument(std::string_view text) : cell(Cell::Text(text)) {}
    Argument(const std::string& text) : cell(Cell::Text(text)) {}
    Argument(Cell value) : cell(value) {}
    // NOLINTEND(google-explicit-constructor)

    Cell cell;
  };
  using Arguments = std::initializer_list<Argument>;
  using Row = std::span<const Cell>;

  // Makes the history if there is none. It fails if another process writes it. One that is damaged
  // opens, so that it can be set aside.
  static Result<std::unique_ptr<HistoryFile>> OpenToWrite(const std::string& directory);
  // Changes nothing in the directory.
  static Result<std::unique_ptr<HistoryFile>> OpenToRead(const std::string& directory);
  static Result<std::unique_ptr<HistoryFile>> MakeInMemory();

  HistoryFile() = default;
  HistoryFile(const HistoryFile&) = delete;
  HistoryFile& operator=(const HistoryFile&) = delete;
  ~HistoryFile();

  // `work` sees the history as it is at one moment.
  Status Read(const std::function<void()>& work) { return Transact("begin", work); }
  // All of `work` is on the disk when it returns, or else none.
  Status Write(const std::function<void()>& work) { return Transact("begin immediate", work); }

  // `sql` is kept compiled, so it must be a literal. `on_row` may run other statements.
  void Run(const char* sql, Arguments arguments = {}, const std::function<void(Row)>& on_row = {});
  // The first column of the last row. Empty for NULL, and if there is no row.
  std::optional<int64_t> Number(const char* sql, Arguments arguments = {});

  // Why the database is beyond repair, once a statement has found it to be. Otherwise it is empty.
  const std::string& damage() const { return damage_; }
  // Moves the database, as it is, into a new folder of the history's, and returns that one's path.
  // The next Read or Write begins an empty one. Only for a history from OpenToWrite.
  Result<std::string> SetAside();

  // Empty for one in memory.
  const std::string& directory() const { return directory_; }
  // For the files in that directory.
  mode_t file_mode() const { return file_mode_; }

 private:
  Status Open(const std::string& uri, int flags);
  // If it fails, the database is closed.
  Status OpenDatabaseToWrite();
  Status PrepareToWrite();
  void CloseDatabase();
  Status CreateOrCheck(bool may_create);
  Status Transact(const char* begin, const std::function<void()>& work);
  void NoteFailure();

  std::string directory_;
  mode_t file_mode_ = 0600;
  UniqueFd lock_;
  sqlite3* sqlite_ = nullptr;
  std::map<const char*, sqlite3_stmt*> statements_;
  Status failure_;
  std::string damage_;
};

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_HISTORY_FILE_H_
