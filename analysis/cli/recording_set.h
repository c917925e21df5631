// The recordings that a command line names, and the running of a command on each.
//
// A file that cannot be read is named on standard error and skipped, unless it is all there is. A
// recording that only lacks the process or the time that was asked for is left out, and is no
// fault.

#ifndef TRACERD_ANALYSIS_CLI_RECORDING_SET_H_
#define TRACERD_ANALYSIS_CLI_RECORDING_SET_H_

#include <functional>
#include <string>
#include <vector>

#include "analysis/cli/loading.h"
#include "analysis/cli/options.h"
#include "analysis/cli/ordered_work.h"
#include "analysis/recordings/recordings.h"
#include "base/status.h"

namespace tracerd {

class RecordingSet {
 public:
  // It runs on any thread. Its sequel runs on the caller's, in the order of the recordings. An
  // error of its own skips that recording, and one of the sequel's ends the command.
  using Work = std::function<Result<Sequel>(LoadedTrace trace)>;
  // Whether a sequel holds on to a whole trace, or to as many rows.
  enum class Results { kSmall, kLarge };

  // Fails if there is no recording, or if the command's output would replace one.
  static Result<RecordingSet> Find(const std::vector<std::string>& names, QueryOptions options);

  size_t size() const { return recordings_.size(); }
  // The command is to answer as it does for a single file.
  bool is_one() const { return size() == 1 && !options_.is_per_trace; }
  bool has_series() const;
  // Empty unless it is all one file.
  std::string only_path() const;
  // Of all the files that will be read.
  std::vector<std::string> paths() const;

  Result<LoadedTrace> LoadOne();
  // Fails if the work succeeds for none.
  Status ForEach(Results results, const Work& work);

  // For a sequel that finds its recording to be of no use.
  void Skip(const Status& reason);
  const std::vector<std::string>& skipped() const { return skipped_; }

 private:
  void Survey(const std::vector<std::string>& files);
  void KeepWantedTimes();
  void DropUnreadable();
  // Names the files that were skipped, now that it is known that they are not all.
  void TellOfSkipped();
  void TellOfOutOfWindow() const;
  Status FailForAll();

  QueryOptions options_;
  std::vector<RecordingFiles> recordings_;
  std::vector<std::string> skipped_;
  size_t told_ = 0;
  std::vector<std::string> out_of_window_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_CLI_RECORDING_SET_H_
