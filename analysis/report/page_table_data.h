// A section's table, as page_tables.js takes it.

#ifndef TRACERD_ANALYSIS_REPORT_PAGE_TABLE_DATA_H_
#define TRACERD_ANALYSIS_REPORT_PAGE_TABLE_DATA_H_

#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "analysis/report/report.h"

namespace tracerd {

// A column that is NULL in every row is left out. In the column `trace`, each of `part_names`
// becomes a link.
nlohmann::ordered_json MakeTableData(const Section& section,
                                     const std::set<std::string>& part_names);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_REPORT_PAGE_TABLE_DATA_H_
