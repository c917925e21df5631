#include "formats/print_call.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>

#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
// Keeps the search for the format's end linear on hostile text.
constexpr int kMaxEndsTried = 64;

bool IsWordCharacter(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)); }

bool IsOneOf(char c, std::string_view set) { return set.find(c) != kNotFound; }

// Empty if brackets or quotes don't pair up.
std::optional<std::vector<std::string_view>> SplitArguments(std::string_view text) {
  std::vector<std::string_view> arguments;
  size_t start = 0;
  int depth = 0;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote != 0) {
      if (c == '\\') ++i;
      if (c == quote) quote = 0;
    } else if (IsOneOf(c, "\"'")) {
      quote = c;
    } else if (c == ',' && depth == 0) {
      arguments.push_back(Trim(text.substr(start, i - start)));
      start = i + 1;
    } else {
      depth += IsOneOf(c, "([{") - IsOneOf(c, ")]}");
    }
  }
  if (depth != 0 || quote != 0) return std::nullopt;
  if (!Trim(text.substr(start)).empty()) arguments.push_back(Trim(text.substr(start)));
  return arguments;
}

// What follows the first mention of `word` that is no prefix of a longer name.
std::optional<std::string_view> AfterWord(std::string_view text, const std::string& word) {
  for (size_t i = text.find(word); i != kNotFound; i = text.find(word, i + 1)) {
    const std::string_view rest = text.substr(i + word.size());
    if (rest.empty() || !IsWordCharacter(word.back()) || !IsWordCharacter(rest[0])) return rest;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string_view> FindConversions(std::string_view format) {
  std::vector<std::string_view> conversions;
  for (size_t i = format.find('%'); i != kNotFound; i = format.find('%', i)) {
    for (++i; i < format.size() && IsOneOf(format[i], "-+ #0123456789.*"); ++i) {
      if (format[i] == '*') conversions.emplace_back("*");
    }
    const size_t start = i;
    while (i < format.size() && IsOneOf(format[i], "hlLzZtj")) ++i;
    if (i == format.size()) break;
    const char type = format[i++];
    while (type == 'p' && i < format.size() && format[i] != '_' && IsWordCharacter(format[i])) ++i;
    if (type != '%') conversions.push_back(format.substr(start, i - start));
  }
  return conversions;
}

PrintCall SplitPrintCall(std::string_view print_format) {
  std::optional<PrintCall> first_candidate;
  int ends_tried = 0;
  for (size_t end = print_format.find('"', 1); end != kNotFound && ends_tried < kMaxEndsTried;
       end = print_format.find('"', end + 1)) {
    const std::string_view rest = Trim(print_format.substr(end + 1));
    if (!rest.empty() && rest[0] != ',') continue;
    ++ends_tried;
    auto arguments = SplitArguments(rest.substr(rest.empty() ? 0 : 1));
    if (!arguments) continue;
    const std::string_view format = print_format.substr(1, end - 1);
    PrintCall call{format, *std::move(arguments), FindConversions(format)};
    if (call.arguments.size() == call.conversions.size()) return call;
    if (!first_candidate) first_candidate = std::move(call);
  }
  return first_candidate.value_or(PrintCall{});
}

FieldUse FindFieldUse(const PrintCall& call, std::string_view field_name) {
  const std::string name(field_name);
  FieldUse use;
  for (size_t i = 0; i < std::min(call.arguments.size(), call.conversions.size()); ++i) {
    const std::string_view argument = call.arguments[i];
    const std::string_view conversion = call.conversions[i];
    std::optional<std::string_view> rest = AfterWord(argument, "REC->" + name);
    if (!rest) rest = AfterWord(argument, "_str(" + name + ")");
    if (!rest) rest = AfterWord(argument, "_dynamic_array(" + name + ")");
    if (!rest) {
      use.as_symbol |= argument == "__get_stacktrace(" + name + ")";
      use.as_bytes |= argument.starts_with("__print_dynamic_array(" + name + ",");
      continue;
    }

    const bool is_indexed =
        Trim(rest->substr(std::min(rest->find_first_not_of(')'), rest->size()))).starts_with('[');
    const bool is_dumped =
        argument.find("__print_hex") != kNotFound || argument.find("__print_array") != kNotFound;
    // The field is the value printed, not an operand or a parameter of a call.
    const bool is_whole =
        rest->find_first_not_of(" )") == kNotFound && argument.find(',') == kNotFound;
    if (conversion.size() > 1 && conversion[0] == 'p' && IsOneOf(conversion[1], "sSfFB")) {
      use.as_symbol = true;
    } else if (is_dumped || conversion[0] == 'p' || (is_indexed && conversion != "s")) {
      use.as_bytes = true;
    } else if (conversion == "s" && (is_whole || Trim(*rest).starts_with(':'))) {
      use.as_string = true;
    } else if (conversion == "s" && Trim(*rest).starts_with('?')) {
      use.as_string = AfterWord(*rest, "REC->" + name).has_value();
    }
  }
  return use;
}

}  // namespace tracerd
