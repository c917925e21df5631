// Keeps a history within its time and its size, by dropping the oldest.

#ifndef TRACERD_ANALYSIS_HISTORY_RETENTION_H_
#define TRACERD_ANALYSIS_HISTORY_RETENTION_H_

#include "analysis/history/history_file.h"

namespace tracerd::history {

// These two are for use within a transaction.
void DropExpired(HistoryFile* file);
// The tier with most steps gives way first, so that a small history still reaches far back.
void ShrinkDatabase(HistoryFile* file, int64_t max_size);

// Removes the oldest traces of kills until the rest are no larger, and returns their size.
int64_t ShrinkTraces(const std::string& directory, int64_t max_size);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_RETENTION_H_
