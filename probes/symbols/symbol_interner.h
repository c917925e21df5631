#ifndef TRACERD_PROBES_SYMBOLS_SYMBOL_INTERNER_H_
#define TRACERD_PROBES_SYMBOLS_SYMBOL_INTERNER_H_

#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "probes/symbols/kernel_symbols.h"
#include "protos/wire_writer.h"

namespace tracerd {

// The kernel addresses of one recording: it names each once, in a packet of state.
class SymbolInterner {
 public:
  SymbolInterner(KernelSymbols* symbols, bool names_code)
      : symbols_(symbols), names_code_(names_code) {}

  // Zero for the null address.
  uint64_t IndexOf(uint64_t address);
  // For an address that the event keeps.
  void Describe(uint64_t address);
  const std::string* FindString(uint64_t address) { return symbols_->FindString(address); }

  bool has_news() const { return !described_.empty(); }
  // The fields of a packet with the symbols since the last call.
  WireWriter TakeNews();

 private:
  void Write(uint64_t address, uint64_t index);

  KernelSymbols* const symbols_;
  const bool names_code_;
  std::unordered_map<uint64_t, uint64_t> indexes_;
  std::unordered_set<uint64_t> addresses_;
  WireWriter described_;
  WireWriter interned_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_SYMBOLS_SYMBOL_INTERNER_H_
