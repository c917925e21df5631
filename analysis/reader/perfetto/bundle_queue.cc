#include "analysis/reader/perfetto/bundle_queue.h"

namespace tracerd {
namespace {

// Decoding is about half of the work, so more would only wait for the importers.
constexpr int kBatchesAtOnce = 4;

}  // namespace

BundleQueue::BundleQueue(std::span<const IndexedBundle> bundles) : unstarted_(bundles) {
  for (int batch = 0; batch < kBatchesAtOnce; ++batch) StartBatch();
}

DecodedBundle BundleQueue::Take() {
  Batch& batch = started_.front();
  if (taken_ == 0) batch.decoding.get();
  DecodedBundle bundle = std::move(batch.bundles[taken_++]);
  if (taken_ == batch.bundles.size()) {
    started_.pop_front();
    taken_ = 0;
    StartBatch();
  }
  return bundle;
}

DecodedBundle BundleQueue::TakeSpare(size_t event_count) {
  if (spare_.empty()) return {};
  DecodedBundle spare = std::move(spare_.back());
  spare_.pop_back();
  // Thousands of small bundles would each come to hold the memory of the largest.
  if (spare.events.capacity() > event_count * kMostSlack) return {};
  return spare;
}

void BundleQueue::StartBatch() {
  if (unstarted_.empty()) return;
  std::vector<DecodedBundle>& batch = started_.emplace_back().bundles;
  for (size_t events = 0; events < kEventsPerBatch && batch.size() < unstarted_.size();) {
    const size_t event_count = unstarted_[batch.size()].event_count;
    events += event_count;
    batch.push_back(TakeSpare(event_count));
  }
  const std::span<const IndexedBundle> bundles = unstarted_.first(batch.size());
  unstarted_ = unstarted_.subspan(batch.size());
  // The default policy leaves the work to get() if there is no thread to be had.
  started_.back().decoding = std::async([bundles, decoded = batch.data()] {
    for (size_t i = 0; i < bundles.size(); ++i) DecodeBundle(bundles[i], &decoded[i]);
  });
}

}  // namespace tracerd
