// `top`: shows a history, and records for itself where no watch does.

#include <unistd.h>

#include <clocale>

#include "analysis/cli/commands.h"
#include "analysis/cli/history_command.h"
#include "analysis/cli/terminal.h"
#include "analysis/live/recorder_process.h"
#include "analysis/live/watcher.h"
#include "analysis/top/curses_terminal.h"
#include "analysis/top/session.h"
#include "base/files.h"
#include "base/process.h"
#include "base/strings.h"

namespace tracerd {
namespace {

using history::HistoryFile;
using history::HistoryReader;

constexpr int64_t kSizeOfOwnHistory = 16 * kMebibyte;

// A history in memory, of the time since `top` started.
class OwnRecording {
 public:
  // With the present moment.
  static Result<std::unique_ptr<OwnRecording>> Begin() {
    ASSIGN_OR_RETURN(std::unique_ptr<HistoryFile> file, HistoryFile::MakeInMemory());
    auto own = std::make_unique<OwnRecording>(std::move(file));
    ASSIGN_OR_RETURN(const UniqueFd present, RecordPresent());
    lseek(present.get(), 0, SEEK_SET);
    ASSIGN_OR_RETURN(const std::string bytes, ReadToEnd(present.get(), "the present"));
    own->watcher_.TakeMoment(bytes, ClockReadings::Now());
    return own;
  }

  explicit OwnRecording(std::unique_ptr<HistoryFile> file)
      : file_(std::move(file)), watcher_(file_.get(), kSizeOfOwnHistory, {}) {}

  Status GoOn() {
    // They would spoil the screen.
    ASSIGN_OR_RETURN(messages_, MakeFileInMemory(""));
    ASSIGN_OR_RETURN(recorder_, LiveRecorder::Start(messages_.get()));
    // Its moments lag, and the first must come after the one that is there.
    due_ts_ = ClockReadings::Now().boot + LiveFile::kLag + kSecond;
    return {};
  }

  // It fails once, when the recorder ends.
  Status CatchUp() {
    if (recorder_ == nullptr) return {};
    const ClockReadings now = ClockReadings::Now();
    if (const Status read =
            recorder_->Read([&](std::string_view bytes) { watcher_.Take(bytes, now); });
        !read.ok()) {
      recorder_.reset();
      lseek(messages_.get(), 0, SEEK_SET);
      const std::string messages = ReadToEnd(messages_.get(), "its messages").value_or("");
      const std::vector<std::string_view> lines = Split(messages, "\n");
      return Error("Not live. {}", lines.empty() ? read.message() : lines.back());
    }
    if (now.boot < due_ts_) return {};
    watcher_.Tick(now);
    due_ts_ = now.boot + watcher_.TimeUntilTick();
    return {};
  }

  int descriptor() const { return recorder_ == nullptr ? -1 : recorder_->descriptor(); }
  HistoryReader reader() const { return HistoryReader(file_.get()); }

 private:
  std::unique_ptr<HistoryFile> file_;
  Watcher watcher_;
  UniqueFd messages_;
  std::unique_ptr<LiveRecorder> recorder_;
  int64_t due_ts_ = 0;
};

// Null if none was asked for, and there is none that may be read.
Result<std::unique_ptr<HistoryFile>> OpenStored(const QueryOptions& options) {
  const bool is_needed = !options.history.empty() || options.at_time;
  const std::string path =
      options.history.empty() ? std::string(history::kDefaultDirectory) : options.history;
  Result<std::unique_ptr<HistoryFile>> file =
      HistoryFile::OpenToRead(history::FindHistory(path).value_or(path));
  if (file.ok()) return file;
  if (!is_needed) return std::unique_ptr<HistoryFile>();
  if (file.status().error_number() == ENOENT || file.status().error_number() == ENOTDIR)
    return Error(
        "there is no history in {}. `tracerq watch` keeps one, and so does "
        "`sudo systemctl enable --now tracerd-history`",
        path);
  return file;
}

bool IsBeingWritten(HistoryFile* file) {
  const Result<history::Coverage> coverage = HistoryReader(file).ReadCoverage();
  return coverage.ok() && coverage->last_time > ClockReadings::Now().wall - history::kLongestPause;
}

Status Interact(top::Session* session, top::Timeline* timeline, OwnRecording* own) {
  constexpr int kRefreshPeriodMs = 1000;
  if (own != nullptr) RETURN_IF_ERROR(own->GoOn());
  ASSIGN_OR_RETURN(const std::unique_ptr<top::CursesTerminal> terminal,
                   top::CursesTerminal::Open());
  int64_t drawn_time = 0;
  for (bool is_only_packets = false; !session->has_quit() && !terminal->is_closed();) {
    if (const Status caught_up = own == nullptr ? Status() : own->CatchUp(); !caught_up.ok()) {
      session->EndLiveView();
      session->Tell(caught_up.message());
    }
    const int64_t now = ClockReadings::Now().wall;
    if (!is_only_packets || std::abs(now - drawn_time) >= kRefreshPeriodMs * kMillisecond) {
      while (const std::optional<top::Key> key = terminal->ReadKey()) session->Press(*key, now);
      if (session->has_quit()) break;
      if (const Status refreshed = timeline->Refresh(); !refreshed.ok())
        session->Tell(refreshed.message());
      terminal->Show(session->Draw(terminal->size(), now));
      drawn_time = now;
    }
    is_only_packets = terminal->Wait(own == nullptr ? -1 : own->descriptor(), kRefreshPeriodMs);
  }
  return {};
}

bool HasTerminal() {
  const char* const type = std::getenv("TERM");
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 &&
         (type == nullptr || std::string_view(type) != "dumb");
}

}  // namespace

Status RunTop(const QueryOptions& options) {
  std::setlocale(LC_CTYPE, "");
  std::vector<HistoryReader> histories;
  ASSIGN_OR_RETURN(const std::unique_ptr<HistoryFile> stored, OpenStored(options));
  if (stored != nullptr) histories.emplace_back(stored.get());
  // A history that was named may be another machine's.
  const bool wants_present = options.history.empty() && !options.at_time;
  std::unique_ptr<OwnRecording> own;
  if (wants_present && (stored == nullptr || !IsBeingWritten(stored.get()))) {
    ASSIGN_OR_RETURN(own, OwnRecording::Begin());
    histories.push_back(own->reader());
  }
  top::Timeline timeline(std::move(histories));
  RETURN_IF_ERROR(timeline.GoTo(options.at_time));
  top::Session session(&timeline, WritePageOfHistory);
  if (HasTerminal()) return Interact(&session, &timeline, own.get());
  WriteOut(top::ToText(session.DrawOnce(OutputWidth(), ClockReadings::Now().wall)));
  return {};
}

}  // namespace tracerd
