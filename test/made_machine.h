// A minute of a made machine, drawn from a seed: its packets, and what was true all along.
//
// Programs start, grow, write files on tmpfs and end. Now and then the kernel kills one. Meminfo is
// exact but polled, samples have errors and lag, and inventories are few.

#ifndef TRACERD_TEST_MADE_MACHINE_H_
#define TRACERD_TEST_MADE_MACHINE_H_

#include <cstdint>
#include <string>
#include <vector>

namespace tracerd {

struct MadeMachine {
  static constexpr double kStart = 100;
  static constexpr double kEnd = 160;

  struct Packets {
    double time = 0;
    // As parts of an encoded Trace.
    std::string bytes;
    // A file that begins later repeats it while this process lives.
    int state_of_pid = 0;
  };

  // At a poll. Sizes are in MiB.
  struct Truth {
    double time = 0;
    int64_t anon = 0;
    int64_t shmem = 0;
    std::vector<int> living;
    std::vector<int> victims;
  };

  explicit MadeMachine(uint32_t seed);

  // Of the last poll at or before that time.
  const Truth& TruthAt(double time) const;
  // The file that tracerd would have rotated out between two polls.
  std::string File(double from = kStart, double until = kEnd) const;

  // These two are in the order of time.
  std::vector<Packets> packets;
  std::vector<Truth> truths;
};

}  // namespace tracerd

#endif  // TRACERD_TEST_MADE_MACHINE_H_
