#include "daemon/output/packet_store.h"

#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// With the heap's and the entry's share, so that small packets cannot outgrow the buffer.
uint64_t CostOf(const RecordHeader& header) { return header.size + 96; }

}  // namespace

void TraceState::Apply(const Record& record) {
  const RecordHeader& header = record.header;
  if (header.kind == RecordKind::kForgetName) {
    keyed_.erase({RecordKind::kName, header.events_or_key});
  } else if (header.kind == RecordKind::kState && header.events_or_key == kPermanentState) {
    permanent_.push_back(std::make_shared<std::string>(record.packet));
  } else if (header.kind != RecordKind::kData) {
    keyed_[{header.kind, header.events_or_key}] = std::make_shared<std::string>(record.packet);
  }
}

std::vector<SharedPackets> TraceState::Packets() const {
  std::vector<SharedPackets> packets = permanent_;
  for (const auto& entry : keyed_) packets.push_back(entry.second);
  return packets;
}

void TraceBuffer::Add(const Record& record) {
  const uint64_t cost = CostOf(record.header);
  if (settings_.discards_when_full) has_filled_ |= size_ + cost > settings_.size;
  if (has_filled_) {
    // The data that stays may still need the name.
    if (record.header.kind != RecordKind::kForgetName) Drop(record);
    return;
  }
  entries_.push_back({record.header, std::make_shared<std::string>(record.packet)});
  for (size_ += cost; size_ > settings_.size; entries_.pop_front()) {
    Drop({entries_.front().header, *entries_.front().packet});
    size_ -= CostOf(entries_.front().header);
  }
}

void TraceBuffer::Drop(const Record& record) {
  if (record.header.kind != RecordKind::kData) return prelude_.Apply(record);
  lost_.Add({record.header.events(), record.header.events() == 0 ? 1u : 0u});
}

void TraceBuffer::Clear() {
  prelude_ = {};
  entries_.clear();
  size_ = 0;
  has_filled_ = false;
}

void TraceBuffer::AddLossesTo(LossTally* tally) const {
  namespace cause = fields::Loss::Cause;
  if (lost_.events == 0 && lost_.gaps == 0) return;
  (*tally)[{settings_.discards_when_full ? cause::kBufferFull : cause::kBufferOverwritten, 0}].Add(
      lost_);
}

}  // namespace tracerd
