#include "daemon/output/trace_state.h"

#include <algorithm>

namespace tracerd {

bool TraceState::IsNeeded(Position position, const Piece& piece, const Stretch& stretch) {
  if (piece.replaced_at <= stretch.first) return false;
  // A name is looked up after the events that need it, so it can find their buffer closed.
  return position < stretch.closed_at || piece.header.first_time <= stretch.last_time;
}

size_t TraceState::Apply(Position position, const Record& record, const Stretch& buffered) {
  const RecordHeader& header = record.header;
  size_t cost = 0;
  if (const auto replaced = current_.extract(header.key))
    cost += Retire(replaced.mapped(), position, header.last_time, buffered);
  if (header.kind == RecordKind::kForget) return cost;

  const auto piece = pieces_.emplace_hint(
      pieces_.end(), position, Piece{header, std::make_shared<std::string>(record.packet)});
  if (header.key.topic != StateTopic::kPermanent) current_[header.key] = piece;
  // A baseline is not written with the data, and costs nothing until it is kept past its time.
  return piece->second.is_baseline() ? cost : cost + record.packet.size();
}

size_t TraceState::Retire(Pieces::iterator piece, Position position, uint64_t held_until,
                          const Stretch& buffered) {
  Piece& old = piece->second;
  old.replaced_at = position;
  old.held_until = held_until;
  // No file can begin within the time of a baseline that was seen only once.
  const bool is_fleeting = old.is_baseline() && held_until <= old.header.first_time;
  if (is_fleeting || !IsNeeded(piece->first, old, buffered)) {
    pieces_.erase(piece);
    return 0;
  }
  retired_[old.header.buffer].push_back(piece);
  return old.is_baseline() ? old.packet->size() : 0;
}

void TraceState::ForgetKeyed(Position position) {
  for (const auto& [key, piece] : std::exchange(current_, {})) Retire(piece, position, 0, {});
}

void TraceState::DropUnneeded(uint8_t buffer, Position first) {
  std::deque<Pieces::iterator>& retired = retired_[buffer];
  while (!retired.empty() && retired.front()->second.replaced_at <= first) {
    pieces_.erase(retired.front());
    retired.pop_front();
  }
}

std::vector<StoredRecord> TraceState::Select(std::span<const Stretch> stretches) const {
  std::vector<StoredRecord> selected;
  for (const auto& [position, piece] : pieces_) {
    const Stretch& stretch = stretches[piece.header.buffer];
    if (position < stretch.first_unwritten || !IsNeeded(position, piece, stretch)) continue;
    if (!piece.is_baseline()) {
      selected.push_back({position, piece.header, piece.packet});
      continue;
    }
    const bool lacks_its_data = position < stretch.first;
    if (lacks_its_data && piece.held_until >= stretch.start_time) {
      const uint64_t time = std::max(piece.header.first_time, stretch.start_time);
      selected.push_back({position, piece.header, Stamp(*piece.packet, time)});
    }
  }
  return selected;
}

}  // namespace tracerd
