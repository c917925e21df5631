// Keeps a history within its time and its size, by dropping the oldest. All of these are for use
// within a transaction.

#ifndef TRACERD_ANALYSIS_HISTORY_RETENTION_H_
#define TRACERD_ANALYSIS_HISTORY_RETENTION_H_

#include "analysis/history/history_file.h"

namespace tracerd::history {

void DropExpired(HistoryFile* file);
// The tier with most steps gives way first, so that a small history still reaches far back.
void ShrinkDatabase(HistoryFile* file, int64_t max_size);
// Removes the oldest traces of kills, but never the last one. Returns the size of those left.
int64_t ShrinkTraces(HistoryFile* file, int64_t max_size);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_RETENTION_H_
