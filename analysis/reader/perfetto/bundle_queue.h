// Decodes a trace's bundles on other threads, a little ahead of the one that takes them.

#ifndef TRACERD_ANALYSIS_READER_PERFETTO_BUNDLE_QUEUE_H_
#define TRACERD_ANALYSIS_READER_PERFETTO_BUNDLE_QUEUE_H_

#include <deque>
#include <future>
#include <span>
#include <vector>

#include "analysis/reader/perfetto/bundle_decoder.h"

namespace tracerd {

class BundleQueue {
 public:
  // A thread's work outweighs its start, and its results still fit in a cache.
  static constexpr size_t kEventsPerBatch = 16'384;
  // A bundle has room for at most so many times its events.
  static constexpr size_t kMostSlack = 4;

  explicit BundleQueue(std::span<const IndexedBundle> bundles);

  // Once for each bundle, in their order.
  DecodedBundle Take();
  // Its memory serves a later one.
  void GiveBack(DecodedBundle bundle) { spare_.push_back(std::move(bundle)); }

 private:
  struct Batch {
    std::vector<DecodedBundle> bundles;
    // Last, because its destructor waits for the thread that fills the bundles.
    std::future<void> decoding;
  };

  DecodedBundle TakeSpare(size_t event_count);
  void StartBatch();

  std::span<const IndexedBundle> unstarted_;
  std::deque<Batch> started_;
  // From the first batch.
  size_t taken_ = 0;
  std::vector<DecodedBundle> spare_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_PERFETTO_BUNDLE_QUEUE_H_
