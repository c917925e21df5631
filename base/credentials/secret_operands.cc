#include "base/credentials/secret_operands.h"

#include <algorithm>
#include <cctype>
#include <span>

#include "base/strings.h"

namespace tracerd {
namespace {

using Arguments = std::span<const std::string_view>;

constexpr size_t kNowhere = std::string_view::npos;

// `keyword` is in small letters.
bool IsKeyword(std::string_view keyword, std::string_view word) {
  return std::ranges::equal(keyword, word, {}, {},
                            [](unsigned char letter) { return std::tolower(letter); });
}

// "-nb" for 'b'.
bool HasShortOption(char letter, Arguments arguments) {
  return std::ranges::any_of(arguments, [&](std::string_view word) {
    return word.starts_with('-') && !word.starts_with("--") && word.find(letter) != kNowhere;
  });
}

// [WITH PLUGIN] BY X [REPLACE Y], or AS HASH.
void FindAfterIdentified(Arguments words, Secrets* secrets) {
  for (size_t i = 1; i < words.size(); ++i) {
    const auto is_before = [&](std::string_view keyword) {
      return IsKeyword(keyword, words[i - 1]);
    };
    if (!is_before("by") && !is_before("as") && !is_before("replace") && !is_before("password"))
      continue;
    const std::string_view word = words[i];
    const bool ends_statement = word.size() > 2 && word.starts_with('\'') && word.ends_with("';");
    secrets->push_back(ends_statement ? word.substr(1, word.size() - 3) : word);
  }
}

// AUTH [USER] X.
void FindAfterRedis(Arguments arguments, Secrets* secrets) {
  const auto auth = std::ranges::find_if(
      arguments, [](std::string_view word) { return IsKeyword("auth", word); });
  if (auth != arguments.end()) secrets->insert(secrets->end(), auth + 1, arguments.end());
}

// [userid=]USER/X[@DATABASE], but neither "@dir/script.sql" nor "logfile=dir/a.log".
void FindAfterOracle(Arguments arguments, Secrets* secrets) {
  for (std::string_view word : arguments) {
    const size_t sign = word.find('=');
    if (sign != kNowhere && IsKeyword("userid", word.substr(0, sign))) word.remove_prefix(sign + 1);
    const size_t slash = word.find_first_of("/@=");
    if (slash == 0 || slash == kNowhere || word[slash] != '/') continue;
    const std::string_view rest = word.substr(slash + 1);
    secrets->push_back(rest.substr(0, rest.rfind('@')));
  }
}

// -u USER,X.
void FindAfterLftp(Arguments arguments, Secrets* secrets) {
  std::string_view previous;
  for (const std::string_view word : arguments) {
    const bool is_login = previous == "-u" || previous == "--user" || word.starts_with("-u") ||
                          word.starts_with("--user=");
    if (const size_t comma = word.find(','); is_login && comma != kNowhere)
      secrets->push_back(word.substr(comma + 1));
    previous = word;
  }
}

// -b FILE USER X, or -nb USER X.
void FindAfterHtpasswd(Arguments arguments, Secrets* secrets) {
  size_t first = 0;
  for (; first < arguments.size() && arguments[first].starts_with('-'); ++first) {
    const bool takes_value = arguments[first].ends_with('C') || arguments[first].ends_with('r');
    if (takes_value && first + 1 < arguments.size()) ++first;
  }
  const Arguments options = arguments.first(first);
  const size_t place = first + (HasShortOption('n', options) ? 1 : 2);
  if (HasShortOption('b', options) && place < arguments.size())
    secrets->push_back(arguments[place]);
}

struct OperandRule {
  // A file's name or a keyword.
  std::string_view word;
  // Gets the rest of the command.
  void (*find)(Arguments, Secrets*);
};

constexpr OperandRule kOperandRules[] = {{"identified", FindAfterIdentified},
                                         {"redis-cli", FindAfterRedis},
                                         {"valkey-cli", FindAfterRedis},
                                         {"sqlplus", FindAfterOracle},
                                         {"sqlldr", FindAfterOracle},
                                         {"expdp", FindAfterOracle},
                                         {"impdp", FindAfterOracle},
                                         {"rman", FindAfterOracle},
                                         {"lftp", FindAfterLftp},
                                         {"htpasswd", FindAfterHtpasswd}};

void FindInCommand(Arguments command, Secrets* secrets) {
  for (const OperandRule& rule : kOperandRules) {
    const auto found = std::ranges::find_if(
        command, [&](std::string_view word) { return IsKeyword(rule.word, FileNameOf(word)); });
    if (found != command.end()) rule.find({found + 1, command.end()}, secrets);
  }
}

bool ReadsAPassword(std::string_view command) {
  constexpr std::string_view kSigns[] = {
      "--password-stdin", "--passphrase-fd", "--with-token", "chpasswd", "cryptsetup",
      "htpasswd",         "kinit",           "passwd",       "smbpasswd"};
  const Words words = Split(command, " \t\r\n'\"()");
  const auto is_sign = [&](std::string_view word) { return IsOneOf(kSigns, FileNameOf(word)); };
  const auto sudo = std::ranges::find(words, "sudo", FileNameOf);
  const Arguments of_sudo(sudo, words.end());
  // "tee /etc/passwd" only names a file.
  const bool names_a_file = command.find("/etc/passwd") != kNowhere;
  return (std::ranges::any_of(words, is_sign) && !names_a_file) || HasShortOption('S', of_sudo) ||
         IsOneOf(of_sudo, "--stdin");
}

void FindEchoed(std::string_view command, Secrets* secrets) {
  bool is_echoed = false;
  for (const std::string_view word : SplitScript(command)) {
    if (is_echoed && word != "-n" && word != "-e") secrets->push_back(word);
    is_echoed |= word.ends_with("echo") || word.ends_with("printf");
  }
}

}  // namespace

void FindSecretOperands(const Words& words, Secrets* secrets) {
  auto start = words.begin();
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (!EndsCommand(*word)) continue;
    // "X;" is still an operand.
    FindInCommand({start, word->ends_with(';') && *word != ";" ? word + 1 : word}, secrets);
    start = word + 1;
  }
  FindInCommand({start, words.end()}, secrets);
}

void FindPipedPasswords(std::string_view script, Secrets* secrets) {
  constexpr std::string_view kHereString = "<<<";
  for (const std::string_view pipeline : SplitOutsideQuotes(script, ";&\n")) {
    const Words commands = SplitOutsideQuotes(pipeline, "|");
    for (size_t i = 0; i < commands.size(); ++i) {
      if (!ReadsAPassword(commands[i])) continue;
      if (i > 0) FindEchoed(commands[i - 1], secrets);
      const size_t sign = commands[i].find(kHereString);
      if (sign == kNowhere) continue;
      const Words after = SplitScript(commands[i].substr(sign + kHereString.size()));
      if (!after.empty()) secrets->push_back(after.front());
    }
  }
}

}  // namespace tracerd
