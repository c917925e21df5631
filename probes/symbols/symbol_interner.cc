#include "probes/symbols/symbol_interner.h"

#include <utility>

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

void SymbolInterner::SetNamesModules(bool names_modules) {
  if (std::exchange(names_modules_, names_modules) != names_modules) ForgetModules();
}

void SymbolInterner::ForgetModules() {
  if (written_.empty()) return;
  news_.MarkCodeChanged();
  for (const Sighting& sighting : std::exchange(written_, {})) {
    if (sighting.index == 0) {
      addresses_.erase(sighting.address);
    } else {
      indexes_.erase(sighting.address);
    }
  }
}

void SymbolInterner::Write(Sighting sighting) {
  const CodeTable& code = symbols_->code();
  const bool is_named = names_code_ && (names_modules_ || code.IsBuiltIn(sighting.address));
  news_.Add(sighting.index, sighting.address,
            is_named ? code.Find(sighting.address) : std::nullopt);
}

}  // namespace tracerd
