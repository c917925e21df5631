// Hides from queries what is out of a trace's focus, so that no finding has to think of it.
//
// SQLite looks for a name among temporary objects first. So a temporary view named `counter` takes
// the place of the table, and a query that needs all the rows asks for `main.counter`.

#ifndef TRACERD_ANALYSIS_SQL_FOCUS_VIEWS_H_
#define TRACERD_ANALYSIS_SQL_FOCUS_VIEWS_H_

#include "analysis/sql/database.h"
#include "base/status.h"

namespace tracerd {

// It does nothing if the whole trace is in focus.
Status AddFocusViews(Database* database);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_FOCUS_VIEWS_H_
