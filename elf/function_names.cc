#include "elf/function_names.h"

#include <cxxabi.h>
// It would declare this function otherwise than the C library does.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <cstdlib>
#include <memory>

namespace tracerd {
namespace {

constexpr std::string_view kOperator = "operator";
constexpr std::string_view kUnnamedScope = "(anonymous namespace)::";

bool HasParameters(std::string_view function) {
  const size_t end = function.rfind(')');
  if (end == std::string_view::npos) return false;
  const std::string_view rest = function.substr(end + 1);
  return rest.empty() || rest.starts_with(" const") || rest.starts_with(" &");
}

// Of "operator<<", "operator()" or "operator new[]" at the start of `text`. Else zero.
size_t SizeOfOperator(std::string_view text) {
  if (!text.starts_with(kOperator)) return 0;
  const std::string_view sign = text.substr(kOperator.size());
  if (sign.starts_with("()")) return kOperator.size() + 2;
  const size_t size =
      sign.starts_with(' ') ? sign.find_first_of("(<") : sign.find_first_not_of("<>=!+-*/%^&|~,[]");
  return size == 0 || size == std::string_view::npos ? 0 : kOperator.size() + size;
}

}  // namespace

std::string Demangle(std::string_view symbol) {
  for (const std::string_view mark :
       {"@", ".cold", ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm."}) {
    if (const size_t at = symbol.find(mark); at != 0) symbol = symbol.substr(0, at);
  }
  std::string name(symbol);
  // A short name in C can be taken for a type's.
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return name;
  // Rust's older names are valid C++ too.
  std::unique_ptr<char, void (*)(void*)> demangled(rust_demangle(name.c_str(), DMGL_NO_OPTS),
                                                   std::free);
  if (!demangled) demangled.reset(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr));
  return demangled ? demangled.get() : name;
}

std::string WithoutTypes(std::string_view function) {
  if (!HasParameters(function)) return std::string(function);
  std::string name;
  int depth = 0;
  bool follows_operator = false;
  for (std::string_view rest = function; !rest.empty();) {
    size_t size = 1;
    if (rest.starts_with(kUnnamedScope)) {
      size = kUnnamedScope.size();
    } else if (const size_t operator_size = SizeOfOperator(rest); operator_size != 0) {
      size = operator_size;
      if (depth == 0) name += rest.substr(0, size);
      follows_operator |= depth == 0;
    } else if (rest.starts_with("->")) {
      size = 2;
    } else if (rest[0] == '(' || rest[0] == '<' || rest[0] == '[') {
      ++depth;
    } else if (rest[0] == ')' || rest[0] == '>' || rest[0] == ']') {
      --depth;
    } else if (depth == 0 && rest[0] == ' ') {
      const bool is_qualifier = rest.starts_with(" const") || rest.starts_with(" &");
      const bool ends_parameters = rest.data() != function.data() && rest.data()[-1] == ')';
      if (is_qualifier && ends_parameters) {
        size = std::min(rest.find("::"), rest.size());
      } else if (!follows_operator) {
        // That was the type of the result.
        name.clear();
      }
    } else if (depth == 0) {
      name += rest[0];
    }
    rest.remove_prefix(size);
  }
  return depth == 0 && !name.empty() ? name : std::string(function);
}

}  // namespace tracerd
