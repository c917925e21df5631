#include "analysis/sql/database.h"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/memory/memory_results.h"
#include "analysis/memory/thresholds.h"
#include "analysis/model/stack_names.h"
#include "analysis/sql/database_export.h"
#include "analysis/sql/percentile.h"
#include "analysis/sql/perfetto_dialect.h"
#include "analysis/sql/span_join.h"
#include "analysis/sql/tables.h"
#include "analysis/sql/virtual_table.h"
#include "base/cgroup_path.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

// Returns SQLITE_DONE or an error.
int Step(sqlite3_stmt* statement, ResultSink* sink) {
  std::vector<Cell> cells(sqlite3_column_count(statement));
  int result = sqlite3_step(statement);
  if (cells.empty() || (result != SQLITE_ROW && result != SQLITE_DONE)) return result;
  std::vector<std::string> columns(cells.size());
  for (size_t i = 0; i < cells.size(); ++i)
    columns[i] = sqlite3_column_name(statement, static_cast<int>(i));
  sink->Begin(columns);
  for (; result == SQLITE_ROW; result = sqlite3_step(statement)) {
    for (size_t i = 0; i < cells.size(); ++i)
      cells[i] = ToCell(sqlite3_column_value(statement, static_cast<int>(i)));
    sink->Row(cells);
  }
  sink->End();
  return result;
}

// The line that holds the offset, and a mark under it.
std::string PointAt(std::string_view sql, size_t offset) {
  const size_t start = offset == 0 ? 0 : sql.rfind('\n', offset - 1) + 1;
  std::string line(sql.substr(start, sql.find_first_of("\r\n", start) - start));
  std::ranges::replace(line, '\t', ' ');
  const auto column = std::ranges::count_if(sql.substr(start, offset - start),
                                            [](char byte) { return (byte & 0xc0) != 0x80; });
  return fmt::format(" (line {}, column {})\n  {}\n  {:>{}}",
                     std::ranges::count(sql.substr(0, start), '\n') + 1, column + 1, line, '^',
                     column + 1);
}

}  // namespace

Result<std::unique_ptr<Database>> Database::OpenWith(const TraceModel* trace, Window chosen,
                                                     std::vector<Table> tables) {
  auto database = std::make_unique<Database>(trace, std::move(chosen));
  if (sqlite3_open_v2(":memory:", &database->sqlite_,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                      nullptr) != SQLITE_OK)
    return Error("cannot start SQLite: {}", sqlite3_errmsg(database->sqlite_));
  for (Table& table : tables)
    RETURN_IF_ERROR(AddVirtualTable(database->sqlite_, std::move(table), database->window_));
  database->AddFunctions();
  return database;
}

Result<std::unique_ptr<Database>> Database::Open(const TraceModel* trace, Window chosen) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, OpenWith(trace, std::move(chosen), {}));
  const Window& window = database->window_;
  const GetMemory memory = [self = database.get()]() -> auto& { return self->memory(); };
  std::array groups = {MakeTaskTables(*trace, window),
                       MakeTrackTables(*trace),
                       MakeProcessMemoryTables(*trace, memory),
                       MakeLedgerTables(*trace, window, memory),
                       MakeEventTables(*trace, window),
                       MakeSummaryTables(*trace, window, &database->text_),
                       MakeStackTables(*trace, window),
                       MakeStallTables(*trace, window),
                       MakeCrashTables(*trace)};
  for (std::vector<Table>& tables : groups) {
    for (Table& table : tables)
      RETURN_IF_ERROR(AddVirtualTable(database->sqlite_, std::move(table), window));
  }
  return database;
}

Database::Database(const TraceModel* trace, Window window)
    : trace_(trace), window_(std::move(window)), text_(trace), fields_(trace) {}

const MemoryResults& Database::memory() {
  if (memory_ == nullptr) memory_ = std::make_unique<MemoryResults>(*trace_, window_);
  return *memory_;
}

Database::~Database() { sqlite3_close(sqlite_); }

void Database::AddFunction(const char* name, int argument_count, Function function) {
  const auto call = [](sqlite3_context* context, int count, sqlite3_value** values) {
    std::array<Cell, 2> arguments;
    std::transform(values, values + count, arguments.begin(), ToCell);
    SetResult(context, (*static_cast<Function*>(sqlite3_user_data(context)))(arguments));
  };
  sqlite3_create_function_v2(sqlite_, name, argument_count, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                             new Function(std::move(function)), call, nullptr, nullptr,
                             [](void* owned) { delete static_cast<Function*>(owned); });
}

std::optional<uint32_t> Database::EventOf(const Cell& id) const {
  if (id.type != Cell::Type::kInteger || id.integer < 0 || id.integer >= trace_->events.size())
    return std::nullopt;
  return static_cast<uint32_t>(id.integer);
}

// A set that an importer made answers for the fields of its event too.
Cell Database::ExtractArg(Cell set, std::string_view key) {
  const ArgSets& made = trace_->arg_sets;
  if (set.type == Cell::Type::kInteger && made.Contains(set.integer)) {
    if (const ArgValue* value = made.Find(set.integer, key, trace_->strings))
      return CellOf(*value, trace_->strings);
    set = Cell::Integer(made.EventOf(set.integer));
  }
  const std::optional<uint32_t> event = EventOf(set);
  return event ? fields_.Value(fields_.Select(*event).FindField(key)) : Cell();
}

void Database::AddStackFunctions() {
  const auto names = std::make_shared<StackNames>(trace_);
  const auto add = [this](const char* name, const std::function<std::string(uint32_t)>& describe) {
    AddFunction(name, 1, [this, describe](std::span<const Cell> arguments) {
      const Cell& id = arguments[0];
      if (id.type != Cell::Type::kInteger || id.integer < 0 ||
          id.integer >= std::ssize(trace_->stacks.callsites))
        return Cell();
      result_ = describe(id.integer);
      return result_.empty() ? Cell() : Cell::Text(result_);
    });
  };
  add("stack_str", [names](uint32_t callsite) { return names->Folded(callsite); });
  add("stack_code",
      [names](uint32_t callsite) { return names->BlameFor(callsite).code->Describe(); });
  add("stack_caller", [names](uint32_t callsite) {
    const NamedFrame* const caller = names->BlameFor(callsite).caller;
    return caller == nullptr ? "" : caller->function;
  });
}

// Those of Perfetto's module time.conversion. A whole number is divided as one.
void Database::AddTimeFunctions() {
  constexpr std::pair<const char*, int64_t> kUnits[] = {{"ns", 1},
                                                        {"us", kMillisecond / 1000},
                                                        {"ms", kMillisecond},
                                                        {"s", kSecond},
                                                        {"min", kMinute},
                                                        {"hours", kHour},
                                                        {"days", kDay}};
  for (const auto& [unit, nanos] : kUnits) {
    AddFunction(fmt::format("time_from_{}", unit).c_str(), 1,
                [nanos = nanos](std::span<const Cell> arguments) {
                  const Cell& count = arguments[0];
                  if (count.type == Cell::Type::kReal)
                    return Cell::Real(count.real * static_cast<double>(nanos));
                  int64_t time = 0;
                  const bool fits = !__builtin_mul_overflow(count.integer, nanos, &time);
                  return count.is_number() && fits ? Cell::Integer(time) : Cell();
                });
    AddFunction(fmt::format("time_to_{}", unit).c_str(), 1,
                [nanos = nanos](std::span<const Cell> arguments) {
                  const Cell& time = arguments[0];
                  if (time.type == Cell::Type::kReal)
                    return Cell::Real(time.real / static_cast<double>(nanos));
                  return time.is_number() ? Cell::Integer(time.integer / nanos) : Cell();
                });
  }
}

void Database::AddFunctions() {
  AddPercentileFunctions(sqlite_);
  AddSpanJoins(sqlite_);
  AddStackFunctions();
  AddTimeFunctions();
  AddFunction("extract_arg", 2, [this](std::span<const Cell> arguments) {
    return ExtractArg(arguments[0], arguments[1].text);
  });
  AddFunction("container_name", 2, [](std::span<const Cell> arguments) {
    const std::string_view path = arguments[0].text;
    return PreferCgroupName(path, arguments[1].text) == path ? Cell() : arguments[1];
  });
  AddFunction("to_ftrace", 1, [this](std::span<const Cell> arguments) {
    const std::optional<uint32_t> event = EventOf(arguments[0]);
    if (!event) return Cell();
    result_.clear();
    text_.AppendLine(*event, &result_);
    result_.pop_back();
    return Cell::Text(result_);
  });
  AddFunction("gfp_flags_str", 1, [this](std::span<const Cell> arguments) {
    const std::optional<int64_t> flags = arguments[0].type == Cell::Type::kReal
                                             ? AsWholeNumber(arguments[0].real)
                                             : arguments[0].integer;
    if (!arguments[0].is_number() || !flags) return Cell();
    result_.clear();
    text_.gfp_names().Append(*flags, &result_);
    return Cell::Text(result_);
  });
  AddFunction("wall_time", 1,
              [this, offset = trace_->FindMetadataNumber("wall_clock_offset_ns")](
                  std::span<const Cell> arguments) {
                // An average or a median of times is a real.
                const std::optional<int64_t> ts = arguments[0].type == Cell::Type::kReal
                                                      ? AsWholeNumber(std::round(arguments[0].real))
                                                      : arguments[0].integer;
                int64_t unix_time = 0;
                if (!arguments[0].is_number() || !ts || !offset ||
                    __builtin_add_overflow(*ts, *offset, &unix_time))
                  return Cell();
                return Cell::Text(result_ = FormatWallTime(unix_time));
              });
  AddFunction("trace_start", 0,
              [this](std::span<const Cell>) { return Cell::Integer(trace_->start_ts); });
  AddFunction("trace_end", 0,
              [this](std::span<const Cell>) { return Cell::Integer(window_.end_ts); });
  AddFunction("trace_dur", 0, [this](std::span<const Cell>) {
    return Cell::Integer(window_.end_ts - trace_->start_ts);
  });
}

Status Database::Include(const std::vector<std::string>& modules, ResultSink* sink) {
  for (const std::string& name : modules) {
    if (!modules_.insert(name).second) continue;
    if (const Status status = Run(FindModuleText(name), sink); !status.ok())
      return Error("in the module {}: {}", name, status.message());
  }
  return {};
}

Status Database::Run(std::string_view as_written, ResultSink* sink) {
  if (as_written.find('\0') != std::string_view::npos)
    return Error("the SQL holds a NUL byte: save it as UTF-8");
  std::string sql(as_written);
  for (size_t start = 0; start < sql.size();) {
    ASSIGN_OR_RETURN(const DialectStep step, TranslatePerfettoStatement(start, &sql));
    if (!step.modules.empty()) {
      RETURN_IF_ERROR(Include(step.modules, sink));
    } else if (step.removal.empty()) {
      RETURN_IF_ERROR(RunStatement(sql, as_written, &start, sink));
    } else {
      // What is replaced stays if its successor fails.
      RETURN_IF_ERROR(Run("savepoint replacing", sink));
      Status status = Run(step.removal, sink);
      if (status.ok()) status = RunStatement(sql, as_written, &start, sink);
      std::ignore =
          Run(status.ok() ? "release replacing" : "rollback to replacing; release replacing", sink);
      RETURN_IF_ERROR(status);
    }
  }
  return {};
}

Status Database::RunStatement(std::string_view sql, std::string_view as_written, size_t* start,
                              ResultSink* sink) {
  const std::string_view text = sql.substr(*start);
  sqlite3_stmt* prepared = nullptr;
  const char* rest = nullptr;
  if (sqlite3_prepare_v2(sqlite_, text.data(), static_cast<int>(text.size()), &prepared, &rest) !=
      SQLITE_OK)
    return DescribeError(as_written, *start);
  const Statement statement(prepared, sqlite3_finalize);
  *start = rest - sql.data();
  if (const auto target = FindExportTarget({text.data(), rest}))
    return ExportDatabase(sqlite_, *target);
  if (statement && Step(prepared, sink) != SQLITE_DONE) return Error("{}", sqlite3_errmsg(sqlite_));
  return {};
}

Status Database::DescribeError(std::string_view sql, size_t statement_start) {
  std::string message = sqlite3_errmsg(sqlite_);
  const int reported = sqlite3_error_offset(sqlite_);
  size_t offset = reported < 0 ? std::string_view::npos : statement_start + reported;
  if (message == "incomplete input") offset = sql.find_last_not_of(" \t\r\n") + 1;
  if (constexpr std::string_view kNoTable = "no such table: "; message.starts_with(kNoTable)) {
    const std::string name = message.substr(kNoTable.size());
    offset = sql.find(name, statement_start);
    const std::vector<std::string> tables = TableNames();
    const auto in_group = std::ranges::find_if(
        tables, [&](const std::string& table) { return table.ends_with("/" + name); });
    if (const std::string module = FindModuleWith(name); !module.empty()) {
      message += fmt::format(": it takes INCLUDE PERFETTO MODULE {};", module);
    } else if (const auto meant =
                   in_group != tables.end() ? *in_group : NearestName(name, tables, 2)) {
      message += fmt::format(": did you mean {}?", QuoteIdentifier(*meant));
    }
  }
  return Status(offset > sql.size() ? message : message + PointAt(sql, offset));
}

Status Database::ForEachRow(std::string_view sql,
                            const std::function<void(std::span<const Cell>)>& visit) {
  struct Visitor : ResultSink {
    void Row(std::span<const Cell> cells) override { visit(cells); }
    std::function<void(std::span<const Cell>)> visit;
  } visitor;
  visitor.visit = visit;
  return Run(sql, &visitor);
}

void Database::Interrupt() { sqlite3_interrupt(sqlite_); }

std::vector<std::string> Database::TableNames() {
  std::vector<std::string> names;
  std::ignore = ForEachRow(
      "SELECT name FROM pragma_table_list WHERE name NOT GLOB 'sqlite_*' ORDER BY name GLOB '*/*', "
      "name",
      [&](std::span<const Cell> cells) { names.emplace_back(cells[0].text); });
  return names;
}

bool IsCompleteSql(const std::string& sql) { return sqlite3_complete(sql.c_str()) != 0; }

}  // namespace tracerd
