#include "analysis/reader/trace_dat/dat_records.h"

#include <algorithm>
#include <deque>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include "analysis/reader/decompress.h"
#include "analysis/reader/limits.h"
#include "analysis/reader/trace_dat/dat_cursor.h"
#include "base/strings.h"
#include "formats/ring_page.h"

namespace tracerd {
namespace {

// What all the rings of a file share.
struct Reading {
  // Says whether so many more bytes of pages are within the limit.
  bool Admit(uint64_t more) {
    size += more;
    return size <= max_size;
  }

  const DatHeader& header;
  const uint64_t max_size;
  uint64_t size = 0;
  DatDamage damage;
  Region scratch;
};

// The pages of one ring, unpacked a chunk at a time.
class RingPages {
 public:
  RingPages(const DatHeader::Instance& instance, std::string_view data, Reading* reading)
      : page_size_(instance.page_size), reading_(reading), chunks_(data, &is_cut_) {
    if (instance.is_compressed) {
      chunks_left_ = chunks_.Integer(4);
      if (is_cut_) ++reading->damage.chunks;
    } else if (reading->Admit(data.size())) {
      pages_ = data;
    }
  }
  RingPages(const RingPages&) = delete;
  RingPages& operator=(const RingPages&) = delete;

  // Empty at the end. It lasts until the next call.
  std::string_view Next() {
    while (pages_.empty() && chunks_left_ > 0) chunks_left_ = UnpackChunk() ? chunks_left_ - 1 : 0;
    const std::string_view page = pages_.substr(0, page_size_);
    pages_.remove_prefix(page.size());
    return page;
  }

 private:
  bool UnpackChunk() {
    const uint64_t packed_size = chunks_.Integer(4);
    const uint64_t size = std::min(chunks_.Integer(4), kMaxDecompressedPacketSize);
    const std::string_view packed = chunks_.Bytes(packed_size);
    if (!reading_->Admit(std::max<uint64_t>(size, packed.size()))) return false;
    const Decompressed chunk = Decompress(Codec::kZstd, packed, size, &reading_->scratch);
    if (is_cut_ || chunk.outcome != Decompressed::Outcome::kWhole || chunk.bytes.size() != size) {
      ++reading_->damage.chunks;
      return false;
    }
    unpacked_ = chunk.bytes;
    pages_ = unpacked_;
    return true;
  }

  const size_t page_size_;
  Reading* const reading_;
  bool is_cut_ = false;
  DatCursor chunks_;
  uint64_t chunks_left_ = 0;
  std::string unpacked_;
  std::string_view pages_;
};

// The records of one ring, decoded a page at a time.
class RingRecords {
 public:
  RingRecords(const DatHeader::Instance& instance, const DatHeader::Ring& ring, Reading* reading)
      : cpu_(ring.cpu), reading_(reading), pages_(instance, ring.data, reading) {}

  // Null at the end. It lasts until the first call after Pop.
  const DatRecord* Peek() {
    while (next_ == records_.size()) {
      const std::string_view page = pages_.Next();
      if (page.empty()) return nullptr;
      Decode(page);
    }
    return &records_[next_];
  }
  void Pop() { ++next_; }

 private:
  void Decode(std::string_view bytes) {
    records_.clear();
    next_ = 0;
    const RingPage page = ParseRingPage(bytes, reading_->header.page_layout);
    if (page.follows_loss)
      lost_events_ = page.lost_events ? static_cast<int64_t>(*page.lost_events) : -1;
    uint64_t time = page.timestamp;
    const auto keep = [this](uint64_t ts, std::string_view record) {
      records_.push_back(
          {reading_->header.clock.ToNanoseconds(ts), cpu_, std::exchange(lost_events_, 0), record});
    };
    if (page.is_corrupt || !WalkRecords(page.records, &time, keep)) ++reading_->damage.pages;
  }

  const uint32_t cpu_;
  Reading* const reading_;
  RingPages pages_;
  std::vector<DatRecord> records_;
  size_t next_ = 0;
  // For the next record, which may be on a later page.
  int64_t lost_events_ = 0;
};

void MergeRings(const DatHeader::Instance& instance, Reading* reading,
                const std::function<void(const DatRecord&)>& visit) {
  std::deque<RingRecords> rings;
  // The time of a ring's next record, and the ring's index.
  using Turn = std::pair<uint64_t, size_t>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
  const auto enqueue = [&](size_t index) {
    if (const DatRecord* const record = rings[index].Peek()) turns.emplace(record->ts, index);
  };
  for (const DatHeader::Ring& ring : instance.rings) {
    rings.emplace_back(instance, ring, reading);
    enqueue(rings.size() - 1);
  }
  while (!turns.empty()) {
    const size_t index = turns.top().second;
    turns.pop();
    visit(*rings[index].Peek());
    rings[index].Pop();
    enqueue(index);
  }
}

}  // namespace

Result<DatDamage> ReadDatRecords(const DatHeader& header, uint64_t max_size,
                                 const std::function<void(const DatRecord&)>& visit) {
  Reading reading{header, max_size};
  for (const DatHeader::Instance& instance : header.instances) {
    MergeRings(instance, &reading, visit);
    if (reading.size > max_size)
      return Error("decompresses to more than {}, the limit for its size", FormatBytes(max_size));
  }
  return reading.damage;
}

}  // namespace tracerd
