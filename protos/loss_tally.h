#ifndef TRACERD_PROTOS_LOSS_TALLY_H_
#define TRACERD_PROTOS_LOSS_TALLY_H_

#include <cstdint>
#include <map>
#include <utility>

namespace tracerd {

struct LossCount {
  uint64_t events = 0;
  // Places where an unknown number of events was lost.
  uint64_t gaps = 0;

  void Add(const LossCount& more) {
    events += more.events;
    gaps += more.gaps;
  }
};

// By Loss.Cause and CPU. A cause that has no CPU uses zero.
using LossTally = std::map<std::pair<uint32_t, uint32_t>, LossCount>;

inline LossTally Sum(LossTally total, const LossTally& more) {
  for (const auto& [key, count] : more) total[key].Add(count);
  return total;
}

}  // namespace tracerd

#endif  // TRACERD_PROTOS_LOSS_TALLY_H_
