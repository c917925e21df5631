#include "analysis/importers/import_context.h"

#include "analysis/importers/needed_fields.h"
#include "analysis/print/name_table.h"

namespace tracerd {

std::string ImportContext::SymbolName(const Event& event, Field field) const {
  const uint64_t value = field.value().integer;
  std::optional<CodeSymbol> symbol;
  if (const SymbolLookup* symbols = trace.SymbolsOf(event.event))
    symbol = field.value().kind == FieldValue::Kind::kSymbolIndex ? symbols->FindByIndex(value)
                                                                  : symbols->FindByAddress(value);
  std::string name(symbol ? symbol->name : "");
  if (name.empty()) AppendHex(symbol ? symbol->address : value, &name);
  return name;
}

void ImportContext::OnOwnMessage(uint32_t field,
                                 const std::function<void(int64_t, MessageView)>& handler) {
  own_fields_.insert(field);
  OnPacket(fields::TracePacket::kTracerd, [field, handler](int64_t ts, std::string_view packet) {
    MessageView(packet).ForEachMessage(field, [&](MessageView message) { handler(ts, message); });
  });
}

bool ImportContext::WantsOwnMessage(MessageView packet) const {
  bool is_wanted = false;
  packet.ForEach([&](const WireField& field) { is_wanted |= own_fields_.contains(field.number); });
  return is_wanted;
}

void ImportContext::PreviewPacket(uint32_t field, int64_t ts, std::string_view message) const {
  for (auto [next, end] = previews_.equal_range(field); next != end; ++next)
    next->second(ts, message);
}

void ImportContext::ImportPacket(uint32_t field, int64_t ts, std::string_view message) const {
  for (auto [next, end] = packet_handlers_.equal_range(field); next != end; ++next)
    next->second(ts, message);
}

void ImportContext::BindUpTo(uint16_t layout) {
  while (bindings_.size() <= layout) {
    const EventLayout& unbound = trace.layouts[bindings_.size()];
    std::vector<Binding>& bindings = bindings_.emplace_back();
    std::vector<uint16_t>& needed = needed_fields_.emplace_back();
    for (const std::string_view name : ListNeededFields(unbound.format.name))
      needed.push_back(unbound.FindField(name));
    for (auto [next, end] = subscriptions_.equal_range(unbound.format.name); next != end; ++next) {
      Binding& binding = bindings.emplace_back(Binding{next->second.coverage, &next->second});
      for (const std::string_view name : next->second.fields)
        binding.fields.push_back(unbound.FindField(name));
    }
    for (const auto& [choose, coverage] : layout_choosers_) {
      if (EventHandler handler = choose(unbound))
        bindings.push_back({.coverage = coverage, .handler = std::move(handler)});
    }
  }
}

void ImportContext::ImportEvent(uint16_t layout, const Event& event, const DecodedEvent& decoded) {
  static const FieldValue kMissing;
  for (const uint16_t index : needed_fields_[layout]) {
    if (index != EventLayout::kNoField && Field(&decoded.fields[index]).exists()) continue;
    ++trace.stats.Counter("events_without_needed_fields", Stats::Severity::kInfo,
                          "events that lack a field without which they tell nothing");
    return;
  }
  const Coverage closed =
      event.ts < covered_from_ ? Coverage::kOnceCovered : Coverage::kUntilCovered;
  for (const Binding& binding : bindings_[layout]) {
    if (binding.coverage == closed) continue;
    if (binding.subscription == nullptr) {
      binding.handler(event, decoded);
      continue;
    }
    arguments_.clear();
    for (const uint16_t index : binding.fields)
      arguments_.emplace_back(index == EventLayout::kNoField ? &kMissing : &decoded.fields[index]);
    binding.subscription->handler(event, arguments_.data());
  }
}

}  // namespace tracerd
