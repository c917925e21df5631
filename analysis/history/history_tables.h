// SQL over a history. docs/history.md describes the tables.

#ifndef TRACERD_ANALYSIS_HISTORY_HISTORY_TABLES_H_
#define TRACERD_ANALYSIS_HISTORY_HISTORY_TABLES_H_

#include <memory>

#include "analysis/history/history_view.h"
#include "analysis/sql/database.h"

namespace tracerd::history {

// The view must outlive it. Its timestamps are Unix time.
class HistoryDatabase {
 public:
  static Result<std::unique_ptr<HistoryDatabase>> Open(const HistoryView& view);

  Database* get() const { return database_.get(); }

 private:
  // It has only the view's bounds.
  TraceModel model_;
  std::unique_ptr<Database> database_;
};

// The row of the table `series` that has this one.
int64_t FindSeriesId(const Course& course, const SeriesKey& key);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_HISTORY_TABLES_H_
