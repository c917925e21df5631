// Writes a history of a made machine, as fast as it can.

#ifndef TRACERD_TEST_HISTORY_MAKER_H_
#define TRACERD_TEST_HISTORY_MAKER_H_

#include <functional>
#include <memory>
#include <string>

#include "analysis/history/history_reader.h"
#include "analysis/history/history_writer.h"
#include "test/or_throw.h"

namespace tracerd::history {

class HistoryMaker {
 public:
  // 2026-12-01 00:00 UTC.
  static constexpr int64_t kStart = 1'796'083'200 * kSecond;
  static constexpr int64_t kMachineSize = 8192 * kMebibyte;

  // Without a directory, it is in memory.
  explicit HistoryMaker(const std::string& directory = "", int64_t max_size = kDefaultMaxSize)
      : file_(OrThrow(directory.empty() ? HistoryFile::MakeInMemory()
                                        : HistoryFile::OpenToWrite(directory))),
        max_size_(max_size) {
    file_->Run("pragma synchronous = off");
    RestartWatch();
    SetInUse(1024);
  }

  // Adds a moment for each step. Before each, `change` gets the time since the call.
  void Pass(
      int64_t duration, const std::function<void(int64_t)>& change = [](int64_t) {}) {
    for (int64_t passed = 0; passed < duration; passed += step) {
      change(passed);
      OrThrow(writer_->AddMoment(machine, moment));
      Skip(step);
    }
  }

  void Skip(int64_t duration) {
    moment.time += duration;
    moment.boot_time += duration;
  }

  // Without closing the history, as after SIGKILL.
  void RestartWatch() { writer_ = std::make_unique<HistoryWriter>(file_.get(), max_size_); }

  // Sizes are in MiB.
  void Set(const SeriesKey& key, double size, const std::string& note = "") {
    moment.readings[key] = Reading::Of(static_cast<int64_t>(size * kMebibyte), note);
  }

  void SetProgram(const std::string& name, double size) { Set(ProgramKey(name), size, "heap"); }

  void SetInUse(double size) {
    const double rest = static_cast<double>(kMachineSize) / kMebibyte - size;
    Set({}, size + rest);
    Set({.figure = Figure::kAvailable}, rest);
    Set({Topic::kCategory, "anon"}, size);
    Set({Topic::kCategory, "free"}, rest);
  }

  // At the next moment's time.
  void Kill(const std::string& name, const std::string& text) {
    const std::string cgroup = ProgramKey(name).cgroup;
    OrThrow(writer_->AddIncident(
        {.kind = "kill",
         .from_time = moment.time,
         .time = moment.time,
         .headline = name + " was killed for memory",
         .name = name,
         .cgroup = cgroup,
         .text = text,
         .facts = "{}",
         .victims = {{moment.time, name, name, 4321, cgroup, "cgroup_limit"}}}));
  }

  static SeriesKey ProgramKey(const std::string& name) {
    return {Topic::kProgram, name, "/system.slice/" + name + ".service"};
  }

  int64_t last_time() const { return moment.time - step; }
  HistoryReader reader() const { return HistoryReader(file_.get()); }
  HistoryWriter& writer() const { return *writer_; }
  HistoryFile& file() const { return *file_; }

  Machine machine = {"web-3", "6.12.0", "first boot"};
  // The next one.
  Moment moment = {kStart, kHour};
  int64_t step = kTiers[0].step;

 private:
  const std::unique_ptr<HistoryFile> file_;
  const int64_t max_size_;
  std::unique_ptr<HistoryWriter> writer_;
};

}  // namespace tracerd::history

#endif  // TRACERD_TEST_HISTORY_MAKER_H_
