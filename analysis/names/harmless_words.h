// The allow-list: the kinds of word in a command line that cannot be a secret.

#ifndef TRACERD_ANALYSIS_NAMES_HARMLESS_WORDS_H_
#define TRACERD_ANALYSIS_NAMES_HARMLESS_WORDS_H_

#include <string>
#include <string_view>

namespace tracerd {

// The list has a space between its words.
bool IsAmong(std::string_view list, std::string_view word);

// "app.py" of "/srv/app.py". Empty unless it is a path of letters, digits and a few signs: no
// option, URL, assignment or code.
std::string_view PlainFileName(std::string_view word);

// The same, and also empty unless the name ends as such a file's does.
std::string_view SourceFileName(std::string_view word);
std::string_view ScriptFileName(std::string_view word);

// One of a fixed list of words, such as "worker" and "checkpointer".
bool IsRole(std::string_view word);

// "shop.wsgi:app". Only the usual names of the object count, since "USER:PASSWORD" looks the same.
bool IsWebApplication(std::string_view word);

// What may be shown of an argument, with the option that it is the value of.
struct Mark {
  // From the one that says most about a process. A subcommand is a role, and a port is a number.
  enum class Kind { kRole, kFile, kNumber, kOptionName };

  Kind kind = Kind::kOptionName;
  // Empty if nothing may be shown.
  std::string text;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with zero for a pointer.
  auto operator<=>(const Mark&) const = default;
};

Mark DescribeArgument(std::string_view previous, std::string_view argument);

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_NAMES_HARMLESS_WORDS_H_
