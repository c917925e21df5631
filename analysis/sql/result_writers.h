// Query results for people and for scripts. None of them lets a control code through.

#ifndef TRACERD_ANALYSIS_SQL_RESULT_WRITERS_H_
#define TRACERD_ANALYSIS_SQL_RESULT_WRITERS_H_

#include <functional>
#include <memory>
#include <string_view>

#include "analysis/sql/database.h"

namespace tracerd {

enum class ResultFormat { kTable, kCsv, kJson };

using WriteText = std::function<void(std::string_view)>;

std::unique_ptr<ResultSink> MakeResultWriter(ResultFormat format, WriteText write);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_RESULT_WRITERS_H_
