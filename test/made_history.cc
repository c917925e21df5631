// Writes the history of a made server that ends now: 100 services, each in a cgroup of its own, of
// which a few move at each step. `billing` leaks all along, and `indexer` is killed an hour before
// the end. Usage: made_history DIR DAYS

#include <fmt/format.h>

#include <random>

#include "test/history_maker.h"

namespace tracerd::history {
namespace {

constexpr int kServices = 100;
constexpr int kMovingAtEachStep = 8;

void SetService(HistoryMaker* maker, const std::string& name, double size) {
  const SeriesKey program = HistoryMaker::ProgramKey(name);
  const SeriesKey cgroup{Topic::kCgroup, name + ".service", program.cgroup};
  maker->SetProgram(name, size);
  maker->moment.readings[program.With(Figure::kProcesses)] = Reading::Of(5);
  maker->Set(cgroup, size + 12);
  maker->Set(cgroup.With(Figure::kWorkingSet), size + 6);
  maker->Set(cgroup.With(Figure::kLimit), 1024);
  maker->Set(cgroup.With(Figure::kPart, "anon"), size);
  maker->Set(cgroup.With(Figure::kPart, "page_cache"), 10);
  maker->Set(cgroup.With(Figure::kPart, "kernel"), 2);
}

void Make(const std::string& directory, double days) {
  const auto length = static_cast<int64_t>(days * kDay);
  HistoryMaker maker(directory);
  maker.moment.time = static_cast<int64_t>(ClockNanos(CLOCK_REALTIME)) - length;
  std::mt19937 random;
  std::vector<double> sizes(kServices);
  double in_use = 0;
  const auto move = [&](size_t service) {
    const double size =
        10 + static_cast<double>(service) / 2 + static_cast<double>(random() % 40) / 10;
    in_use += size - std::exchange(sizes[service], size);
    SetService(&maker, fmt::format("service{}", service), size);
  };
  for (int service = 0; service < kServices; ++service) move(service);
  const auto change = [&](int64_t) {
    for (int moved = 0; moved < kMovingAtEachStep; ++moved) move(random() % kServices);
    const double leaked = 200 + 100 * static_cast<double>(maker.moment.boot_time) / kDay;
    SetService(&maker, "billing", leaked);
    maker.SetInUse(in_use + leaked);
  };
  maker.Pass(length - kHour, change);
  maker.Kill("indexer",
             "indexer.service reached its 1024.0 MiB limit, and the OOM killer killed indexer.");
  maker.Pass(kHour, change);
  OrThrow(maker.writer().Close());
}

}  // namespace
}  // namespace tracerd::history

int main(int argc, char** argv) {
  const double days = argc == 3 ? std::atof(argv[2]) : 0;
  if (days < 0.05 || days > 400) {
    fmt::print(stderr, "Usage: made_history DIR DAYS, from 0.05 to 400\n");
    return 2;
  }
  try {
    tracerd::history::Make(argv[1], days);
  } catch (const std::exception& error) {
    fmt::print(stderr, "made_history: {}\n", error.what());
    return 1;
  }
  return 0;
}
