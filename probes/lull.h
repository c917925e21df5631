// Lets a recording that is left on cost next to nothing while its machine does nothing.
//
// On an idle machine the cost is that of waking up. So when no source has seen memory move for a
// while, a *lull* begins, in which the sources look less often. Any activity ends it at once.
// Most activity is over in a moment, so the dearest work waits until the machine is *busy*: until
// there has been no lull for a while.

#ifndef TRACERD_PROBES_LULL_H_
#define TRACERD_PROBES_LULL_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "base/clock.h"
#include "base/event_loop.h"

namespace tracerd {

// Those who listen must last for as long as it is told of anything.
class Lull {
 public:
  // How often the rings and meminfo are read in a lull.
  static constexpr uint64_t kPeriodMs = 4000;

  // For work that is done at each tick of a timer, but seldom while the machine does nothing.
  class Chore {
   public:
    enum Occasion { kAfterActivity, kWhileBusy };

    Chore(const Lull* lull, Occasion occasion, uint64_t longest_period_ms)
        : lull_(lull), occasion_(occasion), period_(longest_period_ms * kNanosPerMilli) {}

    // If it is, it counts as done.
    bool IsDue();

   private:
    const Lull* const lull_;
    const Occasion occasion_;
    const uint64_t period_;
    uint64_t done_at_ = BootNanos();
  };

  bool is_on() const { return is_on_; }
  bool is_busy() const;
  void OnChange(Callback callback) { listeners_.push_back(std::move(callback)); }
  // Starts a timer. A fast one slows down in each lull, for as long as it runs.
  void Pace(Watch* timer, uint64_t period_ms);

  // A source that polls gives its period, so that it gets to look again before the next lull.
  void NoteActivity(uint64_t period_ms = 0);
  // Begins one if it has been quiet for long enough. Only for a source that will be woken by the
  // next activity.
  void Review(bool is_quiet);

 private:
  void Set(bool is_on);

  bool is_on_ = false;
  // Zero until something is known.
  uint64_t active_at_ = 0;
  uint64_t held_off_until_ = 0;
  uint64_t ended_at_ = 0;
  std::vector<Callback> listeners_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_LULL_H_
