#include "analysis/print/expression.h"

#include <algorithm>
#include <utility>

namespace tracerd {
namespace {

using IntegerFunction = std::function<uint64_t(Evaluation&)>;
using Operation = uint64_t (*)(uint64_t, uint64_t, CType);

Expression Computed(CType type, IntegerFunction function, bool is_constant) {
  if (!is_constant) return {.type = type, .integer = std::move(function)};
  const EventValues none;
  Evaluation evaluation{none};
  return Expression::Constant(function(evaluation), type);
}

// Its own problem, or that it is no number.
Expression Unusable(const Expression& operand) {
  return Expression::Unknown(operand.is_known() ? "an address that the trace lacks"
                                                : operand.problem);
}

CType Promoted(CType type) { return type.size < 4 ? CType{} : CType{type.size, type.is_signed}; }

CType CommonType(CType left, CType right) {
  left = Promoted(left);
  right = Promoted(right);
  if (left.size != right.size) return left.size > right.size ? left : right;
  return {left.size, left.is_signed && right.is_signed};
}

bool IsLess(uint64_t a, uint64_t b, CType type) {
  return type.is_signed ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
}

uint64_t Divide(uint64_t a, uint64_t b, CType type) {
  if (b == 0) return 0;
  if (!type.is_signed) return a / b;
  return b == UINT64_MAX ? -a
                         : static_cast<uint64_t>(static_cast<int64_t>(a) / static_cast<int64_t>(b));
}

Operation FindOperation(std::string_view op) {
  using U = uint64_t;
  constexpr std::pair<std::string_view, Operation> kOperations[] = {
      {"+", [](U a, U b, CType) { return a + b; }},
      {"-", [](U a, U b, CType) { return a - b; }},
      {"*", [](U a, U b, CType) { return a * b; }},
      {"/", Divide},
      {"%", [](U a, U b, CType type) { return a - Divide(a, b, type) * b; }},
      {"&", [](U a, U b, CType) { return a & b; }},
      {"|", [](U a, U b, CType) { return a | b; }},
      {"^", [](U a, U b, CType) { return a ^ b; }},
      {"<<", [](U a, U b, CType) { return a << (b & 63); }},
      {">>",
       [](U a, U b, CType type) {
         return type.is_signed ? static_cast<U>(static_cast<int64_t>(a) >> (b & 63))
                               : a >> (b & 63);
       }},
      {"==", [](U a, U b, CType) -> U { return a == b; }},
      {"!=", [](U a, U b, CType) -> U { return a != b; }},
      {"<", [](U a, U b, CType type) -> U { return IsLess(a, b, type); }},
      {">", [](U a, U b, CType type) -> U { return IsLess(b, a, type); }},
      {"<=", [](U a, U b, CType type) -> U { return !IsLess(b, a, type); }},
      {">=", [](U a, U b, CType type) -> U { return !IsLess(a, b, type); }},
      {"&&", [](U a, U b, CType) -> U { return a != 0 && b != 0; }},
      {"||", [](U a, U b, CType) -> U { return a != 0 || b != 0; }},
  };
  return std::ranges::find(kOperations, op, &std::pair<std::string_view, Operation>::first)->second;
}

// Memory that the record holds is never at NULL.
Expression AsTruth(Expression operand) {
  if (operand.integer || !operand.bytes) return operand;
  return Computed(
      {},
      [bytes = std::move(operand.bytes)](Evaluation& e) -> uint64_t {
        return bytes(e).data() != nullptr;
      },
      false);
}

Expression Advance(Expression memory, Expression count) {
  const uint64_t step = std::max(memory.type.element_size, 1U);
  return {.type = memory.type,
          .bytes = [step, bytes = std::move(memory.bytes),
                    count = std::move(count.integer)](Evaluation& e) {
            const std::string_view all = bytes(e);
            return all.substr(std::min<uint64_t>(count(e) * step, all.size()));
          }};
}

Expression AddressOf(Expression operand) {
  if (operand.bytes && !operand.integer) return operand;
  if (!operand.integer) return Unusable(operand);
  Expression address =
      Expression::Text([size = operand.type.size, integer = std::move(operand.integer)](
                           Evaluation& e, std::string* out) {
        const uint64_t value = integer(e);
        out->append(reinterpret_cast<const char*>(&value), size);
      });
  address.type.element_size = operand.type.size;
  return address;
}

}  // namespace

const FieldValue& Evaluation::Field(size_t index) {
  static const FieldValue kMissing;
  const FieldValue& value = index < event.fields.size() ? event.fields[index] : kMissing;
  if (value.kind == FieldValue::Kind::kMissing) doubt = "a field that the trace lacks";
  return value;
}

Expression Expression::Constant(uint64_t value, CType type) {
  value = type.Fit(value);
  return {.type = type, .integer = [value](Evaluation&) { return value; }, .constant = value};
}

Expression Expression::Literal(const std::string& text) {
  return {.type = {8, false, 1},
          .bytes = [text](Evaluation&) -> std::string_view { return text; },
          .literal = text,
          .is_from_format = true};
}

Expression Expression::Unknown(std::string why) { return {.problem = std::move(why)}; }

Expression Expression::Text(std::function<void(Evaluation&, std::string*)> write) {
  return {.type = {8, false, 1},
          .bytes = [write = std::move(write)](Evaluation& e) -> std::string_view {
            std::string* text = e.NewString();
            write(e, text);
            return *text;
          }};
}

Expression Expression::OfField(const FieldFormat& field, size_t index, uint32_t long_size) {
  Expression result{.field = index};
  if (field.kind != FieldKind::kInteger) {
    result.type = {long_size, false, field.element_size, field.is_signed};
    result.bytes = [index](Evaluation& e) {
      const std::string_view bytes = e.Field(index).bytes;
      return bytes.empty() ? "" : bytes;
    };
    return result;
  }
  result.type = {std::clamp(field.size, 1U, 8U), field.is_signed};
  result.integer = [index, type = result.type](Evaluation& e) -> uint64_t {
    const FieldValue& value = e.Field(index);
    return value.kind == FieldValue::Kind::kBytes ? 1 : type.Fit(value.integer);
  };
  if (field.meaning == FieldMeaning::kStringPointer || field.type.ends_with("char *")) {
    result.bytes = [index](Evaluation& e) -> std::string_view {
      const FieldValue& value = e.Field(index);
      if (value.kind == FieldValue::Kind::kBytes) return value.bytes.empty() ? "" : value.bytes;
      if (value.integer == 0) return {};
      e.doubt = "a string that is not in printk_formats";
      return "(unknown)";
    };
  }
  return result;
}

Expression ApplyUnary(std::string_view op, Expression operand) {
  if (op == "&") return AddressOf(std::move(operand));
  if (op == "*") return ApplyIndex(std::move(operand), Expression::Constant(0));
  if (op == "!") return ApplyBinary("==", AsTruth(std::move(operand)), Expression::Constant(0));
  if (op == "~") return ApplyBinary("^", std::move(operand), Expression::Constant(UINT64_MAX));
  return ApplyBinary(op, Expression::Constant(0), std::move(operand));
}

Expression ApplyBinary(std::string_view op, Expression left, Expression right) {
  if (op == "+" && left.bytes && right.integer) return Advance(std::move(left), std::move(right));
  const bool is_logical = op == "&&" || op == "||";
  const bool is_shift = op == "<<" || op == ">>";
  const bool is_test = !is_shift && op.find_first_of("<>=") != std::string_view::npos;
  if (is_logical || (is_test && right.constant == 0)) {
    left = AsTruth(std::move(left));
    right = AsTruth(std::move(right));
  }
  if (!left.integer) return Unusable(left);
  if (!right.integer) return Unusable(right);

  const CType operands = is_shift ? Promoted(left.type) : CommonType(left.type, right.type);
  CType result = is_logical || is_test ? CType{} : operands;
  uint64_t step = 1;
  if ((op == "+" || op == "-") && left.type.element_size != 0 && right.type.element_size == 0) {
    result = left.type;
    step = left.type.element_size;
  }
  return Computed(
      result,
      [=, apply = FindOperation(op), a = std::move(left.integer),
       b = std::move(right.integer)](Evaluation& e) {
        return result.Fit(apply(operands.Fit(a(e)), operands.Fit(b(e)) * step, operands));
      },
      left.constant && right.constant);
}

Expression ApplyConditional(Expression condition, Expression if_true, Expression if_false) {
  condition = AsTruth(std::move(condition));
  if (!condition.integer) return Unusable(condition);
  if (condition.constant) return *condition.constant != 0 ? if_true : if_false;
  if (!if_true.is_known()) return if_true;
  if (!if_false.is_known()) return if_false;

  Expression result{.type = CommonType(if_true.type, if_false.type)};
  if (if_true.bytes || if_false.bytes) {
    result.type = if_true.bytes ? if_true.type : if_false.type;
    result.is_from_format = if_true.is_from_format && if_false.is_from_format;
    result.bytes = [test = std::move(condition.integer), a = std::move(if_true.bytes),
                    b = std::move(if_false.bytes)](Evaluation& e) {
      const auto& chosen = test(e) != 0 ? a : b;
      return chosen ? chosen(e) : std::string_view();
    };
  } else {
    result.integer = [type = result.type, test = std::move(condition.integer),
                      a = std::move(if_true.integer), b = std::move(if_false.integer)](
                         Evaluation& e) { return type.Fit(test(e) != 0 ? a(e) : b(e)); };
  }
  return result;
}

Expression ApplyCast(CType type, Expression operand) {
  if (operand.constant) return Expression::Constant(*operand.constant, type);
  if (operand.integer)
    operand.integer = [type, integer = std::move(operand.integer)](Evaluation& e) {
      return type.Fit(integer(e));
    };
  operand.type = type;
  return operand;
}

Expression ApplyIndex(Expression array, Expression index) {
  if (!array.bytes) return Unusable(array);
  if (!index.integer) return Unusable(index);
  if (array.type.element_size == 0 || array.type.element_size > 8)
    return Expression::Unknown("a structure's layout");
  const CType element{array.type.element_size, array.type.has_signed_elements};
  return Computed(
      element,
      [element,
       bytes = Advance(std::move(array), std::move(index)).bytes](Evaluation& e) -> uint64_t {
        const std::string_view rest = bytes(e);
        // A string's NUL is not in the trace.
        return rest.size() < element.size
                   ? 0
                   : LoadInteger(rest.substr(0, element.size), element.is_signed);
      },
      false);
}

}  // namespace tracerd
