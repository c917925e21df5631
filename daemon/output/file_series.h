#ifndef TRACERD_DAEMON_OUTPUT_FILE_SERIES_H_
#define TRACERD_DAEMON_OUTPUT_FILE_SERIES_H_

#include <functional>
#include <memory>
#include <vector>

#include "config/settings.h"
#include "daemon/output/trace_writer.h"
#include "protos/loss_tally.h"

namespace tracerd {

// A recording's trace file or, with rotation, its numbered files. It keeps them within their limits
// and gives each its bounds and losses. Its owner gives each its state.
class FileSeries {
 public:
  struct Hooks {
    std::function<std::shared_ptr<TraceWriter>()> open_file;
    // What has been lost before it could come here, since the recording started.
    std::function<LossTally()> upstream_losses;
  };

  // `config_packet` heads each file.
  FileSeries(const RecordingSettings& settings, SharedPackets config_packet, Hooks hooks);

  // Ends the current file, if there is one. The next begins at time().
  void StartFile();
  void End();

  // With no `owner`, the packet must last until WriteBorrowed, and is dropped if the files are too
  // far behind.
  void Append(const Record& record, const SharedPackets& owner);
  void WriteBorrowed() { file_->Write(); }
  // Writes all that waits, with the losses so far.
  void Flush();

  // Data from before `time` is missing. That moves the start of a file that has no data yet.
  void SkipTo(uint64_t time);
  // Data from after `time` is missing, until SkipTo says that it goes on.
  void BreakOffAt(uint64_t time) { broken_off_at_ = std::min(broken_off_at_, time); }
  // All that happened before `time` has been appended.
  void AdvanceTo(uint64_t time) { time_ = std::max(time_, time); }
  uint64_t time() const { return time_; }

  // Whether that many more bytes would take the file past its rotation size.
  bool WouldOverflow(uint64_t bytes);
  // False while too many earlier files are still being written out.
  bool CanRotate();

  uint32_t files_started() const { return files_started_; }
  // The series has reached max_file_size_bytes.
  bool is_full() const { return is_full_; }
  uint64_t written() const;
  uint64_t backlog() const;
  // All since the recording started.
  LossTally Losses() const { return Sum(hooks_.upstream_losses(), dropped_); }

 private:
  void ForgetClosedFiles();
  bool HasRoomFor(uint64_t bytes);
  bool IsTooFarBehind(bool is_data) const;

  const RecordingSettings& settings_;
  const SharedPackets config_packet_;
  const Hooks hooks_;
  std::shared_ptr<TraceWriter> file_;
  // Earlier files, until they are written out.
  std::vector<std::shared_ptr<TraceWriter>> closing_;
  uint32_t files_started_ = 0;
  uint64_t data_in_file_ = 0;
  uint64_t bytes_in_closed_files_ = 0;
  uint64_t time_ = 0;
  uint64_t broken_off_at_ = UINT64_MAX;
  LossTally dropped_;
  SharedPackets written_losses_;
  bool is_full_ = false;
};

}  // namespace tracerd

#endif  // TRACERD_DAEMON_OUTPUT_FILE_SERIES_H_
