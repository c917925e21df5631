// Walks over the arguments, and over the words of any script among them, to find the credentials
// that their place gives away. Each find is a view into the command line, and all are masked at the
// end.

#include "base/credentials/credentials.h"

#include <algorithm>

#include "base/credentials/script_words.h"
#include "base/credentials/secret_names.h"
#include "base/credentials/secret_operands.h"
#include "base/credentials/secrets_in_text.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
// As in: ssh host 'sudo sh -c "mysql -pSECRET"'.
constexpr int kDeepestScript = 4;

// A short option that means a password only to some programs.
struct PasswordOption {
  // The start of the file's name, or a subcommand.
  std::string_view program;
  std::string_view option;
  bool may_stand_apart = true;
};

// `mysql -p shop` asks for the password, and opens that database.
constexpr PasswordOption kPasswordOptions[] = {
    {"mysql", "-p", false}, {"mariadb", "-p", false}, {"7z", "-p", false},       {"sshpass", "-p"},
    {"mongo", "-p"},        {"login", "-p"},          {"useradd", "-p"},         {"usermod", "-p"},
    {"cqlsh", "-p"},        {"redis-", "-a"},         {"valkey-", "-a"},         {"ldap", "-w"},
    {"sqlcmd", "-P"},       {"ipmitool", "-P"},       {"mosquitto_", "-P"},      {"zip", "-P"},
    {"unzip", "-P"},        {"ssh-keygen", "-N"},     {"openssl", "-k"},         {"curl", "-b"},
    {"curl", "-E"},         {"curl", "--cert"},       {"xfreerdp", "/p:", false}};

// These run no other command, and have no password after -p.
constexpr std::string_view kProgramsWithInnocentP[] = {
    "cp", "ls", "lsof", "mkdir", "netstat", "nginx", "ps", "pstree", "rsync", "ss", "tar", "top"};
// Options of well-known programs that only begin like -pPASSWORD.
constexpr std::string_view kWordsWithP[] = {"-pack",        "-parallel",   "-parentBuildID",
                                            "-parentPid",   "-pass",       "-passin",
                                            "-passout",     "-passphrase", "-passwd",
                                            "-password",    "-path",       "-pedantic",
                                            "-perm",        "-pidfile",    "-pipe",
                                            "-pix_fmt",     "-plugin",     "-port",
                                            "-prefMapSize", "-prefix",     "-prefsLen",
                                            "-preset",      "-print",      "-print0",
                                            "-printf",      "-processor",  "-processorpath",
                                            "-profile",     "-progress",   "-prune",
                                            "-pthread",     "-pubout",     "-pedantic-errors",
                                            "-passlogfile", "-pi.bak",     "-pi.old",
                                            "-pi.orig",     "-pi~"};

bool HasOnly(std::string_view letters, std::string_view text) {
  return text.find_first_not_of(letters) == kNowhere;
}

bool IsSmallLetters(std::string_view text) { return HasOnly("abcdefghijklmnopqrstuvwxyz", text); }

// "8080:80", "127.0.0.1:80:80", "1000:1000".
bool IsNumbersWithColons(std::string_view text) {
  return text.find(':') != kNowhere && HasOnly("0123456789.:", text);
}

// "-c" or "-xec" for 'c'.
bool IsShortOptionsEndingIn(char letter, std::string_view word) {
  constexpr size_t kLongest = 5;
  return word.size() >= 2 && word.size() <= kLongest && word[0] == '-' && word[1] != '-' &&
         word.back() == letter;
}

// On a program that is not known, -pVALUE is a password unless it is plainly something else.
bool IsAttachedPassword(std::string_view word) {
  constexpr size_t kLongestPort = 5;
  constexpr size_t kMostJoinedOptions = 2;
  if (!word.starts_with("-p") || IsOneOf(kWordsWithP, word)) return false;
  const std::string_view value = word.substr(2);
  if (value.size() <= kLongestPort && HasOnly("0123456789", value)) return false;
  if (value.size() <= kMostJoinedOptions && IsSmallLetters(value)) return false;
  if (IsNumbersWithColons(value) || word.starts_with("-print-")) return false;
  const std::string_view name = word.substr(0, word.find('='));
  return !IsOneOf(kWordsWithP, name) && name != "-plugin-opt" && name != "-p";
}

// "--password" or "-storepass", before its value.
bool IsSecretOption(std::string_view option, std::string_view value) {
  if (option.size() < 3 || option[0] != '-' || IsAttachedPassword(option)) return false;
  // A compiler's -DUSE_TOKEN and -I/src/token are whole.
  if (HasOnly("DILUW", option.substr(1, 1)) || option.find('/') != kNowhere) return false;
  return NamesASecret(option, value);
}

// Whether `word` is a credential because of the word before it.
bool IsAnnouncedBy(std::string_view previous, std::string_view word) {
  // A password may start with a dash, but these are options.
  if (word.starts_with("--") || (word.size() == 2 && word.starts_with('-'))) return false;
  if (word == "=") return false;
  // SQL's "IDENTIFIED WITH mysql_native_password BY X".
  constexpr std::string_view kBeforeSqlPassword[] = {"BY", "by", "AS", "as"};
  if (previous.ends_with("_password") && IsOneOf(kBeforeSqlPassword, word)) return false;
  // As in OPTIONS="--token X".
  const size_t sign = previous.find('=');
  const std::string_view option = sign == kNowhere ? previous : previous.substr(sign + 1);
  if (option.find_first_of(kWhitespace) != kNowhere) return false;
  return previous.starts_with('-') || sign != kNowhere ? IsSecretOption(option, word)
                                                       : IntroducesASecret(previous);
}

// The "USER:PASSWORD" of curl's -u, or the "USER%PASSWORD" of smbclient's -U. Empty if it is none.
std::string_view FindLogin(std::string_view previous, std::string_view word) {
  const auto takes_login = [](std::string_view option) {
    return option == "--user" || option == "--proxy-user" || option == "-U" ||
           IsShortOptionsEndingIn('u', option);
  };
  if (takes_login(previous)) return word;
  const size_t sign = word.find('=');
  if (sign != kNowhere && takes_login(word.substr(0, sign))) return word.substr(sign + 1);
  return word.starts_with("-u") || word.starts_with("-U") ? word.substr(2) : "";
}

void FindPasswordInLogin(std::string_view login, Secrets* secrets) {
  const size_t sign = login.find_first_of(":%");
  if (sign == kNowhere || IsNumbersWithColons(login) || login.find("://") != kNowhere) return;
  // With no password, the user is a token.
  secrets->push_back(sign + 1 == login.size() ? login.substr(0, sign) : login.substr(sign + 1));
}

// What the words of one command have said so far. The program need not come first, since sudo, env
// and many others run it.
class CommandSoFar {
 public:
  void Add(std::string_view word) {
    if (EndsCommand(word)) {
      *this = {};
      return;
    }
    const std::string_view file = FileNameOf(word);
    if (previous_.empty()) has_innocent_p_ = IsOneOf(kProgramsWithInnocentP, file);
    previous_ = word;
    for (const PasswordOption& known : kPasswordOptions) {
      if (file.starts_with(known.program) && std::ranges::count(expected_, &known) == 0)
        expected_.push_back(&known);
    }
  }

  // The part of the next word that is a password by its place. Empty if there is none.
  std::string_view FindPassword(std::string_view word) {
    for (const PasswordOption* const known : expected_) {
      const bool is_apart = known->may_stand_apart && previous_ == known->option;
      const bool is_attached = word.starts_with(known->option) && word != known->option;
      if (!is_apart && !is_attached) continue;
      const std::string_view value = is_apart ? word : word.substr(known->option.size());
      // As in: docker run --name mongo -p 27017:27017.
      if (IsNumbersWithColons(value)) continue;
      // After sshpass has had its own, -p is ssh's port.
      std::erase(expected_, known);
      return value;
    }
    if (IsAnnouncedBy(previous_, word)) return word;
    return !has_innocent_p_ && IsAttachedPassword(word) ? word.substr(2) : "";
  }

  std::string_view previous() const { return previous_; }

 private:
  std::string_view previous_;
  bool has_innocent_p_ = false;
  std::vector<const PasswordOption*> expected_;
};

void FindInScript(std::string_view script, int depth, Secrets* secrets);

void FindInWords(const Words& words, int depth, Secrets* secrets) {
  FindSecretOperands(words, secrets);
  CommandSoFar command;
  for (const std::string_view word : words) {
    const std::string_view password = command.FindPassword(word);
    secrets->push_back(password);
    FindPasswordInLogin(FindLogin(command.previous(), word), secrets);
    FindKnownShapes(word, secrets);
    const bool has_spaces = word.find_first_of(kWhitespace) != kNowhere;
    const bool is_title = depth == 0 && word.data() == words.front().data();
    const bool is_code = is_title || IsShortOptionsEndingIn('c', command.previous());
    // Android's "com.example.password:sync" is no header.
    const bool is_program = is_title && word.find('=') == kNowhere;
    if (!is_program && (!has_spaces || !is_code))
      FindNamedSecrets(word, TextKind::kArgument, secrets);
    if (has_spaces) {
      FindInScript(word, depth + 1, secrets);
    } else {
      FindPasswordsInAddresses(word, secrets);
    }
    // A password that is "password" announces no other.
    command.Add(password.size() == word.size() ? kMask : word);
  }
}

void FindInScript(std::string_view script, int depth, Secrets* secrets) {
  if (depth > kDeepestScript) return secrets->push_back(script);
  FindNamedSecrets(script, TextKind::kScript, secrets);
  FindPipedPasswords(script, secrets);
  Words words = SplitScript(script);
  // Its spaces are in quotes that begin within the word, as in system("mysql -pSECRET").
  if (words.size() == 1 && words.front() == script) words = Split(script, " \t\r\n\"'\\");
  FindInWords(words, depth, secrets);
}

}  // namespace

std::string MaskCredentials(std::string_view command_line) {
  Secrets secrets;
  FindInWords(Split(command_line, {"\0", 1}), 0, &secrets);
  std::erase(secrets, "");
  std::ranges::sort(secrets, {}, [](std::string_view secret) { return secret.data(); });

  std::string masked;
  size_t copied = 0;
  for (const std::string_view secret : secrets) {
    const size_t start = secret.data() - command_line.data();
    // Secrets that touch or overlap share a mask.
    if (start > copied || masked.empty())
      masked.append(command_line.substr(copied, start - copied)).append(kMask);
    copied = std::max(copied, start + secret.size());
  }
  return masked.append(command_line.substr(copied));
}

std::vector<std::string> MaskCredentials(const std::vector<std::string>& arguments) {
  // A foreign trace may have a whole command line, NULs and all, in one argument.
  std::string command_line;
  for (std::string argument : arguments) {
    std::ranges::replace(argument, '\0', ' ');
    command_line.append(argument).push_back('\0');
  }
  std::vector<std::string> masked(1);
  for (const char letter : MaskCredentials(command_line)) {
    if (letter == '\0') {
      masked.emplace_back();
    } else {
      masked.back() += letter;
    }
  }
  masked.pop_back();
  return masked;
}

std::string MaskThreadName(std::string_view name) {
  std::string masked = MaskCredentials(name);
  for (const std::string_view sign : {"://", "="}) {
    const size_t found = masked.find(sign);
    if (found != kNowhere && found + sign.size() < masked.size())
      masked.replace(found + sign.size(), kNowhere, kMask);
  }
  return masked;
}

}  // namespace tracerd
