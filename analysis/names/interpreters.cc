#include "analysis/names/interpreters.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "analysis/names/harmless_words.h"
#include "base/strings.h"

namespace tracerd {
namespace {

// Each list has spaces between its words.
struct Interpreter {
  // Without a version.
  std::string_view files;
  // After one of these comes the code, or it is read from the standard input. No script follows.
  std::string_view code_options;
  // The next argument is their value, and is not the script.
  std::string_view options_with_value;
  // Long options that take no value, so that the next argument may still be the script.
  std::string_view long_flags;
  // The script may be attached to one of these, as in "-mpytest".
  std::string_view script_options;
};

constexpr std::string_view kShells = "ash bash dash ksh sh zsh";

constexpr Interpreter kInterpreters[] = {
    {kShells, "-c -s", "-o -O --rcfile", "--login --noprofile --norc --posix"},
    {"python pypy", "-c", "-W -X", "", "-m -um"},
    {"perl", "-e -E", "-I"},
    {"ruby", "-e", "-C -I -r", "--jit --yjit"},
    {"node nodejs", "-e -p --eval --print", "-r --import --loader --require",
     "--enable-source-maps --expose-gc --inspect --no-warnings"},
    {"php", "-r --", "-c -d -S -t", "", "-f"},
    {"lua", "-e", "-l"},
    {"java", "",
     "-classpath -cp -p --add-exports --add-modules --add-opens --class-path --module-path",
     "--enable-preview --module", "--module="}};

const Interpreter* FindInterpreter(std::string_view file) {
  const std::string_view without_version = file.substr(0, file.find_first_of("0123456789"));
  const auto* const found = std::ranges::find_if(
      kInterpreters, [&](const Interpreter& each) { return IsAmong(each.files, without_version); });
  return found == std::end(kInterpreters) ? nullptr : found;
}

// The one of `list` that `option` is, or that it ends with as "-ec" and "-0777ne" do. Empty if
// there is none.
std::string FindOption(std::string_view list, std::string_view option, int most_joined = 4) {
  if (IsAmong(list, option)) return std::string(option);
  const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
  const auto is_letter_or_digit = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  const bool is_joined = std::ranges::all_of(option.substr(1), is_letter_or_digit) &&
                         std::ranges::count_if(option, is_letter) <= most_joined;
  const std::string last = {'-', option.back()};
  return is_joined && IsAmong(list, last) ? last : "";
}

// Also where the code is attached, as in "-eprint" and "--eval=1".
std::string FindCodeOption(const Interpreter& interpreter, std::string_view option) {
  const std::string_view name = option.substr(0, option.find('='));
  // "-Mlocale" and "-rdate" only end as a code option does. Other options may be many.
  constexpr int kMostJoined = 12;
  const bool loads_module = option.starts_with("-M") || option.starts_with("-m") ||
                            IsAmong(interpreter.options_with_value, option.substr(0, 2));
  std::string found = loads_module ? FindOption(interpreter.code_options, name)
                                   : FindOption(interpreter.code_options, name, kMostJoined);
  if (!found.empty()) return found;
  if (option.starts_with("--")) return "";
  const std::string_view start = option.substr(0, 2);
  return std::string(IsAmong(interpreter.code_options, start) ? start : "");
}

// Empty if `option` has no script attached.
std::string_view FindAttachedScript(const Interpreter& interpreter, std::string_view option) {
  for (const std::string_view start : Split(interpreter.script_options)) {
    if (option.starts_with(start)) return option.substr(start.size());
  }
  return "";
}

// Whether the ";" or "&&" after it is sure to end it, and is not within a quoted secret.
bool IsWholeCommand(std::string_view command) {
  const auto singles = std::ranges::count(command, '\'');
  const auto doubles = std::ranges::count(command, '"');
  // A mask may have taken a quote with it.
  return command.find_first_of("\\`(<#*") == std::string_view::npos &&
         (singles == 0 || doubles == 0) && (singles + doubles) % 2 == 0;
}

// The file's name of the first command that does more than prepare. Empty if that is in doubt.
std::string_view FindFirstCommand(std::string_view code) {
  constexpr std::string_view kPreparations = "cd export set ulimit umask unset";
  while (!code.empty()) {
    const std::string_view command =
        code.substr(0, std::min(code.find_first_of(";\n"), code.find("&&")));
    const std::vector<std::string_view> words = Split(command);
    if (words.size() > 1 && words.front() == "exec") return PlainFileName(words[1]);
    if (!words.empty() && !IsAmong(kPreparations, words.front()))
      return PlainFileName(words.front());
    if (!IsWholeCommand(command)) break;
    code.remove_prefix(std::min(code.find_first_not_of(";\n&", command.size()), code.size()));
  }
  return "";
}

std::string DescribeInlineCode(const Interpreter& interpreter, const std::string& option,
                               std::string_view code) {
  const bool is_shell_code = interpreter.files == kShells && option == "-c";
  const std::string_view command = is_shell_code ? FindFirstCommand(code) : "";
  return command.empty() ? option : option + " " + std::string(command);
}

// "org.example.Main".
bool IsQualifiedClass(std::string_view word) {
  const size_t dot = word.rfind('.');
  const auto is_in_package = [](unsigned char letter) {
    return std::islower(letter) != 0 || std::isdigit(letter) != 0 || letter == '.';
  };
  return dot != std::string_view::npos && PlainFileName(word) == word &&
         std::ranges::all_of(word.substr(0, dot), is_in_package) && dot + 1 < word.size() &&
         std::isupper(static_cast<unsigned char>(word[dot + 1])) != 0;
}

// `is_in_doubt` says that the word may be an option's value, or the script's own argument. Then it
// must look like a script.
std::string_view ScriptIn(std::string_view word, bool is_in_doubt) {
  if (!is_in_doubt) return PlainFileName(word);
  return IsQualifiedClass(word) ? word : ScriptFileName(word);
}

}  // namespace

bool IsInterpreter(std::string_view file) { return FindInterpreter(file) != nullptr; }

Interpreted FindInterpreted(std::string_view file, std::span<const std::string> arguments) {
  const Interpreter* const interpreter = FindInterpreter(file);
  if (interpreter == nullptr) return {};

  bool is_in_doubt = false;
  for (size_t i = 0; i < arguments.size() && arguments[i] != "-"; ++i) {
    const std::string& argument = arguments[i];
    if (!argument.starts_with('-')) {
      const std::string_view script = ScriptIn(argument, is_in_doubt);
      if (!script.empty() || !is_in_doubt) return {.script = std::string(script)};
    } else if (const std::string_view attached = FindAttachedScript(*interpreter, argument);
               !attached.empty()) {
      return {.script = std::string(PlainFileName(attached))};
    } else if (const std::string option = FindCodeOption(*interpreter, argument); !option.empty()) {
      const std::string code = i + 1 < arguments.size() ? arguments[i + 1] : "";
      return {.inline_code = DescribeInlineCode(*interpreter, option, code)};
    } else if (!FindOption(interpreter->options_with_value, argument).empty()) {
      ++i;
    } else if (argument.starts_with("--") && argument != "--") {
      is_in_doubt |=
          argument.find('=') == std::string::npos && !IsAmong(interpreter->long_flags, argument);
    }
  }
  return {};
}

std::string_view FindServed(std::string_view server, std::span<const std::string> arguments) {
  if (!IsAmong("daphne granian gunicorn hypercorn uvicorn waitress-serve", server)) return "";
  for (std::string_view word : arguments) {
    // As in the title "gunicorn: worker [shop.wsgi:app]".
    if (word.starts_with('[') && word.ends_with(']')) word = word.substr(1, word.size() - 2);
    if (IsWebApplication(word)) return word;
  }
  return "";
}

}  // namespace tracerd
