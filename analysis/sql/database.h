// SQL over one window of one trace.

#ifndef TRACERD_ANALYSIS_SQL_DATABASE_H_
#define TRACERD_ANALYSIS_SQL_DATABASE_H_

#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/model/event_text.h"
#include "analysis/model/window.h"
#include "analysis/sql/cell.h"
#include "analysis/sql/event_fields.h"
#include "base/status.h"

struct sqlite3;

namespace tracerd {

class MemoryResults;
struct Table;

// Gets the result of each statement that has columns.
class ResultSink {
 public:
  virtual ~ResultSink() = default;
  virtual void Begin(const std::vector<std::string>& /*columns*/) {}
  virtual void Row(std::span<const Cell> cells) = 0;
  virtual void End() {}
};

// For one thread. The trace must outlive it.
class Database {
 public:
  static Result<std::unique_ptr<Database>> Open(const TraceModel* trace, Window chosen);

  // With these tables in place of the trace's.
  static Result<std::unique_ptr<Database>> OpenWith(const TraceModel* trace, Window chosen,
                                                    std::vector<Table> tables);
  Database(const TraceModel* trace, Window window);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // Stops at the first error, whose message shows the spot. It is not safe for a terminal.
  Status Run(std::string_view as_written, ResultSink* sink);
  Status ForEachRow(std::string_view sql, const std::function<void(std::span<const Cell>)>& visit);

  // Ends the statement that runs. A signal handler may call it.
  void Interrupt();

  // Of tables and views, in order.
  std::vector<std::string> TableNames();

  const TraceModel& trace() const { return *trace_; }
  const Window& window() const { return window_; }
  // The account is kept when it is first asked for, here or by a query.
  const MemoryResults& memory();

 private:
  using Function = std::function<Cell(std::span<const Cell>)>;

  void AddFunction(const char* name, int argument_count, Function function);
  void AddFunctions();
  void AddStackFunctions();
  void AddTimeFunctions();
  Status Include(const std::vector<std::string>& modules, ResultSink* sink);
  // Moves `start` past it.
  Status RunStatement(std::string_view sql, std::string_view as_written, size_t* start,
                      ResultSink* sink);
  std::optional<uint32_t> EventOf(const Cell& id) const;
  Cell ExtractArg(Cell set, std::string_view key);
  Status DescribeError(std::string_view sql, size_t statement_start);

  const TraceModel* const trace_;
  const Window window_;
  std::unique_ptr<MemoryResults> memory_;
  sqlite3* sqlite_ = nullptr;
  EventText text_;
  EventFields fields_;
  std::string result_;
  // Those that have been included.
  std::set<std::string> modules_;
};

// Whether the text ends with a whole statement.
bool IsCompleteSql(const std::string& sql);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_DATABASE_H_
