#include "daemon/output/trace_buffer.h"

#include <algorithm>

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace cause = fields::Loss::Cause;

// With the heap's and the entry's share, so that small packets cannot outgrow the buffer.
uint64_t CostOf(const StoredRecord& entry) { return entry.header.size + 128; }

void NoteOverwritten(const StoredRecord& entry, TraceBuffer::View* view) {
  view->stretch.first = entry.position + 1;
  if (!entry.packet) return;
  // Other CPUs may have older events left, but this one has none.
  view->stretch.start_time = std::max(view->stretch.start_time, entry.header.last_time);
  view->losses[{cause::kBufferOverwritten, 0}].Add(LossOf(entry.header));
}

}  // namespace

void TraceBuffer::Add(Position position, const Record& record) {
  Store({position, record.header, std::make_shared<std::string>(record.packet)});
}

void TraceBuffer::SetAside(Position position, size_t bytes) {
  if (bytes != 0) Store({position, {.size = static_cast<uint32_t>(bytes)}, nullptr});
}

bool TraceBuffer::IsOldestWritten() const {
  return !entries_.empty() && entries_.front().position < unwritten_.stretch.first;
}

void TraceBuffer::Store(StoredRecord entry) {
  const uint64_t cost = CostOf(entry);
  if (settings_.discards_when_full && (is_closed() || unwritten_size_ + cost > settings_.size))
    return Refuse(entry);
  for (View* view : {&held_, &unwritten_})
    view->stretch.last_time = std::max(view->stretch.last_time, entry.header.last_time);
  entries_.push_back(std::move(entry));
  size_ += cost;
  unwritten_size_ += cost;
  while (size_ > settings_.size) DropOldest();
}

void TraceBuffer::Refuse(const StoredRecord& entry) {
  for (View* view : {&held_, &unwritten_}) {
    view->stretch.closed_at = std::min(view->stretch.closed_at, entry.position);
    if (!entry.packet) continue;
    view->end_time = std::min(view->end_time, entry.header.first_time);
    view->losses[{cause::kBufferFull, 0}].Add(LossOf(entry.header));
  }
}

void TraceBuffer::DropOldest() {
  const StoredRecord& oldest = entries_.front();
  if (!IsOldestWritten()) {
    unwritten_size_ -= CostOf(oldest);
    NoteOverwritten(oldest, &unwritten_);
  }
  size_ -= CostOf(oldest);
  NoteOverwritten(oldest, &held_);
  entries_.pop_front();
}

void TraceBuffer::MarkWritten(Position next, uint64_t time) {
  // State that came to a closed buffer was passed over, and the next data may need it.
  unwritten_.stretch.first_unwritten = std::min(next, unwritten_.stretch.closed_at);
  unwritten_.stretch.first = next;
  unwritten_.stretch.start_time = time;
  unwritten_size_ = 0;
  for (View* view : {&held_, &unwritten_}) {
    view->stretch.closed_at = kNoPosition;
    view->end_time = UINT64_MAX;
  }
}

void TraceBuffer::DropWritten() {
  while (IsOldestWritten()) DropOldest();
  held_.stretch.first = unwritten_.stretch.first;
}

void TraceBuffer::AppendData(const Stretch& stretch, std::vector<StoredRecord>* out) const {
  for (const StoredRecord& entry : entries_) {
    if (entry.packet && entry.position >= stretch.first) out->push_back(entry);
  }
}

}  // namespace tracerd
