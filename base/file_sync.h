#ifndef TRACERD_BASE_FILE_SYNC_H_
#define TRACERD_BASE_FILE_SYNC_H_

#include <string>

#include "base/status.h"

namespace tracerd {

// Returns when the file and its entry in its directory would outlive a loss of power, so it belongs
// on a Worker. A file that has been moved away is no error, nor is a file system that cannot sync.
Status SyncFileAndName(const std::string& path);

}  // namespace tracerd

#endif  // TRACERD_BASE_FILE_SYNC_H_
