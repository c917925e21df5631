#ifndef TRACERD_PROBES_SYMBOLS_SYMBOL_INTERNER_H_
#define TRACERD_PROBES_SYMBOLS_SYMBOL_INTERNER_H_

#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "formats/encode/address_names.h"
#include "probes/symbols/kernel_symbols.h"
#include "protos/wire_writer.h"

namespace tracerd {

// The kernel addresses of one recording: it names each once, in a packet of state.
//
// An address in the kernel's own image is named at once. Any other may be a module's. It is named
// once the table is known to match the modules that are loaded, and again after they have changed.
class SymbolInterner final : public AddressNames {
 public:
  SymbolInterner(KernelSymbols* symbols, bool names_code)
      : symbols_(symbols), names_code_(names_code) {}

  uint64_t IndexOf(uint64_t address) override;
  void Describe(uint64_t address) override;
  const std::string* FindString(uint64_t address) override { return symbols_->FindString(address); }

  // Looks for a change of modules, and names the addresses that wait if it can.
  void Update();
  // For events of a time when other modules may have been loaded than the table has.
  void SetNamesModules(bool names_modules);
  bool has_waiting() const { return !waiting_.empty(); }

  bool has_news() const { return !news_.empty(); }
  // The fields of a packet with the symbols since the last call.
  WireWriter TakeNews() { return news_.Take(); }

 private:
  struct Sighting {
    uint64_t address;
    // Zero if the event keeps the address.
    uint64_t index;
  };

  void Add(Sighting sighting);
  void ForgetModules();
  void Write(Sighting sighting);

  KernelSymbols* const symbols_;
  const bool names_code_;
  bool names_modules_ = true;
  std::unordered_map<uint64_t, uint64_t> indexes_;
  uint64_t last_index_ = 0;
  std::unordered_set<uint64_t> addresses_;
  // These two hold the addresses outside the kernel's image.
  std::vector<Sighting> waiting_;
  std::vector<Sighting> written_;
  uint64_t module_changes_ = 0;
  SymbolPacket news_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_SYMBOLS_SYMBOL_INTERNER_H_
