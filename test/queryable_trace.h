// A trace that a test asks questions of. A mistake throws, which fails the test.

#ifndef TRACERD_TEST_QUERYABLE_TRACE_H_
#define TRACERD_TEST_QUERYABLE_TRACE_H_

#include <memory>
#include <stdexcept>
#include <string>

#include "analysis/model/window_choice.h"
#include "analysis/sql/database.h"
#include "test/or_throw.h"

namespace tracerd {

class QueryableTrace {
 public:
  // Without a request, it shows all that was recorded.
  using Request = std::optional<WindowRequest>;

  explicit QueryableTrace(std::unique_ptr<TraceModel> model, const Request& request = {});
  static QueryableTrace FromFile(const std::string& path, const Request& request = {});
  static QueryableTrace FromBytes(const std::string& bytes, const Request& request = {});
  // The text format of a Trace.
  static QueryableTrace FromText(const std::string& text, const Request& request = {});

  // Cells are joined by spaces and rows by "; ". NULL is "NULL".
  std::string Rows(const std::string& sql) const;
  int64_t Number(const std::string& sql) const;
  // Every statistic of loss or damage that is not zero.
  std::string Troubles() const;
  // An event as the kernel prints it, from its name on.
  std::string Text(uint32_t event) const;

  // `build` is BuildMemoryReport or the like. A report that is not whole throws.
  template <typename Build>
  auto ReportBy(Build build) const {
    auto report = OrThrow(build(database_.get()));
    if (!report.faults.empty()) throw std::runtime_error(report.faults.front());
    return report;
  }

  const TraceModel& model() const { return *model_; }
  Database& database() const { return *database_; }

 private:
  std::unique_ptr<TraceModel> model_;
  std::unique_ptr<Database> database_;
};

// Parts of a text trace. An event with one timestamp, thread and payload, such as "print { buf: 'E'
// }".
std::string TextEvent(int64_t ts, int tid, const std::string& payload, int cpu = 0);
std::string TextProcess(int pid, const std::string& name);
std::string TextRelease(const std::string& release);

}  // namespace tracerd

#endif  // TRACERD_TEST_QUERYABLE_TRACE_H_
