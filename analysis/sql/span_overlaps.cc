#include "analysis/sql/span_overlaps.h"

#include <algorithm>
#include <set>
#include <span>
#include <stdexcept>
#include <tuple>

#include "analysis/model/ids.h"

namespace tracerd {
namespace {

using Spans = std::span<const Span>;

int64_t EndOf(const Span& span) {
  int64_t end = 0;
  return __builtin_add_overflow(span.ts, std::max<int64_t>(span.dur, 0), &end) ? INT64_MAX : end;
}

// Calls visit(span, others) for each of `spans`, with those of `candidates` that it meets. All are
// in the order of their starts.
template <typename Visit>
void Sweep(Spans spans, Spans candidates, Visit visit) {
  // Those that start no later than the span, and may reach it.
  std::vector<const Span*> met;
  size_t next = 0;
  for (const Span& span : spans) {
    while (next < candidates.size() && candidates[next].ts <= span.ts)
      met.push_back(&candidates[next++]);
    std::erase_if(
        met, [&](const Span* other) { return other->ts < span.ts && EndOf(*other) <= span.ts; });
    const size_t earlier_count = met.size();
    for (size_t later = next; later < candidates.size() && candidates[later].ts < EndOf(span);
         ++later)
      met.push_back(&candidates[later]);
    visit(span, met);
    met.resize(earlier_count);
  }
}

// Joins the spans of one partition.
class PartitionJoin {
 public:
  PartitionJoin(int64_t partition, Rows<Overlap>* out) : partition_(partition), out_(out) {}

  void AddShared(Spans left, Spans right) {
    Sweep(left, right, [&](const Span& span, const std::vector<const Span*>& others) {
      for (const Span* other : others) {
        const int64_t ts = std::max(span.ts, other->ts);
        const bool is_unfinished = span.dur < 0 || other->dur < 0;
        Add({partition_,
             ts,
             is_unfinished ? -1 : std::min(EndOf(span), EndOf(*other)) - ts,
             {span.row, other->row}});
      }
    });
  }

  // `side` is that of `spans`: 0 for the left, and 1 for the right.
  void AddUnmatched(int side, Spans spans, Spans candidates) {
    Sweep(spans, candidates, [&](const Span& span, const std::vector<const Span*>& others) {
      const auto add = [&](int64_t ts, int64_t dur) {
        Overlap alone{partition_, ts, dur, {kNone, kNone}};
        alone.rows[side] = span.row;
        Add(alone);
      };
      if (others.empty()) return add(span.ts, span.dur);
      int64_t reached = span.ts;
      for (const Span* other : others) {
        if (other->ts > reached) add(reached, other->ts - reached);
        reached = std::max(reached, EndOf(*other));
      }
      if (EndOf(span) > reached) add(reached, EndOf(span) - reached);
    });
  }

 private:
  void Add(const Overlap& overlap) {
    constexpr uint32_t kMaxRows = 200'000'000;
    if (out_->size() == kMaxRows)
      throw std::length_error("the join has over 200 million rows: is a PARTITIONED missing?");
    out_->Add(overlap);
  }

  const int64_t partition_;
  Rows<Overlap>* const out_;
};

Spans SpansIn(const SpanList& list, int64_t partition) {
  if (!list.is_partitioned) return list.spans;
  return {std::ranges::lower_bound(list.spans, partition, {}, &Span::partition),
          std::ranges::upper_bound(list.spans, partition, {}, &Span::partition)};
}

}  // namespace

void FindOverlaps(SpanList left, SpanList right, Rows<Overlap>* out) {
  std::set<int64_t> partitions;
  if (!left.is_partitioned && !right.is_partitioned) partitions.insert(0);
  for (SpanList* list : {&left, &right}) {
    std::ranges::sort(list->spans, {},
                      [](const Span& span) { return std::tie(span.partition, span.ts, span.row); });
    if (!list->is_partitioned) continue;
    for (const Span& span : list->spans) partitions.insert(partitions.end(), span.partition);
  }
  for (const int64_t partition : partitions) {
    const uint32_t first = out->size();
    const Spans on_left = SpansIn(left, partition);
    const Spans on_right = SpansIn(right, partition);
    PartitionJoin join(partition, out);
    join.AddShared(on_left, on_right);
    if (left.keeps_unmatched) join.AddUnmatched(0, on_left, on_right);
    if (right.keeps_unmatched) join.AddUnmatched(1, on_right, on_left);
    if (out->size() > first)
      std::ranges::stable_sort(std::span(&(*out)[first], out->size() - first), {}, &Overlap::ts);
  }
}

}  // namespace tracerd
