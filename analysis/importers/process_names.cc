#include "analysis/importers/process_names.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string_view>

#include "base/strings.h"

namespace tracerd {
namespace {

using Arguments = std::span<const std::string>;

constexpr std::string_view kInterpreters[] = {"bash",   "dash", "java", "lua",  "node",
                                              "nodejs", "perl", "php",  "pypy", "python",
                                              "ruby",   "sh",   "zsh"};
// An interpreter's options whose value is the next argument, and is not the script.
constexpr std::string_view kOptionsWithValue[] = {
    "-W", "-X", "-I", "-o", "-r", "--require", "-cp", "-classpath", "--class-path"};
// Those after which comes the code itself.
constexpr std::string_view kInlineCodeOptions[] = {"-c", "-e", "-ec", "-lc", "--eval"};
constexpr std::string_view kSourceSuffixes[] = {".c", ".cc", ".cpp", ".cxx", ".go", ".rs"};

bool IsOneOf(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

bool IsOption(std::string_view argument) { return argument.starts_with('-'); }

// A title such as "nginx: worker /srv" or "kworker/0:1" is no path, and stays whole.
std::string_view WithoutDirectory(std::string_view text) {
  const bool is_absolute = text.starts_with('/');
  const bool is_path = is_absolute || text.find_first_of(" =:") == text.npos;
  return is_path && !text.ends_with('/') ? text.substr(text.rfind('/') + 1) : text;
}

// On one line, and cut between two characters.
std::string Shorten(std::string_view text) {
  constexpr size_t kLongest = 40;
  text = Trim(text);
  size_t length = 0;
  while (length < std::min(text.size(), kLongest) && text[length] != '\n')
    length += std::max<size_t>(Utf8CharacterSize(text.substr(length)), 1);
  return std::string(text.substr(0, length)) + (length < text.size() ? "..." : "");
}

bool IsInterpreter(std::string_view file) {
  const std::string_view without_version = file.substr(0, file.find_first_of("0123456789"));
  return IsOneOf(kInterpreters, without_version);
}

// An interpreter's script, module or class. Empty if it was given none.
std::string_view FindScript(Arguments arguments) {
  for (size_t i = 1; i < arguments.size(); ++i) {
    if (IsOneOf(kInlineCodeOptions, arguments[i])) break;
    if (!IsOption(arguments[i])) return WithoutDirectory(arguments[i]);
    if (IsOneOf(kOptionsWithValue, arguments[i])) ++i;
  }
  return {};
}

std::string ProgramOf(const Command& command) {
  const std::string_view executed = WithoutDirectory(command.executed_path);
  if (command.arguments.empty())
    return executed.empty() ? command.kernel_name : std::string(executed);
  std::string file(WithoutDirectory(command.arguments[0]));
  const std::string_view script = IsInterpreter(file) ? FindScript(command.arguments) : "";
  if (script.empty()) return file;
  // A script that starts with "#!" has one name, whether or not its command line was read in time.
  if (script == executed) return std::string(script);
  return file + " " + Shorten(script);
}

// A compiler's source file, or an interpreter's inline code. Empty for other programs.
std::string FindSubject(const Command& command, std::string_view program) {
  const Arguments arguments = command.arguments;
  for (size_t i = 1; i < arguments.size(); ++i) {
    const std::string& argument = arguments[i];
    const bool is_bare_interpreter = IsInterpreter(program) && program.find(' ') == program.npos;
    if (is_bare_interpreter && IsOneOf(kInlineCodeOptions, arguments[i - 1]))
      return arguments[i - 1] + " " + Shorten(argument);
    const bool is_source = std::ranges::any_of(
        kSourceSuffixes, [&](std::string_view suffix) { return argument.ends_with(suffix); });
    if (is_source && !IsOption(argument)) return Shorten(WithoutDirectory(argument));
  }
  return {};
}

// For each argument, how many different command lines have it.
using ArgumentCounts = std::map<std::string_view, size_t>;

// The argument that the fewest others have, with its option. Empty if all have the same.
std::string FindRarestArgument(Arguments arguments, const ArgumentCounts& counts,
                               size_t command_lines) {
  size_t rarest = 0;
  size_t fewest = command_lines;
  for (size_t i = 1; i < arguments.size(); ++i) {
    const size_t count = counts.at(WithoutDirectory(arguments[i]));
    if (count >= fewest) continue;
    fewest = count;
    rarest = i;
  }
  if (rarest == 0) return {};
  const std::string argument(WithoutDirectory(arguments[rarest]));
  const bool is_value = rarest > 1 && IsOption(arguments[rarest - 1]) && !IsOption(argument);
  return Shorten(is_value ? arguments[rarest - 1] + " " + argument : argument);
}

// `namesakes` are the positions of commands that have one display name so far.
void TellApart(const std::vector<size_t>& namesakes, const std::vector<Command>& commands,
               std::vector<ProcessNames>* names) {
  std::set<std::set<std::string_view>> command_lines;
  for (const size_t index : namesakes) {
    const Arguments arguments = commands[index].arguments;
    if (arguments.empty()) continue;
    std::set<std::string_view> words;
    for (const std::string& argument : arguments.subspan(1))
      words.insert(WithoutDirectory(argument));
    command_lines.insert(std::move(words));
  }
  ArgumentCounts counts;
  for (const std::set<std::string_view>& words : command_lines) {
    for (const std::string_view word : words) ++counts[word];
  }
  for (const size_t index : namesakes) {
    const std::string argument =
        FindRarestArgument(commands[index].arguments, counts, command_lines.size());
    if (!argument.empty()) (*names)[index].display_name += " " + argument;
  }
}

}  // namespace

std::vector<ProcessNames> NameProcesses(const std::vector<Command>& commands) {
  std::vector<ProcessNames> names;
  std::map<std::string, std::vector<size_t>> without_subject;
  for (const Command& command : commands) {
    const std::string program = ProgramOf(command);
    const std::string subject = FindSubject(command, program);
    if (subject.empty()) without_subject[program].push_back(names.size());
    names.push_back({program, subject.empty() ? program : program + " " + subject});
  }
  for (const auto& [program, namesakes] : without_subject) TellApart(namesakes, commands, &names);
  return names;
}

}  // namespace tracerd
