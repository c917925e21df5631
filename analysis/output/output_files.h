// Makes every file and folder that tracerq writes, so that none is more open than what it is made
// from.
//
// An output is open to others only as far as every input is open to everyone. What an input grants
// to its group alone does not pass on, since the output may get another group. The mode is given at
// creation and is not left to the umask, which a folder's default ACL overrides.
//
// The limit belongs to the process. Until one is set, outputs are private.

#ifndef TRACERD_ANALYSIS_OUTPUT_OUTPUT_FILES_H_
#define TRACERD_ANALYSIS_OUTPUT_OUTPUT_FILES_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"

namespace tracerd {

// Call it while no other thread runs. An input of "-" is standard input. `output` is where the
// result goes, if that is known. The limit also holds for the files that SQLite makes, and for a
// new file that the shell has made standard output.
void LimitOutputsTo(const std::vector<std::string>& inputs, const std::string& output);

// Creates or empties the file, for writing.
Result<UniqueFd> OpenOutput(const std::string& path);
Status WriteOutput(const std::string& path, std::string_view bytes);

// A folder that is already there stays as it is.
Status MakeOutputFolder(const std::string& path);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_OUTPUT_OUTPUT_FILES_H_
