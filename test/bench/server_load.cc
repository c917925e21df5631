#include "test/bench/server_load.h"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <optional>

#include "base/files.h"
#include "base/strings.h"
#include "test/bench/running_recorder.h"
#include "test/bench/whole_cost.h"
#include "test/or_throw.h"

namespace tracerd {

Figures MeasureServer(const Recorder& recorder) {
  std::optional<RunningRecorder> running;
  if (recorder.kind != Recorder::Kind::kNone)
    running.emplace(recorder.kind, CommandForPreset(recorder), "");
  Child server("server", "redis-server --port 0 --unixsocket redis.socket --save ''");
  WaitUntil(server, [] { return std::filesystem::exists("redis.socket"); });
  Child("client",
        "redis-benchmark -s redis.socket -t set -d 2000 -r 200000 -n 500000 --csv >redis.csv")
      .Wait();
  server.Stop(SIGTERM);
  if (running) running->child().Stop(SIGTERM);

  enum Column { kTest, kPerSecond, kMean, kLeast, kMedian, kPercentile95, kPercentile99 };
  const std::string table = OrThrow(ReadFile("redis.csv"));
  const std::vector<std::string_view> row = Split(Split(table, "\n").back(), "\",");
  return {{"requests_per_s", std::stod(std::string(row.at(kPerSecond)))},
          {"p99_us", 1000 * std::stod(std::string(row.at(kPercentile99)))}};
}

}  // namespace tracerd
