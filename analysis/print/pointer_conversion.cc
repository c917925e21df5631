#include "analysis/print/pointer_conversion.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "analysis/print/symbol_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

enum class Style { kAddress, kSymbol, kMemory, kUnsupported };

Style StyleOf(std::string_view extension) {
  const char first = extension.empty() ? 'x' : extension[0];
  if (first == 'x' || first == 'K' || first == 'e') return Style::kAddress;
  if (std::string_view("sSfFB").find(first) != std::string_view::npos) return Style::kSymbol;
  return std::string_view("aMmIiUhb").find(first) != std::string_view::npos ? Style::kMemory
                                                                            : Style::kUnsupported;
}

bool Has(std::string_view extension, char letter) {
  return extension.find(letter, 1) != std::string_view::npos;
}

// The bytes from `start`, with zeros for what the record lacks.
std::string Slice(std::string_view bytes, size_t start, size_t size) {
  std::string slice(bytes.substr(std::min(start, bytes.size()), size));
  slice.resize(size);
  return slice;
}

std::string Hex(std::string_view bytes, std::string_view separator, size_t group = 1) {
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i)
    text += fmt::format("{}{:02x}", i != 0 && i % group == 0 ? separator : "",
                        static_cast<uint8_t>(bytes[i]));
  return text;
}

std::string Ip(int family, const std::string& bytes, bool is_compressed) {
  if (family == AF_INET6 && !is_compressed) return Hex(bytes, ":", 2);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(family, bytes.data(), text.data(), text.size());
}

std::string SocketAddress(std::string_view bytes, std::string_view extension) {
  const uint64_t family = LoadInteger(Slice(bytes, 0, 2), false);
  if (family != AF_INET && family != AF_INET6) return "(einval)";
  std::string host = family == AF_INET ? Ip(AF_INET, Slice(bytes, 4, 4), true)
                                       : Ip(AF_INET6, Slice(bytes, 8, 16), Has(extension, 'c'));
  if (!Has(extension, 'p')) return host;
  const uint16_t port = ntohs(LoadInteger(Slice(bytes, 2, 2), false));
  return family == AF_INET ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

std::string Uuid(std::string bytes, std::string_view extension) {
  if (Has(extension, 'l') || Has(extension, 'L')) {
    for (const auto& [start, end] : {std::pair(0, 4), {4, 6}, {6, 8}})
      std::reverse(bytes.begin() + start, bytes.begin() + end);
  }
  std::string text = Hex(bytes, "");
  for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, "-");
  if (Has(extension, 'B') || Has(extension, 'L'))
    std::ranges::transform(text, text.begin(),
                           [](char c) { return static_cast<char>(std::toupper(c)); });
  return text;
}

std::string Bitmap(std::string_view bytes, size_t bits, bool as_list) {
  bits = std::min(bits, 8 * bytes.size());
  const auto is_set = [&](size_t bit) {
    return bit < bits && (bytes[bit / 8] >> bit % 8 & 1) != 0;
  };
  std::string text;
  for (size_t bit = 0; as_list && bit < bits; ++bit) {
    if (!is_set(bit)) continue;
    const size_t first = bit;
    while (is_set(bit + 1)) ++bit;
    text += fmt::format("{}{}{}", text.empty() ? "" : ",", first,
                        bit > first ? fmt::format("-{}", bit) : "");
  }
  for (size_t digit = (bits + 3) / 4; !as_list && digit-- > 0;) {
    size_t value = 0;
    for (size_t bit = 0; bit < 4; ++bit) value |= is_set(4 * digit + bit) ? 1 << bit : 0;
    text += fmt::format("{:x}{}", value, digit % 8 == 0 && digit != 0 ? "," : "");
  }
  return text;
}

std::string PrintMemory(std::string_view extension, std::string_view bytes, int width) {
  if (extension[0] == 'h') {
    const std::string_view separator = Has(extension, 'C')   ? ":"
                                       : Has(extension, 'D') ? "-"
                                       : Has(extension, 'N') ? ""
                                                             : " ";
    return Hex(bytes.substr(0, width < 0 ? 1 : std::min(width, 64)), separator);
  }
  if (extension[0] == 'b') return Bitmap(bytes, std::max(width, 0), Has(extension, 'l'));
  if (extension[0] == 'U') return Uuid(Slice(bytes, 0, 16), extension);
  if (extension[0] == 'a') {
    std::string address(bytes.substr(0, 8));
    std::ranges::reverse(address);
    return "0x" + Hex(address, "");
  }
  if (extension[0] == 'M' || extension[0] == 'm') {
    std::string address = Slice(bytes, 0, 6);
    if (Has(extension, 'R')) std::ranges::reverse(address);
    return Hex(address, extension[0] == 'm' ? "" : Has(extension, 'F') ? "-" : ":");
  }
  if (Has(extension, 'S')) return SocketAddress(bytes, extension);
  if (extension.starts_with("i6")) return Hex(Slice(bytes, 0, 16), "");
  if (Has(extension, '6')) return Ip(AF_INET6, Slice(bytes, 0, 16), Has(extension, 'c'));
  std::string address = Slice(bytes, 0, 4);
  if (Has(extension, 'h') || Has(extension, 'l')) std::ranges::reverse(address);
  return Ip(AF_INET, address, true);
}

std::string PrintSymbol(std::string_view extension, const Expression& argument, Evaluation& e) {
  const uint64_t value = argument.integer(e);
  const bool is_index =
      argument.field && e.Field(*argument.field).kind == FieldValue::Kind::kSymbolIndex;
  const bool has_offset = extension[0] != 's' && extension[0] != 'f';
  std::string text;
  AppendSymbol(is_index ? FieldValue::SymbolIndex(value) : FieldValue::Integer(value),
               has_offset ? SymbolForm::kWithOffset : SymbolForm::kName, e, &text);
  return text;
}

// "-ENOMEM". Empty if the pointer is no error.
std::string PrintError(uint64_t pointer, uint32_t size) {
  constexpr int64_t kMaxErrno = 4095;
  const auto value = static_cast<int64_t>(CType{size, true}.Fit(pointer));
  if (value >= 0 || value < -kMaxErrno) return "";
  // The kernel's own, which no program sees.
  constexpr int kFirstInternal = 512;
  const std::vector<std::string_view> internal = Split(
      "ERESTARTSYS ERESTARTNOINTR ERESTARTNOHAND ENOIOCTLCMD ERESTART_RESTARTBLOCK EPROBE_DEFER "
      "EOPENSTALE ENOPARAM 520 EBADHANDLE ENOTSYNC EBADCOOKIE ENOTSUPP ETOOSMALL ESERVERFAULT "
      "EBADTYPE EJUKEBOX EIOCBQUEUED ERECALLCONFLICT");
  const int error = static_cast<int>(-value);
  if (error >= kFirstInternal && error - kFirstInternal < std::ssize(internal))
    return fmt::format("-{}", internal[error - kFirstInternal]);
  const char* const name = strerrorname_np(error);
  return name != nullptr ? fmt::format("-{}", name) : std::to_string(value);
}

}  // namespace

bool CanPrintPointer(const Conversion& conversion, const Expression& argument) {
  const Style style = StyleOf(conversion.extension);
  // The kernel hashes a plain pointer, so little is lost where it is unknown.
  return style == Style::kAddress || (style == Style::kSymbol && argument.integer) ||
         (style == Style::kMemory && argument.bytes);
}

void AppendPointer(Conversion conversion, const Expression& argument, Evaluation& evaluation,
                   std::string* out) {
  const Style style = StyleOf(conversion.extension);
  if (style == Style::kSymbol)
    return conversion.AppendText(PrintSymbol(conversion.extension, argument, evaluation), out);
  if (style == Style::kMemory) {
    const std::string text =
        PrintMemory(conversion.extension, argument.bytes(evaluation), conversion.width);
    if (conversion.extension[0] == 'h' || conversion.extension[0] == 'b')
      conversion.width = Conversion::kAbsent;
    return conversion.AppendText(text, out);
  }
  if (!argument.integer) {
    evaluation.doubt = argument.is_known() ? std::string_view("an address that the trace lacks")
                                           : argument.problem;
    return conversion.AppendText(conversion.size == 8 ? "(____ptrval____)" : "(ptrval)", out);
  }
  if (conversion.extension.starts_with('e')) {
    const std::string error = PrintError(argument.integer(evaluation), conversion.size);
    if (!error.empty()) return conversion.AppendText(error, out);
  }
  if (conversion.width == Conversion::kAbsent) {
    conversion.width = static_cast<int>(2 * conversion.size);
    conversion.pads_with_zeros = true;
  }
  conversion.AppendInteger(argument.integer(evaluation), out);
}

}  // namespace tracerd
