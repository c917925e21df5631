#include "analysis/print/symbol_text.h"

#include <fmt/core.h>

#include "analysis/print/escape.h"

namespace tracerd {
namespace {

bool IsReturnTrampoline(const CodeSymbol& symbol) {
  return symbol.offset == 0 && (symbol.name.ends_with("kretprobe_trampoline") ||
                                symbol.name == "arch_rethook_trampoline");
}

bool IsTracers(SymbolForm form) {
  return form == SymbolForm::kTracersName || form == SymbolForm::kTracersOffset;
}

std::string PrintUnnamed(uint64_t address, SymbolForm form) {
  if (IsTracers(form) && address == 0) return "0";
  return fmt::format("0x{:0{}x}", address, form == SymbolForm::kTracersName ? 8 : 1);
}

}  // namespace

std::optional<CodeSymbol> FindSymbol(const FieldValue& address, const EventValues& event) {
  if (address.integer == 0 || event.symbols == nullptr) return std::nullopt;
  return address.kind == FieldValue::Kind::kSymbolIndex
             ? event.symbols->FindByIndex(address.integer)
             : event.symbols->FindByAddress(address.integer);
}

void AppendSymbol(const FieldValue& address, SymbolForm form, Evaluation& evaluation,
                  std::string* out) {
  const std::optional<CodeSymbol> symbol = FindSymbol(address, evaluation.event);
  if (!symbol || symbol->name.empty()) {
    if (address.integer != 0) evaluation.doubt = "an address without a symbol";
    *out += PrintUnnamed(symbol ? symbol->address : address.integer, form);
    return;
  }
  if (IsTracers(form) && IsReturnTrampoline(*symbol)) {
    *out += "[unknown/kretprobe'd]";
    return;
  }
  const size_t start = out->size();
  *out += symbol->name;
  const bool has_offset = form == SymbolForm::kWithOffset || form == SymbolForm::kTracersOffset;
  if (has_offset && symbol->size != 0)
    *out += fmt::format("+{:#x}/{:#x}", symbol->offset, symbol->size);
  if (form != SymbolForm::kTracersName && !symbol->module.empty())
    *out += fmt::format(" [{}]", symbol->module);
  EscapeFrom(start, out);
}

std::vector<uint64_t> SplitAddresses(std::string_view array, uint32_t address_size) {
  std::vector<uint64_t> addresses;
  for (; array.size() >= address_size; array.remove_prefix(address_size))
    addresses.push_back(LoadInteger(array.substr(0, address_size), false));
  return addresses;
}

}  // namespace tracerd
