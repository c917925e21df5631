#include "analysis/print/conversion.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "analysis/print/expression.h"

namespace tracerd {
namespace {

bool TakePrefix(std::string_view* rest, std::string_view prefix) {
  if (!rest->starts_with(prefix)) return false;
  rest->remove_prefix(prefix.size());
  return true;
}

int TakeCount(std::string_view* rest, int if_absent) {
  if (TakePrefix(rest, "*")) return Conversion::kFromArgument;
  unsigned count = 0;
  const auto parsed = std::from_chars(rest->data(), rest->data() + rest->size(), count);
  if (parsed.ptr == rest->data()) return if_absent;
  rest->remove_prefix(parsed.ptr - rest->data());
  return static_cast<int>(std::min<unsigned>(count, Conversion::kMaxWidth));
}

uint32_t TakeSize(std::string_view* rest, uint32_t long_size) {
  if (TakePrefix(rest, "ll") || TakePrefix(rest, "L")) return 8;
  if (TakePrefix(rest, "hh")) return 1;
  if (TakePrefix(rest, "h")) return 2;
  for (const std::string_view letter : {"l", "z", "Z", "t"}) {
    if (TakePrefix(rest, letter)) return long_size;
  }
  return 4;
}

}  // namespace

Conversion Conversion::Take(std::string_view* rest, uint32_t long_size) {
  Conversion result;
  const std::string_view flags = rest->substr(0, rest->find_first_not_of("-+ #0"));
  const auto has = [&](char flag) { return flags.find(flag) != std::string_view::npos; };
  rest->remove_prefix(flags.size());
  result.aligns_left = has('-');
  result.pads_with_zeros = has('0');
  result.has_prefix = has('#');
  if (has('+') || has(' ')) result.positive_sign = has('+') ? '+' : ' ';
  result.width = TakeCount(rest, kAbsent);
  if (TakePrefix(rest, ".")) result.precision = TakeCount(rest, 0);
  result.size = TakeSize(rest, long_size);
  result.letter = rest->empty() ? '\0' : rest->front();
  rest->remove_prefix(rest->empty() ? 0 : 1);
  if (result.letter == 'p') {
    result.size = long_size;
    for (; !rest->empty() && std::isalnum(static_cast<unsigned char>(rest->front())) != 0;
         rest->remove_prefix(1))
      result.extension += rest->front();
  }
  return result;
}

void Conversion::SetWidth(uint64_t argument) {
  const int count = std::clamp(static_cast<int>(argument), -kMaxWidth, kMaxWidth);
  aligns_left |= count < 0;
  width = std::abs(count);
}

void Conversion::SetPrecision(uint64_t argument) {
  precision = std::clamp(static_cast<int>(argument), 0, kMaxWidth);
}

void Conversion::AppendInteger(uint64_t value, std::string* out) const {
  const bool is_signed = letter == 'd' || letter == 'i';
  const int base = is_signed || letter == 'u' ? 10 : letter == 'o' ? 8 : 16;
  value = CType{size, is_signed}.Fit(value);
  std::string_view prefix;
  if (is_signed && static_cast<int64_t>(value) < 0) {
    prefix = "-";
    value = -value;
  } else if (is_signed && positive_sign != 0) {
    prefix = {&positive_sign, 1};
  } else if (has_prefix && base == 16) {
    // Unlike C, the kernel prints 0x0.
    prefix = letter == 'X' ? "0X" : "0x";
  } else if (has_prefix && base == 8 && value != 0) {
    prefix = "0";
  }

  std::array<char, 24> digits{};
  char* const end = std::to_chars(digits.begin(), digits.end(), value, base).ptr;
  if (letter == 'X')
    std::transform(digits.data(), end, digits.data(),
                   [](char c) { return static_cast<char>(std::toupper(c)); });
  const int count = static_cast<int>(end - digits.data());
  if (width <= count && precision <= count) {
    out->append(prefix).append(digits.data(), count);
    return;
  }
  const int padding =
      std::max(0, width - std::max(precision, count) - static_cast<int>(prefix.size()));
  if (!aligns_left && !pads_with_zeros) out->append(padding, ' ');
  out->append(prefix).append(
      std::max(0, precision - count) + (!aligns_left && pads_with_zeros ? padding : 0), '0');
  out->append(digits.data(), count);
  if (aligns_left) out->append(padding, ' ');
}

void Conversion::AppendText(std::string_view text, std::string* out) const {
  if (precision >= 0) text = text.substr(0, precision);
  const size_t padding = std::max<int64_t>(0, width - std::ssize(text));
  if (padding != 0 && !aligns_left) out->append(padding, ' ');
  out->append(text);
  if (padding != 0 && aligns_left) out->append(padding, ' ');
}

}  // namespace tracerd
