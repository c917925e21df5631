#include "analysis/names/process_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "analysis/names/harmless_words.h"
#include "analysis/names/interpreters.h"
#include "base/credentials/credentials.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// A name such as "kworker/0:1" is no path, and stays whole.
std::string_view WithoutDirectory(std::string_view text) {
  const bool is_path = text.starts_with('/') || text.find(':') == kNowhere;
  return is_path && !text.ends_with('/') ? text.substr(text.rfind('/') + 1) : text;
}

// Cut between two characters.
std::string Shorten(std::string_view text) {
  constexpr size_t kLongest = 40;
  size_t length = 0;
  while (length < std::min(text.size(), kLongest))
    length += std::max<size_t>(Utf8CharacterSize(text.substr(length)), 1);
  return std::string(text.substr(0, length)) + (length < text.size() ? "..." : "");
}

// Whether its first argument names the file that runs, though it may have spaces as a title does.
bool StartsWithItsFile(const Command& command) {
  constexpr size_t kLongestThreadName = 15;
  const std::string& first = command.arguments.front();
  const std::string_view file = WithoutDirectory(first);
  const bool is_threads_name =
      first.starts_with('/') && file.substr(0, kLongestThreadName) == command.thread_name;
  // A title may go on after a long name, where the thread's name has ended.
  const bool may_be_title =
      file.find(" -") != kNowhere ||
      (file.find(' ') != kNowhere && command.thread_name.find(' ') == kNowhere);
  return first == command.executed_path || (is_threads_name && !may_be_title);
}

// A command line with its credentials masked, and its title taken apart.
struct Invocation {
  std::string file;
  // Of a title, the words that say what the process does: " worker process".
  std::string roles;
  std::vector<std::string> arguments;
};

Invocation ReadInvocation(const Command& command) {
  const std::vector<std::string> masked = MaskCredentials(command.arguments);
  Invocation invocation;
  if (StartsWithItsFile(command)) {
    invocation.file = WithoutDirectory(masked.front());
  } else {
    invocation.file = NameFile(masked.front());
    const std::vector<std::string_view> title = Split(masked.front());
    bool has_options_begun = false;
    for (size_t i = 1; i < title.size(); ++i) {
      has_options_begun |= title[i].starts_with('-');
      if (!has_options_begun && IsRole(title[i])) {
        invocation.roles.append(" ").append(title[i]);
      } else {
        invocation.arguments.emplace_back(title[i]);
      }
    }
    // "postgres:", with nothing left to follow it.
    if (invocation.roles.empty() && invocation.file.ends_with(':')) invocation.file.pop_back();
  }
  invocation.arguments.insert(invocation.arguments.end(), masked.begin() + 1, masked.end());
  return invocation;
}

struct Description {
  std::string program;
  // What it works on: a compiler's source file, or an interpreter's inline code.
  std::string subject;
  // Without a subject, the harmless arguments in their order. Empty if none were read.
  std::optional<std::vector<Mark>> marks;
};

Description Describe(const Command& command) {
  const std::string executed(WithoutDirectory(command.executed_path));
  if (command.arguments.empty())
    return {executed.empty() ? MaskThreadName(command.kernel_name) : executed};

  const auto [file, roles, arguments] = ReadInvocation(command);
  const auto [script, inline_code] = FindInterpreted(file, arguments);
  Description description{.program = file + roles, .subject = inline_code};
  // A script that starts with "#!" has one name, whether or not its command line was read in time.
  if (!script.empty())
    description.program = script == executed ? script : file + " " + Shorten(script);
  if (!inline_code.empty()) return description;
  if (const std::string_view served = FindServed(script.empty() ? file : script, arguments);
      !served.empty())
    description.program += " " + Shorten(served);

  std::vector<Mark> marks;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const std::string_view source = SourceFileName(arguments[i]); !source.empty()) {
      description.subject = source;
      return description;
    }
    if (!script.empty() && PlainFileName(arguments[i]) == script) continue;
    Mark mark = DescribeArgument(i == 0 ? "" : arguments[i - 1], arguments[i]);
    // "git --author" would pass for all that the command does.
    if (!mark.text.empty() && mark.kind != Mark::Kind::kOptionName)
      marks.push_back(std::move(mark));
  }
  description.marks = std::move(marks);
  return description;
}

// Gives each of one program's processes a mark that not all have: its first role, or else the file
// or the number that the fewest others have.
void TellApart(const std::vector<Description*>& namesakes) {
  std::set<std::set<std::string_view>> variants;
  for (const Description* const each : namesakes) {
    std::set<std::string_view> texts;
    for (const Mark& mark : *each->marks) texts.insert(mark.text);
    variants.insert(std::move(texts));
  }
  std::map<std::string_view, size_t> counts;
  for (const std::set<std::string_view>& marks : variants) {
    for (const std::string_view mark : marks) ++counts[mark];
  }
  const auto is_common = [&](const Mark& mark) { return counts.at(mark.text) == variants.size(); };
  const auto rank = [&](const Mark& mark) {
    const size_t count = mark.kind == Mark::Kind::kRole ? 0 : counts.at(mark.text);
    return std::tuple(is_common(mark), mark.kind, count);
  };
  for (Description* const each : namesakes) {
    const auto best = std::ranges::min_element(*each->marks, {}, rank);
    if (best != each->marks->end() && !is_common(*best)) each->subject = best->text;
  }
}

// The only quoting is 'TEXT', and a backslash before a quote between two of those.
std::vector<std::string> Unquote(std::string_view text) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && text[i] == ' ') {
      words.emplace_back();
    } else if (!is_quoted && text[i] == '\\' && i + 1 < text.size()) {
      words.back() += text[++i];
    } else {
      words.back() += text[i];
    }
  }
  return words;
}

}  // namespace

std::vector<ProcessNames> NameProcesses(const std::vector<Command>& commands) {
  std::vector<Description> descriptions(commands.size());
  std::ranges::transform(commands, descriptions.begin(), Describe);
  std::map<std::string_view, std::vector<Description*>> by_program;
  for (Description& each : descriptions) {
    if (each.marks) by_program[each.program].push_back(&each);
  }
  for (const auto& [program, namesakes] : by_program) TellApart(namesakes);

  std::vector<ProcessNames> names;
  names.reserve(descriptions.size());
  for (const Description& each : descriptions) {
    const std::string subject = each.subject.empty() ? "" : " " + Shorten(each.subject);
    names.push_back({each.program, each.program + subject});
  }
  return names;
}

std::string NameCommand(std::string_view quoted_words) {
  constexpr std::string_view kLeftOut = "...";
  const Invocation invocation = ReadInvocation({.arguments = Unquote(quoted_words)});
  const std::vector<std::string>& arguments = invocation.arguments;
  const Interpreted interpreted = FindInterpreted(invocation.file, arguments);
  if (!interpreted.inline_code.empty())
    return fmt::format("{} {} {}", invocation.file, interpreted.inline_code, kLeftOut);

  const std::string_view served =
      FindServed(interpreted.script.empty() ? invocation.file : interpreted.script, arguments);
  std::vector<std::string> shown = {invocation.file};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string previous = i == 0 ? "" : arguments[i - 1];
    std::string word = DescribeArgument(previous, arguments[i]).text;
    // The option has been shown already.
    if (word.starts_with(previous + " ")) word.erase(0, previous.size() + 1);
    if (word.empty() && PlainFileName(arguments[i]) == interpreted.script)
      word = interpreted.script;
    if (word.empty()) word = !served.empty() && arguments[i] == served ? served : kLeftOut;
    if (word != kLeftOut || shown.back() != kLeftOut) shown.push_back(std::move(word));
  }
  return Join(shown, " ");
}

std::string WithoutTitle(std::string_view first_argument) {
  const std::string masked = MaskCredentials(Trim(first_argument));
  // Neither an assignment's value nor a URL names a file.
  return masked.substr(0, std::min(masked.find_first_of(" \t\r\n="), masked.find("://")));
}

std::string NameFile(std::string_view first_argument) {
  return std::string(WithoutDirectory(WithoutTitle(first_argument)));
}

}  // namespace tracerd
