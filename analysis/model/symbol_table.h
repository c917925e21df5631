// The kernel's code addresses that a trace names.

#ifndef TRACERD_ANALYSIS_MODEL_SYMBOL_TABLE_H_
#define TRACERD_ANALYSIS_MODEL_SYMBOL_TABLE_H_

#include <deque>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "analysis/print/event_values.h"

namespace tracerd {

// Each bundle has its own view of them. Indices count within a stretch of one packet sequence,
// which is a scope. And an address means one thing only until a module comes or goes, which ends an
// epoch.
class SymbolTable {
 public:
  class Scope {
   public:
    explicit Scope(SymbolTable* table) : table_(table) {}

    // An index of zero files it under its address. The views must outlive the table.
    void Add(uint64_t index, const CodeSymbol& symbol) {
      CodeSymbol& entry =
          index == 0 ? table_->by_address_[{symbol.address, table_->epoch_}] : by_index_[index];
      // Perfetto's own form, which comes too, has only the name.
      if (entry.name != symbol.name || entry.size == 0) entry = symbol;
    }
    bool empty() const { return by_index_.empty(); }

   private:
    friend class SymbolTable;

    SymbolTable* table_;
    std::unordered_map<uint64_t, CodeSymbol> by_index_;
  };

  SymbolTable() = default;
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  // These three are called in the order of the file.
  Scope* NewScope() { return &scopes_.emplace_back(this); }
  void BeginEpoch() { ++epoch_; }
  void Assign(const char* bundle, const Scope* scope) {
    // Nothing else fits between two bundles that are so close, so one entry serves both.
    constexpr uintptr_t kLeastRegionSize = 1 << 20;
    const auto address = reinterpret_cast<uintptr_t>(bundle);
    const bool is_next = address - std::exchange(last_address_, address) < kLeastRegionSize;
    if (views_.empty() || !views_.back().Is(scope, epoch_)) views_.emplace_back(scope, epoch_);
    if (!is_next || ViewOf(bundle) != &views_.back()) view_of_bundle_[bundle] = &views_.back();
  }

  // `event` points into a bundle.
  const SymbolLookup* ViewOf(const char* event) const {
    const auto after = view_of_bundle_.upper_bound(event);
    return after == view_of_bundle_.begin() ? nullptr : std::prev(after)->second;
  }

 private:
  class View : public SymbolLookup {
   public:
    View(const Scope* scope, uint64_t epoch) : scope_(scope), epoch_(epoch) {}

    bool Is(const Scope* scope, uint64_t epoch) const { return scope == scope_ && epoch == epoch_; }

    // What it was last said to be, in this epoch or before.
    std::optional<CodeSymbol> FindByAddress(uint64_t address) const override {
      const auto& symbols = scope_->table_->by_address_;
      const auto after = symbols.upper_bound({address, epoch_});
      if (after == symbols.begin() || std::prev(after)->first.first != address) return std::nullopt;
      return std::prev(after)->second;
    }
    std::optional<CodeSymbol> FindByIndex(uint64_t index) const override {
      const auto found = scope_->by_index_.find(index);
      return found == scope_->by_index_.end() ? std::nullopt : std::optional(found->second);
    }

   private:
    const Scope* scope_;
    uint64_t epoch_;
  };

  std::deque<Scope> scopes_;
  uint64_t epoch_ = 0;
  uintptr_t last_address_ = 0;
  // By address and epoch.
  std::map<std::pair<uint64_t, uint64_t>, CodeSymbol> by_address_;
  std::deque<View> views_;
  std::map<const char*, const View*> view_of_bundle_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_MODEL_SYMBOL_TABLE_H_
