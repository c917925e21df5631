// The kernel's code addresses that a trace names.

#ifndef TRACERD_ANALYSIS_MODEL_SYMBOL_TABLE_H_
#define TRACERD_ANALYSIS_MODEL_SYMBOL_TABLE_H_

#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>

#include "analysis/print/event_values.h"

namespace tracerd {

// Indices count within a stretch of one packet sequence, so each bundle has its own view.
class SymbolTable {
 public:
  class Scope : public SymbolLookup {
   public:
    explicit Scope(SymbolTable* table) : table_(table) {}

    // An index of zero files it under its address. The views must outlive the table.
    void Add(uint64_t index, const CodeSymbol& symbol) {
      CodeSymbol& entry = index == 0 ? table_->by_address_[symbol.address] : by_index_[index];
      // Perfetto's own form, which comes too, has only the name.
      if (entry.name != symbol.name || entry.size == 0) entry = symbol;
    }

    std::optional<CodeSymbol> FindByAddress(uint64_t address) const override {
      return Find(table_->by_address_, address);
    }
    std::optional<CodeSymbol> FindByIndex(uint64_t index) const override {
      return Find(by_index_, index);
    }
    bool empty() const { return by_index_.empty(); }

   private:
    SymbolTable* table_;
    std::unordered_map<uint64_t, CodeSymbol> by_index_;
  };

  SymbolTable() = default;
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  Scope* NewScope() { return &scopes_.emplace_back(this); }
  void Assign(const char* bundle, const Scope* scope) { scope_of_bundle_[bundle] = scope; }

  // `event` points into a bundle.
  const SymbolLookup* ScopeOf(const char* event) const {
    auto after = scope_of_bundle_.upper_bound(event);
    return after == scope_of_bundle_.begin() ? nullptr : (--after)->second;
  }

 private:
  static std::optional<CodeSymbol> Find(const std::unordered_map<uint64_t, CodeSymbol>& symbols,
                                        uint64_t key) {
    const auto found = symbols.find(key);
    return found == symbols.end() ? std::nullopt : std::optional(found->second);
  }

  std::deque<Scope> scopes_;
  std::unordered_map<uint64_t, CodeSymbol> by_address_;
  std::map<const char*, const Scope*> scope_of_bundle_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_SYMBOL_TABLE_H_
