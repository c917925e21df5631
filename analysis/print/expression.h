// A C expression of a `print fmt`, compiled into closures, and the operators that combine them.

#ifndef TRACERD_ANALYSIS_PRINT_EXPRESSION_H_
#define TRACERD_ANALYSIS_PRINT_EXPRESSION_H_

#include <cstdint>
#include <forward_list>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/print/event_values.h"
#include "formats/event_format.h"

namespace tracerd {

struct CType {
  // Cuts a value to this type's width, and extends its sign.
  uint64_t Fit(uint64_t value) const {
    const uint32_t shift = 64 - 8 * size;
    return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(value << shift) >> shift)
                     : value << shift >> shift;
  }

  // From 1 to 8.
  uint32_t size = 4;
  bool is_signed = true;
  // Zero unless this is a pointer or an array.
  uint32_t element_size = 0;
  bool has_signed_elements = false;
};

// The printing of one event.
struct Evaluation {
  const FieldValue& Field(size_t index);
  // Lasts as long as this does.
  std::string* NewString() { return &strings.emplace_front(); }

  const EventValues& event;
  // Why the text may differ from the kernel's.
  std::string_view doubt;
  std::forward_list<std::string> strings;
};

struct Expression {
  static Expression Constant(uint64_t value, CType type = {});
  static Expression Literal(const std::string& text);
  static Expression Unknown(std::string why);
  // Text that `write` appends.
  static Expression Text(std::function<void(Evaluation&, std::string*)> write);
  static Expression OfField(const FieldFormat& field, size_t index, uint32_t long_size);

  bool is_known() const { return problem.empty(); }

  CType type;
  // A number has the first, and memory has the second. A pointer can have both. A null view
  // stands for NULL.
  std::function<uint64_t(Evaluation&)> integer;
  std::function<std::string_view(Evaluation&)> bytes;
  std::optional<uint64_t> constant;
  std::optional<std::string> literal;
  // Its text is all the format's own, and none of it the record's.
  bool is_from_format = false;
  // Set while the expression is one field, cast or not.
  std::optional<size_t> field;
  // What keeps it from being evaluated. It spreads to what is built on it.
  std::string problem;
};

Expression ApplyUnary(std::string_view op, Expression operand);
Expression ApplyBinary(std::string_view op, Expression left, Expression right);
Expression ApplyConditional(Expression condition, Expression if_true, Expression if_false);
Expression ApplyCast(CType type, Expression operand);
Expression ApplyIndex(Expression array, Expression index);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_PRINT_EXPRESSION_H_
