#include "analysis/names/harmless_words.h"

#include <algorithm>
#include <cctype>
#include <span>

namespace tracerd {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::string_view kSourceSuffixes[] = {".c", ".cc", ".cpp", ".cxx", ".go", ".rs"};
constexpr std::string_view kScriptSuffixes[] = {".bash", ".cjs", ".jar", ".java", ".js",
                                                ".lua",  ".mjs", ".php", ".pl",   ".py",
                                                ".rb",   ".sh",  ".ts",  ".war"};
constexpr std::string_view kDataSuffixes[] = {
    ".cfg", ".conf",  ".csv", ".db",  ".gz",  ".img",  ".ini", ".json", ".log",  ".o",  ".pbtxt",
    ".s",   ".qcow2", ".so",  ".sql", ".tar", ".toml", ".txt", ".xml",  ".yaml", ".yml"};

constexpr std::string_view kRoles =
    "agent archiver autovacuum backend background beat broker build cache checkpointer client "
    "controller "
    "daemon gpu-process install launcher listener loader logger logical manager master monitor "
    "parallel pool process proxy renderer replication run scheduler serve server start startup "
    "test utility walreceiver walsender walwriter worker writer zygote";

// None of them is a likely password, as "admin" is.
constexpr std::string_view kSubcommands =
    "add apply attach backup bench blame branch check checkout cherry-pick clean clone "
    "collectstatic commit compile compose copy cp create delete deploy describe destroy diff down "
    "dump exec export fetch fmt fsck gc generate get grep images import index-pack init inspect "
    "lint list log login logout logs ls maintenance makemigrations merge migrate pack-objects "
    "plan prune ps publish pull push rebase receive-pack reload remove repack reset restart "
    "restore rev-list rev-parse rm rollout runserver shell show status stop sync tag uninstall up "
    "update upgrade upload-pack vet watch";

constexpr std::string_view kApplicationObjects = "api app application create_app create_app()";

constexpr std::string_view kDigits = "0123456789";

bool HasOnly(std::string_view letters, std::string_view text) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

std::string_view FileNameWith(Words suffixes, std::string_view word) {
  const std::string_view name = PlainFileName(word);
  const auto ends_name = [&](std::string_view suffix) { return name.ends_with(suffix); };
  return std::ranges::any_of(suffixes, ends_name) ? name : "";
}

// "7", "512M". A PIN has four digits or more.
bool IsSmallNumber(std::string_view word) {
  constexpr size_t kMostDigits = 3;
  if (!word.empty() && HasOnly("kKmMgG", word.substr(word.size() - 1))) word.remove_suffix(1);
  return word.size() <= kMostDigits && HasOnly(kDigits, word);
}

// "-v" or "--dry-run". In "-xyz", the last letters may be a value.
bool IsOptionName(std::string_view word) {
  constexpr size_t kLongest = 24;
  if (word.size() == 2)
    return word[0] == '-' && std::isalpha(static_cast<unsigned char>(word[1])) != 0;
  return word.starts_with("--") && word.size() <= kLongest &&
         HasOnly("abcdefghijklmnopqrstuvwxyz-", word);
}

Mark HarmlessValue(std::string_view option, std::string_view value) {
  constexpr size_t kLongestPort = 5;
  const bool is_port = (option == "--port" || option.ends_with("-port")) &&
                       value.size() <= kLongestPort && HasOnly(kDigits, value);
  if (is_port || IsSmallNumber(value)) return {Mark::Kind::kNumber, std::string(value)};
  if (IsRole(value) || IsAmong(kSubcommands, value)) return {Mark::Kind::kRole, std::string(value)};
  for (const Words suffixes :
       {Words(kSourceSuffixes), Words(kScriptSuffixes), Words(kDataSuffixes)}) {
    if (const std::string_view name = FileNameWith(suffixes, value); !name.empty())
      return {Mark::Kind::kFile, std::string(name)};
  }
  return {};
}

}  // namespace

bool IsAmong(std::string_view list, std::string_view word) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return false;
  for (size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

std::string_view PlainFileName(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    constexpr unsigned char kFirstBeyondAscii = 0x80;
    return std::isalnum(letter) != 0 || letter >= kFirstBeyondAscii ||
           std::string_view("._-+").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const std::string_view name = word.substr(word.rfind('/') + 1);
  // Directories such as "node_modules/@scope" are not shown, but must not be a URL or an option.
  const bool is_path = !word.starts_with('-') && word.find_first_of(":=") == std::string_view::npos;
  return is_path && std::ranges::all_of(name, is_plain) ? name : "";
}

std::string_view SourceFileName(std::string_view word) {
  return FileNameWith(kSourceSuffixes, word);
}

std::string_view ScriptFileName(std::string_view word) {
  return FileNameWith(kScriptSuffixes, word);
}

bool IsRole(std::string_view word) { return IsAmong(kRoles, word); }

bool IsWebApplication(std::string_view word) {
  const size_t colon = word.find(':');
  return colon != std::string_view::npos &&
         HasOnly("abcdefghijklmnopqrstuvwxyz0123456789_.", word.substr(0, colon)) &&
         IsAmong(kApplicationObjects, word.substr(colon + 1));
}

Mark DescribeArgument(std::string_view previous, std::string_view argument) {
  if (IsOptionName(argument)) return {Mark::Kind::kOptionName, std::string(argument)};
  // "-j8".
  if (argument.size() > 2 && IsOptionName(argument.substr(0, 2)))
    return {Mark::Kind::kNumber, std::string(IsSmallNumber(argument.substr(2)) ? argument : "")};

  if (const size_t sign = argument.find('='); sign != std::string_view::npos) {
    const std::string option(argument.substr(0, sign));
    if (!IsOptionName(option)) return {};
    const Mark value = HarmlessValue(option, argument.substr(sign + 1));
    if (value.text.empty()) return {Mark::Kind::kOptionName, option};
    return {value.kind, option + "=" + value.text};
  }
  Mark value = HarmlessValue(previous, argument);
  if (!value.text.empty() && IsOptionName(previous))
    value.text = std::string(previous) + " " + value.text;
  return value;
}

}  // namespace tracerd
