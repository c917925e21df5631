#include "analysis/sql/cell.h"

#include <fmt/format.h>

#include <cmath>

namespace tracerd {

std::optional<int64_t> AsWholeNumber(double value) {
  if (value < -0x1p63 || value >= 0x1p63 || std::trunc(value) != value) return std::nullopt;
  return static_cast<int64_t>(value);
}

std::string Cell::ToString() const {
  switch (type) {
    case Type::kNull:
      return "";
    case Type::kInteger:
      return fmt::to_string(integer);
    case Type::kText:
      return std::string(text);
    case Type::kReal: {
      const std::optional<int64_t> whole = AsWholeNumber(real);
      return whole ? fmt::to_string(*whole) : fmt::to_string(real);
    }
    case Type::kBlob:
      break;
  }
  std::string hex;
  for (const char byte : text) hex += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return hex;
}

}  // namespace tracerd
