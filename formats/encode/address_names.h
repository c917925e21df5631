// The kernel addresses in events: what the encoder asks about them, and how a trace names them.

#ifndef TRACERD_FORMATS_ENCODE_ADDRESS_NAMES_H_
#define TRACERD_FORMATS_ENCODE_ADDRESS_NAMES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "formats/encode/code_table.h"
#include "protos/wire_writer.h"

namespace tracerd {

class AddressNames {
 public:
  virtual ~AddressNames() = default;

  // Zero for the null address.
  virtual uint64_t IndexOf(uint64_t address) = 0;
  // For an address that the event keeps.
  virtual void Describe(uint64_t address) = 0;
  // Among the constants in printk_formats. Null if it is not there. It lasts until the next call.
  virtual const std::string* FindString(uint64_t address) = 0;
};

// The strings of printk_formats, by address.
std::unordered_map<uint64_t, std::string> ParsePrintkFormats(std::string_view table);

// Gathers symbols for one packet of state.
class SymbolPacket {
 public:
  // The index is zero for an address that the event keeps.
  void Add(uint64_t index, uint64_t address, const std::optional<CodeTable::Symbol>& symbol);
  // From here on, an address may stand for another symbol.
  void MarkCodeChanged();

  bool empty() const { return described_.empty(); }
  // The fields of a packet with what was added since the last call.
  WireWriter Take();

 private:
  WireWriter described_;
  WireWriter interned_;
};

}  // namespace tracerd

#endif  // TRACERD_FORMATS_ENCODE_ADDRESS_NAMES_H_
