#include "probes/symbols/symbol_interner.h"

#include "protos/field_numbers.h"

namespace tracerd {

uint64_t SymbolInterner::IndexOf(uint64_t address) {
  if (address == 0) return 0;
  const auto [entry, is_new] = indexes_.try_emplace(address, last_index_ + 1);
  if (is_new) Add({address, ++last_index_});
  return entry->second;
}

void SymbolInterner::Describe(uint64_t address) {
  // A field that is printed as a symbol can still hold user addresses, without end.
  constexpr size_t kMaxAddresses = 200'000;
  if (!names_code_ || address == 0 || addresses_.size() >= kMaxAddresses) return;
  if (addresses_.insert(address).second) Add({address, 0});
}

void SymbolInterner::Add(Sighting sighting) {
  if (names_code_ && !symbols_->code().IsBuiltIn(sighting.address))
    return waiting_.push_back(sighting);
  Write(sighting);
}

void SymbolInterner::Update() {
  const uint64_t module_changes = symbols_->CheckModules();
  if (std::exchange(module_changes_, module_changes) != module_changes) ForgetModules();
  if (symbols_->is_reading()) return;
  for (const Sighting& sighting : std::exchange(waiting_, {})) {
    Write(sighting);
    written_.push_back(sighting);
  }
}

void SymbolInterner::ForgetModules() {
  if (written_.empty()) return;
  described_.Integer(fields::TracerdPacket::kKernelCodeChanged, true);
  for (const Sighting& sighting : std::exchange(written_, {})) {
    if (sighting.index == 0) {
      addresses_.erase(sighting.address);
    } else {
      indexes_.erase(sighting.address);
    }
  }
}

void SymbolInterner::Write(Sighting sighting) {
  namespace out = fields::KernelSymbol;
  const uint64_t address = sighting.address;
  const uint64_t index = sighting.index;
  const auto symbol = names_code_ ? symbols_->code().Find(address) : std::nullopt;
  if (!symbol && index == 0) return;
  described_.Message(fields::TracerdPacket::kKernelSymbol, [&] {
    if (index != 0) described_.Integer(out::kIid, index);
    if (index == 0 || !symbol) described_.Integer(out::kAddress, address);
    if (!symbol) return;
    described_.Bytes(out::kName, symbol->name);
    described_.Integer(out::kOffset, symbol->offset);
    described_.Integer(out::kSize, symbol->size);
    if (!symbol->module.empty()) described_.Bytes(out::kModule, symbol->module);
  });
  if (index == 0 || !symbol) return;
  interned_.Message(fields::InternedData::kKernelSymbols, [&] {
    interned_.Integer(fields::InternedString::kIid, index);
    interned_.Bytes(fields::InternedString::kStr, symbol->name);
  });
}

WireWriter SymbolInterner::TakeNews() {
  WireWriter packet;
  packet.Bytes(fields::TracePacket::kTracerd, described_.bytes());
  if (!interned_.empty()) packet.Bytes(fields::TracePacket::kInternedData, interned_.bytes());
  described_.Clear();
  interned_.Clear();
  return packet;
}

}  // namespace tracerd
