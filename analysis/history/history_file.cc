#include "analysis/history/history_file.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "analysis/sql/virtual_table.h"
#include "base/files.h"
#include "base/strings.h"

namespace tracerd::history {
namespace {

namespace fs = std::filesystem;

// "TRQH".
constexpr int64_t kApplicationId = 0x54525148;

// tiers.h explains runs and steps. A step has a point for each series that has changed, or for all
// if it is whole, and a NULL value ends a series. Incidents are findings. The database's
// user_version is kFormatVersion, and test/data/history-1 is a sample that must always open.
constexpr const char* kSchema = R"(
create table run(
  id integer primary key, host text, kernel text, boot_id text, clock_offset integer,
  begun_by text, is_closed integer);
create table step(
  id integer primary key, tier integer, run integer, from_time integer, time integer,
  is_whole integer);
create index step_by_time on step(tier, run, time);
create table series(
  id integer primary key, topic text, name text, cgroup text, figure text, part text,
  unique(topic, name, cgroup, figure, part));
create table point(
  step integer, series integer, value integer, lowest integer, highest integer, note text,
  primary key(step, series)) without rowid;
create table incident(
  id integer primary key, run integer, kind text, from_time integer, time integer, headline text,
  name text, cgroup text, size integer, text text, facts text, trace text);
create index incident_by_time on incident(time);
create table victim(
  incident integer, time integer, program text, process text, pid integer, cgroup text,
  cause text, size integer);
create index victim_by_incident on victim(incident);
)";

// With a log, readers never hold up the writer. A small cache and log keep its memory small.
constexpr const char* kWritersSettings = R"(
pragma auto_vacuum = incremental;
pragma journal_mode = wal;
pragma synchronous = full;
pragma wal_autocheckpoint = 128;
pragma journal_size_limit = 1048576;
pragma cache_size = -256;
)";

std::string UriOf(const fs::path& path) {
  std::string uri = "file://";
  for (const char letter : fs::absolute(path).string()) {
    const bool is_special = letter == '%' || letter == '?' || letter == '#';
    uri += is_special ? "%" + ToHex({&letter, 1}) : std::string(1, letter);
  }
  return uri;
}

// A history shows what every user ran. A directory that is open to its group and to nobody else
// was made for sharing it.
mode_t ChooseFileMode(const struct stat& directory) {
  const bool is_shared = (directory.st_mode & (S_IRGRP | S_IROTH)) == S_IRGRP;
  return is_shared ? 0640 : 0600;
}

}  // namespace

std::optional<std::string> FindHistory(const std::string& path) {
  std::error_code ignored;
  const fs::path given(path);
  if (fs::is_regular_file(given / kDatabaseName, ignored)) return path;
  if (given.filename() != kDatabaseName || !fs::is_regular_file(given, ignored))
    return std::nullopt;
  return given.has_parent_path() ? given.parent_path().string() : ".";
}

Result<std::unique_ptr<HistoryFile>> HistoryFile::OpenToWrite(const std::string& directory) {
  auto file = std::make_unique<HistoryFile>();
  file->directory_ = directory;
  // Whatever stands in the way is told of below.
  std::error_code ignored;
  std::filesystem::create_directories(
      (std::filesystem::absolute(directory, ignored) / "..").lexically_normal(), ignored);
  if (mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST)
    return ErrnoError("cannot make the history {}", directory);
  ASSIGN_OR_RETURN(file->lock_, OpenFile(directory, O_RDONLY | O_DIRECTORY));
  if (flock(file->lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return Error("another `tracerq watch` is writing {}", directory);
  struct stat status {};
  fstat(file->lock_.get(), &status);
  file->file_mode_ = ChooseFileMode(status);

  if (const Status opened = file->OpenDatabaseToWrite(); !opened.ok() && file->damage_.empty())
    return opened;
  return file;
}

Status HistoryFile::OpenDatabaseToWrite() {
  failure_ = {};
  Status prepared = PrepareToWrite();
  if (!prepared.ok()) CloseDatabase();
  return prepared;
}

Status HistoryFile::PrepareToWrite() {
  // SQLite gives its other files the mode of this one.
  const fs::path path = fs::path(directory_) / kDatabaseName;
  RETURN_IF_ERROR(OpenFile(path, O_RDWR | O_CREAT | O_NOFOLLOW, file_mode_).status());
  RETURN_IF_ERROR(Open(UriOf(path), SQLITE_OPEN_READWRITE));
  // Before any setting changes a file that is not ours.
  if (std::error_code ignored; fs::file_size(path, ignored) != 0)
    RETURN_IF_ERROR(CreateOrCheck(/*may_create=*/true));
  if (sqlite3_exec(sqlite_, kWritersSettings, nullptr, nullptr, nullptr) != SQLITE_OK)
    NoteFailure();
  RETURN_IF_ERROR(failure_);
  // Readers who may not write the directory need the log's files to be there.
  int keeps_log = 1;
  sqlite3_file_control(sqlite_, "main", SQLITE_FCNTL_PERSIST_WAL, &keeps_log);
  return CreateOrCheck(/*may_create=*/true);
}

Result<std::string> HistoryFile::SetAside() {
  CloseDatabase();
  std::string folder;
  for (int number = 1;; ++number) {
    folder = fmt::format("{}/damaged-{}", directory_, number);
    if (mkdir(folder.c_str(), (file_mode_ & S_IRGRP) != 0 ? 0750 : 0700) == 0) break;
    if (errno != EEXIST) return ErrnoError("cannot make {}", folder);
  }
  // The log goes first, since a new database would delete it.
  std::vector<std::string> moved;
  for (const char* const suffix : {"-wal", "-shm", ""}) {
    const std::string name = fmt::format("/{}{}", kDatabaseName, suffix);
    if (rename((directory_ + name).c_str(), (folder + name).c_str()) == 0) {
      moved.push_back(name);
      continue;
    }
    if (errno == ENOENT) continue;
    Status failure = ErrnoError("cannot move {}{} aside", directory_, name);
    // The log must stay with its database.
    for (const std::string& each : moved)
      std::ignore = rename((folder + each).c_str(), (directory_ + each).c_str());
    rmdir(folder.c_str());
    return failure;
  }
  damage_.clear();
  return folder;
}

Result<std::unique_ptr<HistoryFile>> HistoryFile::OpenToRead(const std::string& directory) {
  auto file = std::make_unique<HistoryFile>();
  file->directory_ = directory;
  const std::string path = fs::path(directory) / kDatabaseName;
  RETURN_IF_ERROR(OpenFile(path, O_RDONLY).status());
  // A copy may lack the log, or the log's index, which SQLite then has to make anew.
  std::error_code ignored;
  const char* const access = !fs::exists(path + "-wal", ignored)  ? "?immutable=1"
                             : fs::exists(path + "-shm", ignored) ? "?readonly_shm=1"
                                                                  : "";
  RETURN_IF_ERROR(file->Open(UriOf(path) + access, SQLITE_OPEN_READONLY));
  RETURN_IF_ERROR(file->CreateOrCheck(/*may_create=*/false));
  return file;
}

Result<std::unique_ptr<HistoryFile>> HistoryFile::MakeInMemory() {
  auto file = std::make_unique<HistoryFile>();
  RETURN_IF_ERROR(file->Open(":memory:", SQLITE_OPEN_READWRITE));
  RETURN_IF_ERROR(file->CreateOrCheck(/*may_create=*/true));
  return file;
}

HistoryFile::~HistoryFile() { CloseDatabase(); }

void HistoryFile::CloseDatabase() {
  if (sqlite_ == nullptr) return;
  for (const auto& [sql, statement] : std::exchange(statements_, {})) sqlite3_finalize(statement);
  // Whoever tries to save a damaged one is better off with its log as it was.
  if (!damage_.empty()) sqlite3_db_config(sqlite_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_close(std::exchange(sqlite_, nullptr));
}

Status HistoryFile::Open(const std::string& uri, int flags) {
  constexpr int kPatienceMs = 2000;
  if (sqlite3_open_v2(uri.c_str(), &sqlite_, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                      nullptr) != SQLITE_OK)
    NoteFailure();
  sqlite3_busy_timeout(sqlite_, kPatienceMs);
  // It may have come from someone else, and a view in a table's place need never end.
  sqlite3_db_config(sqlite_, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  return failure_;
}

Status HistoryFile::CreateOrCheck(bool may_create) {
  std::optional<int64_t> application;
  std::optional<int64_t> version;
  bool is_empty = false;
  RETURN_IF_ERROR(Read([&] {
    application = Number("pragma application_id");
    version = Number("pragma user_version");
    is_empty = Number("select count(*) from sqlite_schema") == 0;
  }));
  if (is_empty && may_create) {
    const std::string script =
        fmt::format("pragma application_id = {}; pragma user_version = {};{}", kApplicationId,
                    kFormatVersion, kSchema);
    return Write([&] {
      if (sqlite3_exec(sqlite_, script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
        NoteFailure();
    });
  }
  if (is_empty) return Error("the history {} has nothing yet", directory_);
  if (application != kApplicationId)
    return Error("{}/{} is a database, but no history", directory_, kDatabaseName);
  if (version > kFormatVersion)
    return Error("the history {} has format {}, from a later release. This one reads up to {}",
                 directory_, *version, kFormatVersion);
  return {};
}

Status HistoryFile::Transact(const char* begin, const std::function<void()>& work) {
  if (sqlite_ == nullptr) RETURN_IF_ERROR(OpenDatabaseToWrite());
  failure_ = {};
  Run(begin);
  work();
  Run("commit");
  if (!failure_.ok()) sqlite3_exec(sqlite_, "rollback", nullptr, nullptr, nullptr);
  return std::exchange(failure_, {});
}

void HistoryFile::Run(const char* sql, Arguments arguments,
                      const std::function<void(Row)>& on_row) {
  constexpr int kMostColumns = 16;
  if (!failure_.ok()) return;
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v2(sqlite_, sql, -1, &statement, nullptr) != SQLITE_OK)
    return NoteFailure();
  sqlite3_clear_bindings(statement);
  for (int place = 1; const Argument& argument : arguments) {
    const Cell& cell = argument.cell;
    if (cell.type == Cell::Type::kInteger) sqlite3_bind_int64(statement, place, cell.integer);
    // SQLite takes a null pointer for NULL, and an empty view may have one.
    if (cell.type == Cell::Type::kText)
      sqlite3_bind_text(statement, place, cell.text.empty() ? "" : cell.text.data(),
                        static_cast<int>(cell.text.size()), SQLITE_STATIC);
    ++place;
  }
  std::array<Cell, kMostColumns> cells;
  const int columns = std::min(sqlite3_column_count(statement), kMostColumns);
  int result = SQLITE_OK;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    for (int i = 0; i < columns; ++i) cells[i] = ToCell(sqlite3_column_value(statement, i));
    if (on_row) on_row(std::span(cells).first(columns));
  }
  if (result != SQLITE_DONE) NoteFailure();
  sqlite3_reset(statement);
}

std::optional<int64_t> HistoryFile::Number(const char* sql, Arguments arguments) {
  std::optional<int64_t> number;
  Run(sql, arguments,
      [&](Row row) { number = row[0].is_null() ? std::nullopt : std::optional(row[0].integer); });
  return number;
}

void HistoryFile::NoteFailure() {
  if (!failure_.ok()) return;
  const int code = sqlite3_errcode(sqlite_);
  const bool is_systems = code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
  const int error_number = is_systems ? sqlite3_system_errno(sqlite_) : 0;
  failure_ = Error("the history {}: {}", directory_,
                   error_number != 0 ? std::strerror(error_number) : sqlite3_errmsg(sqlite_));
  // A new row finds its key taken only if the disk has lost a part of an earlier write.
  const int detail = sqlite3_extended_errcode(sqlite_);
  const bool has_stale_rows =
      detail == SQLITE_CONSTRAINT_PRIMARYKEY || detail == SQLITE_CONSTRAINT_UNIQUE;
  if (code != SQLITE_CORRUPT && code != SQLITE_NOTADB && !has_stale_rows) return;
  damage_ = sqlite3_errmsg(sqlite_);
  const bool is_writer = lock_.valid();
  if (!is_writer)
    failure_ = Error("{}. Move the directory aside to begin a new one", failure_.message());
}

}  // namespace tracerd::history
