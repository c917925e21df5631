// What an interpreter was told to run.

#ifndef TRACERD_ANALYSIS_NAMES_INTERPRETERS_H_
#define TRACERD_ANALYSIS_NAMES_INTERPRETERS_H_

#include <span>
#include <string>
#include <string_view>

namespace tracerd {

// At most one of them is set.
struct Interpreted {
  // A script's file name, a module or a class.
  std::string script;
  // For code on the command line, never the code: "-e", or "-c make" with a shell's first command.
  std::string inline_code;
};

bool IsInterpreter(std::string_view file);

// `arguments` follow the file's name. The result is empty for a program that is no interpreter.
Interpreted FindInterpreted(std::string_view file, std::span<const std::string> arguments);

// The "shop.wsgi:app" among the arguments of a server such as gunicorn. Empty if there is none.
std::string_view FindServed(std::string_view server, std::span<const std::string> arguments);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_NAMES_INTERPRETERS_H_
