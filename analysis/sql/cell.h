#ifndef TRACERD_ANALYSIS_SQL_CELL_H_
#define TRACERD_ANALYSIS_SQL_CELL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tracerd {

// One SQL value. Its text belongs to whoever made it, and lasts until that one's next value.
struct Cell {
  enum class Type : uint8_t { kNull, kInteger, kReal, kText, kBlob };

  static Cell Integer(int64_t value) { return {Type::kInteger, value}; }
  static Cell Integer(const std::optional<int64_t>& value) {
    return value ? Integer(*value) : Cell();
  }
  static Cell Real(double value) { return {Type::kReal, 0, value}; }
  static Cell Text(std::string_view value) { return {Type::kText, 0, 0, value}; }

  bool is_null() const { return type == Type::kNull; }
  bool is_number() const { return type == Type::kInteger || type == Type::kReal; }
  double AsReal() const { return type == Type::kReal ? real : static_cast<double>(integer); }

  // Whole numbers have no point and no exponent. A blob is in hex, and NULL is empty.
  std::string ToString() const;

  Type type = Type::kNull;
  int64_t integer = 0;
  double real = 0;
  std::string_view text;
};

// The value, if it is a whole number that fits.
std::optional<int64_t> AsWholeNumber(double value);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_SQL_CELL_H_
