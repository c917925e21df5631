// The statements that PerfettoSQL adds to SQLite's, as far as published queries need them.

#ifndef TRACERD_ANALYSIS_SQL_PERFETTO_DIALECT_H_
#define TRACERD_ANALYSIS_SQL_PERFETTO_DIALECT_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tracerd {

// What to do before SQLite reads on.
struct DialectStep {
  // Their names.
  std::vector<std::string> modules;
  // For OR REPLACE: the statement that drops the old table or view.
  std::string removal;
};

// If the statement at `start` is one of those, this blanks out what SQLite would refuse. All else
// keeps its place, so that an error can point to it.
Result<DialectStep> TranslatePerfettoStatement(size_t start, std::string* sql);

// Its statements, which may include other modules. The name must come from a DialectStep.
std::string FindModuleText(std::string_view name);

// The module that has that table or view. Empty if none has.
std::string FindModuleWith(std::string_view table);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_PERFETTO_DIALECT_H_
