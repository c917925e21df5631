// Finds the holders that keep growing, over minutes or over days.
//
// The shape of a rise is judged as in a trace: see analysis/memory/trends/rise.h. But a history is
// looked at thousands of times, so it takes more evidence. And it knows the past: a holder that has
// been as large before, and came down by itself, only does what it always does.

#ifndef TRACERD_ANALYSIS_HISTORY_SLOW_LEAKS_H_
#define TRACERD_ANALYSIS_HISTORY_SLOW_LEAKS_H_

#include <cmath>
#include <vector>

#include "analysis/history/course.h"
#include "analysis/history/history_reader.h"
#include "analysis/memory/trends/rise.h"

namespace tracerd::history {

// A rise must fill a quarter of the time that is looked at, so each is four times the last.
inline constexpr int64_t kLeakHorizons[] = {10 * kMinute, 40 * kMinute, 160 * kMinute, 11 * kHour,
                                            44 * kHour,   7 * kDay,     28 * kDay};

struct Leak {
  // What is left before the nearest limit.
  struct Room {
    int64_t size = 0;
    // Its container's name or its path. Empty for the machine.
    std::string cgroup;
  };

  int64_t BytesIn(int64_t duration) const {
    return std::llround(static_cast<double>(rise.size()) * static_cast<double>(duration) /
                        static_cast<double>(rise.duration));
  }

  // Or a category, if no holder's leak explains its rise.
  SeriesKey holder;
  // Of a program, with what it has in swap.
  Rise rise;
  int64_t time = 0;
  // What the memory is, in words.
  std::string note;
  // For a category: those of its things that have grown most meanwhile, and by how much.
  std::vector<std::pair<int64_t, std::string>> causes;
  std::optional<Room> room;
  // For a program: the machine's heaps grew too little, so it is in memfds, sockets or the like.
  bool is_outside_heap = false;
  // As in an Incident.
  std::string container;
};

// Those that go on until `time`, each once, with its longest rise in any of the horizons.
Result<std::vector<Leak>> FindLeaks(const HistoryReader& reader, int64_t time,
                                    std::span<const int64_t> horizons);

// Adds it, unless its holder has a longer rise there.
void KeepLongerLeak(const Leak& leak, std::vector<Leak>* leaks);

// Drops those of categories that the others explain.
void DropExplained(std::vector<Leak>* leaks);

// With what it has in swap. Empty if it is absent.
std::optional<int64_t> MeasureHeld(const Readings& readings, const SeriesKey& holder);

}  // namespace tracerd::history

#endif  // TRACERD_ANALYSIS_HISTORY_SLOW_LEAKS_H_
