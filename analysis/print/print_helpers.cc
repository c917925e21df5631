#include "analysis/print/print_helpers.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/strings.h"

namespace tracerd {
namespace {

constexpr std::string_view kPartialTable = "an enum that the format leaves unresolved";

// Each letter is what an argument must be: i for an integer, b for bytes.
bool Takes(const HelperCall& call, std::string_view kinds) {
  return std::ranges::equal(call.arguments, kinds, [](const Expression& argument, char kind) {
    return kind == 'i' ? static_cast<bool>(argument.integer) : static_cast<bool>(argument.bytes);
  });
}

Expression FromFormat(Expression text) {
  text.is_from_format = true;
  return text;
}

Expression PrintFlags(HelperCall call, CType type) {
  return Expression::Text([type, value = std::move(call.arguments[0].integer),
                           separator = call.arguments[1].literal.value_or(""),
                           table = call.table](Evaluation& e, std::string* out) {
    if (!table->AppendFlags(type.Fit(value(e)), separator, out) && table->is_partial)
      e.doubt = kPartialTable;
  });
}

Expression PrintSymbol(HelperCall call, CType type) {
  return Expression::Text([type, value = std::move(call.arguments[0].integer), table = call.table](
                              Evaluation& e, std::string* out) {
    if (!table->AppendSymbol(type.Fit(value(e)), out) && table->is_partial) e.doubt = kPartialTable;
  });
}

Expression PrintHex(HelperCall call, std::string_view separator) {
  return Expression::Text([separator, bytes = std::move(call.arguments[0].bytes),
                           size = std::move(call.arguments[1].integer)](Evaluation& e,
                                                                        std::string* out) {
    for (const char byte : bytes(e).substr(0, static_cast<uint32_t>(size(e))))
      *out += fmt::format("{}{:02x}", out->empty() ? "" : separator, static_cast<uint8_t>(byte));
  });
}

Expression PrintArray(Expression array, Expression count, Expression element_size) {
  return Expression::Text(
      [bytes = std::move(array.bytes), count = std::move(count.integer),
       size_of = std::move(element_size.integer)](Evaluation& e, std::string* out) {
        const size_t size = std::clamp<uint64_t>(size_of(e), 1, 8);
        std::string_view rest = bytes(e);
        *out += '{';
        for (uint64_t left = count(e); left != 0 && rest.size() >= size;
             --left, rest.remove_prefix(size)) {
          if (out->size() > 1) *out += ',';
          AppendHex(LoadInteger(rest.substr(0, size), false), out);
        }
        *out += '}';
      });
}

Expression PrintBitmask(Expression mask) {
  return Expression::Text([bytes = std::move(mask.bytes)](Evaluation& e, std::string* out) {
    const std::string_view words = bytes(e);
    for (size_t end = words.size() / 4 * 4; end != 0; end -= 4)
      *out +=
          fmt::format("{:08x}{}", LoadInteger(words.substr(end - 4, 4), false), end > 4 ? "," : "");
  });
}

Expression Measure(Expression memory) {
  return {.type = {4, false},
          .integer = [bytes = std::move(memory.bytes)](Evaluation& e) -> uint64_t {
            return bytes(e).size();
          }};
}

Expression SwapBytes(Expression value, uint32_t size) {
  return {.type = {size, false},
          .integer = [size, integer = std::move(value.integer)](Evaluation& e) {
            return __builtin_bswap64(integer(e)) >> (64 - 8 * size);
          }};
}

std::optional<Expression> CallPrinter(HelperCall call, uint32_t long_size) {
  std::vector<Expression>& arguments = call.arguments;
  const std::string_view name = call.name;
  const CType word{name.ends_with("_u64") ? 8 : long_size, false};
  if (name.starts_with("__print_flags") && Takes(call, "ib"))
    return FromFormat(PrintFlags(std::move(call), word));
  if (name.starts_with("__print_symbolic") && Takes(call, "i"))
    return FromFormat(PrintSymbol(std::move(call), word));
  if (name == "__print_hex" && Takes(call, "bi")) return PrintHex(std::move(call), " ");
  if (name == "__print_hex_str" && Takes(call, "bi")) return PrintHex(std::move(call), "");
  if (name == "__print_array" && Takes(call, "bii"))
    return PrintArray(arguments[0], arguments[1], arguments[2]);
  if (name == "__print_dynamic_array" && Takes(call, "bi"))
    return PrintArray(arguments[0], Expression::Constant(UINT64_MAX), arguments[1]);
  if (name == "__print_ns_to_secs" && Takes(call, "i"))
    return ApplyBinary("/", arguments[0], Expression::Constant(1'000'000'000));
  if (name == "__print_ns_without_secs" && Takes(call, "i"))
    return ApplyBinary("%", arguments[0], Expression::Constant(1'000'000'000));
  return std::nullopt;
}

std::optional<Expression> CallFunction(HelperCall call, const KernelDescription& kernel) {
  std::vector<Expression>& arguments = call.arguments;
  const std::string_view name = call.name;
  if (name.starts_with("__get_") && Takes(call, "b")) {
    if (name.ends_with("_len")) return Measure(arguments[0]);
    return name.ends_with("mask") ? PrintBitmask(arguments[0]) : arguments[0];
  }
  if (name == "strlen" && Takes(call, "b")) return Measure(arguments[0]);
  if (name == "__builtin_expect" && Takes(call, "ii")) return arguments[0];
  for (const std::string_view prefix : {"__builtin_bswap", "__fswab"}) {
    if (!name.starts_with(prefix) || !Takes(call, "i")) continue;
    const uint32_t bits = ParseNumber<uint32_t>(name.substr(prefix.size())).value_or(0);
    if (bits == 16 || bits == 32 || bits == 64) return SwapBytes(arguments[0], bits / 8);
  }
  if (const auto hz = kernel.variables.find("HZ");
      name == "jiffies_to_msecs" && Takes(call, "i") && hz != kernel.variables.end()) {
    const Expression scaled =
        ApplyBinary("*", arguments[0], Expression::Constant(1000, {8, false}));
    return ApplyCast({4, false}, ApplyBinary("/", scaled, Expression::Constant(hz->second)));
  }
  return std::nullopt;
}

}  // namespace

Expression CallHelper(HelperCall call, const KernelDescription& kernel) {
  const std::string_view name = call.name;
  if (name == "__builtin_constant_p") return Expression::Constant(0);
  for (const Expression& argument : call.arguments) {
    if (!argument.is_known()) return argument;
  }
  std::optional<Expression> result = name.starts_with("__print_")
                                         ? CallPrinter(std::move(call), kernel.long_size)
                                         : CallFunction(std::move(call), kernel);
  return result ? std::move(*result) : Expression::Unknown(fmt::format("a call to {}", name));
}

}  // namespace tracerd
