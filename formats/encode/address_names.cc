#include "formats/encode/address_names.h"

#include "base/strings.h"
#include "protos/field_numbers.h"

namespace tracerd {

std::unordered_map<uint64_t, std::string> ParsePrintkFormats(std::string_view table) {
  std::unordered_map<uint64_t, std::string> strings;
  // 0xADDRESS : "TEXT"
  for (const std::string_view line : Split(table, "\n")) {
    const size_t open = line.find('"');
    if (!line.starts_with("0x") || open == line.rfind('"')) continue;
    const auto address = ParseNumber<uint64_t>(line.substr(2, line.find(' ') - 2), 16);
    std::string text;
    for (size_t i = open + 1; i < line.rfind('"'); ++i) {
      const size_t escape =
          line[i] == '\\' ? std::string_view("nt\"").find(line[i + 1]) : std::string_view::npos;
      text += escape == std::string_view::npos ? line[i] : "\n\t\""[escape];
      i += escape != std::string_view::npos;
    }
    if (address) strings[*address] = std::move(text);
  }
  return strings;
}

void SymbolPacket::MarkCodeChanged() {
  described_.Integer(fields::TracerdPacket::kKernelCodeChanged, true);
}

void SymbolPacket::Add(uint64_t index, uint64_t address,
                       const std::optional<CodeTable::Symbol>& symbol) {
  namespace out = fields::KernelSymbol;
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

WireWriter SymbolPacket::Take() {
  WireWriter packet;
  packet.Bytes(fields::TracePacket::kTracerd, described_.bytes());
  if (!interned_.empty()) packet.Bytes(fields::TracePacket::kInternedData, interned_.bytes());
  described_.Clear();
  interned_.Clear();
  return packet;
}

}  // namespace tracerd
