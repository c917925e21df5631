#include "analysis/model/trace_model.h"

#include <algorithm>

namespace tracerd {

const EventLayout& TraceModel::Decode(uint32_t event, DecodedEvent* out) const {
  const EventRow row = events[event];
  const EventLayout& layout = layouts[row.layout];
  if (layout.form == EventLayout::Form::kCompact) {
    layout.Decode(compact_records[row.place], strings, out);
    return layout;
  }
  // The loader has checked the size.
  uint64_t size = 0;
  const char* const start = GetVarint(row.encoded(), row.encoded() + kMaxVarintSize, &size);
  EventEnvelope envelope;
  envelope.Parse({start, static_cast<size_t>(size)});
  layout.Decode(envelope.payload, out);
  out->flags |= envelope.common_flags;
  return layout;
}

const SymbolLookup* TraceModel::SymbolsOf(uint32_t event) const {
  const EventLayout& layout = layouts[events[event].layout];
  return layout.has_symbols && layout.form != EventLayout::Form::kCompact
             ? symbols.ViewOf(events[event].encoded())
             : nullptr;
}

std::string_view TraceModel::FindMetadata(std::string_view name) const {
  const auto found = std::ranges::find(metadata, name, &MetadataRow::name);
  return found == metadata.end() ? std::string_view() : found->text;
}

std::optional<int64_t> TraceModel::FindMetadataNumber(std::string_view name) const {
  const auto found = std::ranges::find(metadata, name, &MetadataRow::name);
  return found == metadata.end() ? std::nullopt : found->number;
}

void TraceModel::SetMetadata(MetadataRow row) {
  const auto found = std::ranges::find(metadata, row.name, &MetadataRow::name);
  (found == metadata.end() ? metadata.emplace_back() : *found) = std::move(row);
}

bool TraceModel::WasWatched(std::string_view event) const {
  return std::ranges::any_of(
      layouts, [&](const EventLayout& layout) { return layout.format.name == event; });
}

bool TraceModel::IsInCgroup(uint32_t cgroup, uint32_t top) const {
  while (cgroup != kNone && cgroup != top) cgroup = cgroups[cgroup].parent;
  return cgroup != kNone;
}

KernelDescription TraceModel::DescribeKernel(const EventLayout& layout) const {
  return {layout.long_size, std::string(FindMetadata("system_release")), kernel_variables};
}

}  // namespace tracerd
