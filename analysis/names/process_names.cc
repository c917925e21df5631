#include "analysis/names/process_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/names/interpreters.h"
#include "base/credentials/credentials.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kLongestThreadName = 15;
// Each is many programs, and runs the one that its first argument names.
constexpr std::string_view kMultiCallFiles = "busybox coreutils toybox";

// A name such as "kworker/0:1" is no path, and stays whole.
std::string_view WithoutDirectory(std::string_view text) {
  const bool is_path = text.starts_with('/') || text.find(':') == kNowhere;
  return is_path && !text.ends_with('/') ? text.substr(text.rfind('/') + 1) : text;
}

// Cut between two characters.
std::string Shorten(std::string_view text, size_t longest) {
  constexpr std::string_view kCut = "...";
  if (text.size() <= longest) return std::string(text);
  size_t length = longest - kCut.size();
  while (length > 0 && (text[length] & 0xc0) == 0x80) --length;
  return std::string(text.substr(0, length)).append(kCut);
}

// Whether its first argument names the file that runs, though it may have spaces as a title does.
bool StartsWithItsFile(const CommandLine& command) {
  const std::string& first = command.arguments.front();
  const std::string_view file = WithoutDirectory(first);
  const bool is_path = first.starts_with('/') || first.starts_with('.');
  const bool is_threads_name = is_path && file.substr(0, kLongestThreadName) == command.thread_name;
  // A title may go on after a long name, where the thread's name has ended.
  const bool may_be_title =
      first.find(" --") != kNowhere || file.find(" -") != kNowhere ||
      (file.find(' ') != kNowhere && command.thread_name.find(' ') == kNowhere);
  // A program must have one name in the file that has its `exec` and in the later ones.
  const bool is_executable =
      !file.empty() && file == command.executable && (is_path || file == first);
  return first == command.executed_path || (is_executable && first.find(" -") == kNowhere) ||
         (is_threads_name && !may_be_title);
}

// A command line with its credentials masked, and its title taken apart.
struct Invocation {
  std::string file;
  // Of a title, its start and the words that say what the process does: "nginx: worker process".
  std::string title;
  std::vector<std::string> arguments;
};

Invocation ReadInvocation(const CommandLine& command) {
  const std::vector<std::string> masked = MaskCredentials(command.arguments);
  Invocation invocation;
  if (StartsWithItsFile(command)) {
    invocation.file = WithoutDirectory(masked.front());
  } else {
    invocation.file = NameFile(masked.front());
    const std::vector<std::string_view> words = Split(masked.front());
    bool has_options_begun = false;
    for (size_t i = 1; i < words.size(); ++i) {
      has_options_begun |= words[i].starts_with('-');
      if (!has_options_begun && IsRole(words[i])) {
        invocation.title.append(" ").append(words[i]);
      } else {
        invocation.arguments.emplace_back(words[i]);
      }
    }
    if (!invocation.title.empty()) invocation.title.insert(0, invocation.file);
    if (invocation.file.ends_with(':')) invocation.file.pop_back();
    // A login shell is "-bash".
    if (invocation.file.starts_with('-')) invocation.file.erase(0, 1);
  }
  invocation.arguments.insert(invocation.arguments.end(), masked.begin() + 1, masked.end());
  return invocation;
}

// "/proc/self/exe" and "/dev/fd/3" say nothing of what they lead to.
bool IsNameless(std::string_view path) {
  return path.starts_with("/proc/") ? path.ends_with("/exe") || path.find("/fd/") != kNowhere
                                    : path.starts_with("/dev/fd/");
}

// Empty unless the file's name is also that of a program.
std::string_view ProgramsFile(std::string_view path) {
  const std::string_view file = WithoutDirectory(path);
  const bool is_many = IsAmong(kMultiCallFiles, file) || file.starts_with("app_process");
  return is_many || IsNameless(path) ? "" : file;
}

// Of a process whose `exec` was not seen. Empty if the name that it is `called` by is as good.
std::string_view FindRunningFile(const CommandLine& command, std::string_view called) {
  const std::string_view file = PlainFileName(ProgramsFile(command.executable));
  // The user knows "python3.11" as "python3".
  if (IsInterpreter(file)) return file.substr(0, file.find('.'));
  // The kernel names the thread after the link that was run: "redis-server", not its target.
  const std::string& thread = command.thread_name;
  if (!thread.empty() && called.starts_with(thread)) return "";
  return HasTitle(command) || file.substr(0, kLongestThreadName) == thread ? file : "";
}

// For a command line that shows no script.
std::string ChooseProgram(const CommandLine& command, const std::string& called) {
  const std::string& first = command.arguments.front();
  std::string_view file = ProgramsFile(command.executed_path);
  if (first.starts_with('/') || first.starts_with('.')) {
    // After "#!", the kernel puts the interpreter first, and then the file.
    const bool is_script = std::ranges::count(command.arguments, command.executed_path) != 0;
    if (is_script && !file.empty()) return std::string(file);
    return IsNameless(WithoutTitle(first)) ? "" : called;
  }
  if (command.executed_path.empty()) file = FindRunningFile(command, called);
  if (file.empty()) return called;
  if (!IsInterpreter(file)) return std::string(file);
  // The title has overwritten the script, and is all that is left to tell it from others.
  return IsInterpreter(called) ? called : JoinName(file, called);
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

bool HasApplets(const CommandLine& command) { return IsAmong(kMultiCallFiles, command.executable); }

bool HasTitle(const CommandLine& command) {
  return command.arguments.front().find(' ') != kNowhere && !StartsWithItsFile(command);
}

Description Describe(const CommandLine& command) {
  const std::string executed(
      IsNameless(command.executed_path) ? "" : WithoutDirectory(command.executed_path));
  if (command.arguments.empty()) return {executed};

  const auto [file, title, arguments] = ReadInvocation(command);
  const auto [script, inline_code] = FindInterpreted(file, arguments);
  const std::string_view served = FindServed(script.empty() ? file : script, arguments);
  // A script that starts with "#!" has one name, whether or not its command line was read in time.
  const std::string program = script.empty()       ? ChooseProgram(command, file)
                              : script == executed ? script
                                                   : JoinName(file, script);
  Description description{
      .program = JoinName(program, served),
      .title = title.empty() ? "" : JoinName(title, served),
      .subject = inline_code,
      .shares_its_file = IsInterpreter(file) ||
                         (IsAmong(kMultiCallFiles, command.executable) && !HasTitle(command))};
  if (!inline_code.empty()) return description;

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

// The first role is best, and then the file or the number that the fewest others have.
std::vector<std::string> TellApart(const std::vector<const std::vector<Mark>*>& namesakes) {
  std::set<std::set<std::string_view>> variants;
  for (const std::vector<Mark>* const marks : namesakes) {
    std::set<std::string_view> texts;
    for (const Mark& mark : *marks) texts.insert(mark.text);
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
  std::vector<std::string> chosen;
  for (const std::vector<Mark>* const marks : namesakes) {
    const auto best = std::ranges::min_element(*marks, {}, rank);
    chosen.push_back(best == marks->end() || is_common(*best) ? "" : best->text);
  }
  return chosen;
}

std::string JoinName(std::string_view name, std::string_view detail) {
  constexpr size_t kLongestDetail = 43;
  if (detail.empty()) return Shorten(name, kLongestName);
  return Shorten(fmt::format("{} {}", name, Shorten(detail, kLongestDetail)), kLongestName);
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
