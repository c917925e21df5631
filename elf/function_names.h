// From the names of symbols to those that people know their functions by.

#ifndef TRACERD_ELF_FUNCTION_NAMES_H_
#define TRACERD_ELF_FUNCTION_NAMES_H_

#include <string>
#include <string_view>

namespace tracerd {

// Of C++ and Rust. It also drops a symbol's version, and what marks a compiler's copy of a
// function, such as ".cold".
std::string Demangle(std::string_view symbol);

// "ns::Cache::Add" of "void ns::Cache<int>::Add<char>(char const*) const". A name that is not of
// that form is left as it is.
std::string WithoutTypes(std::string_view function);

}  // namespace tracerd

#endif  // TRACERD_ELF_FUNCTION_NAMES_H_
