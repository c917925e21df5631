// Writes the recordings of a made fleet: 200 hosts, each with one file of three minutes. On 14 of
// them `billing` leaks, and their names go to standard output. On the others it warms up, collects
// garbage, spikes or stays level. Usage: made_fleet DIRECTORY

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <random>
#include <set>

#include "base/files.h"
#include "test/memory_packets.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"
#include "test/series_packets.h"

namespace tracerd {
namespace {

constexpr int kHosts = 200;
constexpr int kLeakingHosts = 14;
constexpr int kStart = 1000;
constexpr int kSeconds = 180;
constexpr int kBilling = 700;
constexpr int kWorker = 800;

enum class Habit { kLevel, kWarmsUp, kCollectsGarbage, kSpikes, kLeaks };
constexpr int kInnocentHabits = 4;

// In MiB above its first size. `scale` is from 1 to 2.
double GrowthAt(int second, Habit habit, double scale) {
  switch (habit) {
    case Habit::kWarmsUp:
      return scale * 3 * std::min(second, 30);
    case Habit::kCollectsGarbage:
      return scale * 2 * (second % 36);
    case Habit::kSpikes:
      return second > 80 && second < 100 ? scale * 150 : 0;
    case Habit::kLeaks:
      return scale * second / 4;
    case Habit::kLevel:
      break;
  }
  return 0;
}

std::string TextSize(double seconds, int pid, double mebibytes) {
  return TextEvent(TextTime(seconds), pid,
                   fmt::format("rss_stat {{ member: 1 size: {:.0f} }}", mebibytes * (1 << 20)));
}

std::string TextRecording(int number, const std::string& host, Habit habit, std::mt19937* random) {
  const auto between = [&](double least, double most) {
    return least + (most - least) * static_cast<double>((*random)() % 1000) / 1000;
  };
  const MadeRecording recording{.host = host, .start = kStart, .day = number % 2};
  std::string text =
      recording.Head() + TextProcess(kBilling, "/usr/bin/billing") + TextProcess(kWorker, "worker");
  const double first_size = between(60, 140);
  const double scale = between(1, 2);
  const bool has_kill = number % 50 == 0;
  for (int second = 0; second <= kSeconds; second += 2) {
    const double size = first_size + GrowthAt(second, habit, scale) + between(0, 1);
    text += TextSize(kStart + second, kBilling, size);
    if (second < 100 || !has_kill) text += TextSize(kStart + second, kWorker, between(30, 31));
    const auto anon = static_cast<int64_t>(size) + 30;
    text += TextMeminfo(kStart + second, {{"MEM_FREE", 900 - anon}, {"ANON_PAGES", anon}});
  }
  if (has_kill) {
    text += TextEvent(TextTime(kStart + 100), kBilling,
                      fmt::format("mark_victim {{ pid: {} }}", kWorker));
  }
  return text + MadeRecording::Tail(kStart + kSeconds);
}

Status WriteFleet(const std::string& directory) {
  std::filesystem::create_directories(directory);
  std::mt19937 random(1);
  std::set<int> leaking;
  while (leaking.size() < kLeakingHosts) leaking.insert(static_cast<int>(random() % kHosts));
  for (int number = 0; number < kHosts; ++number) {
    const std::string host = fmt::format("web-{:03}", number);
    const bool leaks = leaking.contains(number);
    if (leaks) fmt::print("{}\n", host);
    const Habit habit = leaks ? Habit::kLeaks : static_cast<Habit>(random() % kInnocentHabits);
    RETURN_IF_ERROR(WriteFile(fmt::format("{}/{}.pftrace", directory, host),
                              EncodeTrace(TextRecording(number, host, habit, &random))));
  }
  return {};
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  const tracerd::Status status =
      argc == 2 ? tracerd::WriteFleet(argv[1]) : tracerd::Error("usage: made_fleet DIRECTORY");
  if (!status.ok()) fmt::print(stderr, "{}\n", status.message());
  return status.ok() ? 0 : 1;
}
