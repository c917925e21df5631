// `watch`: keeps a history, and tells monitoring.

#include <malloc.h>
#include <syslog.h>
#include <unistd.h>

#include <csignal>

#include "analysis/cli/commands.h"
#include "analysis/live/finding_hook.h"
#include "analysis/live/metrics.h"
#include "analysis/live/metrics_outlets.h"
#include "analysis/live/recorder_process.h"
#include "analysis/live/watcher.h"
#include "analysis/report/history/incident_json.h"
#include "base/files.h"
#include "base/memory_protection.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// One line, whatever names it has in it. A full log must not end the watch.
void Log(std::string_view text, int priority = LOG_WARNING) {
  // The journal names the program itself, and takes a priority from the line's start.
  const std::string prefix =
      std::getenv("JOURNAL_STREAM") != nullptr ? fmt::format("<{}>", priority) : "tracerq: ";
  std::ignore = WriteAll(STDERR_FILENO, prefix + Printable(text) + "\n", "the log");
}

class WatchCommand {
 public:
  WatchCommand(const WatchOptions& options, history::HistoryFile* file)
      : options_(options),
        directory_(file->directory()),
        watcher_(file, options.max_size.value_or(history::kDefaultMaxSize),
                 {[this](const history::Moment& moment) {
                    metrics_.SetPresent(moment, watcher_.ListLeaks());
                  },
                  [this](const history::Incident& incident) { OnNews(incident); },
                  [this](const Status& failure) {
                    metrics_.CountFailure();
                    Complain(failure);
                  }}) {}

  Status Run() {
    RETURN_IF_ERROR(OpenOutlets());
    ASSIGN_OR_RETURN(recorder_, LiveRecorder::Start(STDERR_FILENO));
    if (!watcher_.HasRunInBoot(Trim(ReadFile("/proc/sys/kernel/random/boot_id").value_or("")))) {
      Result<std::optional<UniqueFd>> crash = RecoverCrash();
      Complain(crash.status());
      crash_ = std::move(crash).value_or(std::nullopt);
    }
    std::vector<Watch> watches;
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      // nohup has asked for that.
      if (number == SIGHUP && std::signal(number, SIG_IGN) == SIG_IGN) continue;
      watches.push_back(Watch::Signal(&loop_, number, [this] { loop_.Quit(); }));
    }
    watches.push_back(Watch::Readable(&loop_, recorder_->descriptor(), [this] { Read(); }));
    for (Watch& watch : watches) watch.Start();
    timer_.StartOnce(watcher_.TimeUntilTick() / kMillisecond);
    loop_.Run();

    recorder_->Stop([this](std::string_view bytes) { Take(bytes); });
    watcher_.Finish(ClockReadings::Now());
    // Sizes that stay in the file would pass for the present.
    metrics_.SetPresent({}, {});
    Complain(WriteMetrics());
    return end_;
  }

 private:
  Status OpenOutlets() {
    RETURN_IF_ERROR(WriteMetrics());
    if (!options_.hook.empty())
      hook_.emplace(&loop_, options_.hook, [](const Status& failure) { Log(failure.message()); });
    if (options_.address.empty()) return {};
    ASSIGN_OR_RETURN(server_, MetricsServer::Listen(&loop_, options_.address,
                                                    [this] { return metrics_.Format(); }));
    return {};
  }

  void Take(std::string_view bytes) { watcher_.Take(bytes, ClockReadings::Now()); }

  void Read() {
    end_ = recorder_->Read([this](std::string_view bytes) { Take(bytes); });
    if (!end_.ok()) loop_.Quit();
  }

  void Tick() {
    Read();
    const ClockReadings now = ClockReadings::Now();
    watcher_.Tick(now);
    metrics_.DropSizesBefore(now.wall - history::kLongestPause);
    const int64_t wait = now.boot + watcher_.TimeUntilTick() - ClockReadings::Now().boot;
    timer_.StartOnce(std::max(wait, kSecond) / kMillisecond);
    Complain(WriteMetrics());
    if (!watcher_.machine().boot_id.empty() && !std::exchange(has_begun_, true)) {
      // An incident belongs to a run, and its hook is told the host.
      if (crash_) watcher_.TakeLastBoot(std::exchange(crash_, std::nullopt)->get());
      // By now it has run most of its code, which this keeps in memory. The unit sets the score.
      std::ignore = ProtectFromMemoryPressure();
      Log("watching, into " + directory_, LOG_INFO);
    }
  }

  void OnNews(const history::Incident& incident) {
    Log(fmt::format("{}: {}", incident.kind, incident.text));
    for (const history::Victim& victim : incident.victims) metrics_.CountKill(victim);
    if (hook_) hook_->Add(FormatIncidentJson(incident, watcher_.machine().host, directory_));
  }

  Status WriteMetrics() const {
    return options_.metrics_file.empty()
               ? Status()
               : ReplaceMetricsFile(options_.metrics_file, metrics_.Format());
  }

  // A full disk fails at every step, and the log may be on it.
  void Complain(const Status& failure) {
    if (failure.ok()) return;
    const int64_t now = ClockReadings::Now().boot;
    std::erase_if(complaints_,
                  [now](const auto& complaint) { return now - complaint.second > kHour; });
    if (complaints_.emplace(failure.message(), now).second)
      Log(failure.message() + ". The watch goes on");
  }

  const WatchOptions& options_;
  const std::string directory_;
  EventLoop loop_;
  Watch timer_ = Watch::Timer(&loop_, [this] { Tick(); });
  Metrics metrics_;
  // When each was last made.
  std::map<std::string, int64_t> complaints_;
  Watcher watcher_;
  std::unique_ptr<MetricsServer> server_;
  std::optional<FindingHook> hook_;
  std::unique_ptr<LiveRecorder> recorder_;
  // The trace of the last boot's, until it is an incident.
  std::optional<UniqueFd> crash_;
  bool has_begun_ = false;
  Status end_;
};

}  // namespace

Status RunWatch(const QueryOptions& options) {
  // What a storm of events has taken must go back to the kernel afterwards.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
  // A scraper may hang up at any time, and a limit on files' sizes is as a full disk.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const std::string directory =
      options.history.empty() ? std::string(history::kDefaultDirectory) : options.history;
  const auto file = history::HistoryFile::OpenToWrite(directory);
  if (!file.ok() && file.status().error_number() == EACCES)
    return Error("{}. Name another place with --history", file.status().message());
  RETURN_IF_ERROR(file.status());
  return WatchCommand(options.watch, file->get()).Run();
}

}  // namespace tracerd
