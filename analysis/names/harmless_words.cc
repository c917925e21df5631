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

constexpr std::string_view kRoles[] = {
    "agent",    "archiver",     "autovacuum", "background", "beat",    "broker",      "build",
    "cache",    "checkpointer", "client",     "controller", "daemon",  "gpu-process", "install",
    "launcher", "listener",     "loader",     "logger",     "logical", "manager",     "master",
    "monitor",  "parallel",     "pool",       "process",    "proxy",   "renderer",    "replication",
    "run",      "scheduler",    "serve",      "server",     "start",   "startup",     "test",
    "utility",  "walreceiver",  "walsender",  "walwriter",  "worker",  "writer",      "zygote"};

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

std::string_view HarmlessValue(std::string_view option, std::string_view value) {
  constexpr size_t kLongestPort = 5;
  const bool is_port = (option == "--port" || option.ends_with("-port")) &&
                       value.size() <= kLongestPort && HasOnly(kDigits, value);
  if (is_port || IsSmallNumber(value) || IsRole(value)) return value;
  for (const Words suffixes :
       {Words(kSourceSuffixes), Words(kScriptSuffixes), Words(kDataSuffixes)}) {
    if (const std::string_view name = FileNameWith(suffixes, value); !name.empty()) return name;
  }
  return "";
}

}  // namespace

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

bool IsRole(std::string_view word) { return std::ranges::find(kRoles, word) != std::end(kRoles); }

std::string DescribeArgument(std::string_view previous, std::string_view argument) {
  if (IsOptionName(argument)) return std::string(argument);
  // "-j8".
  if (argument.size() > 2 && IsOptionName(argument.substr(0, 2)))
    return std::string(IsSmallNumber(argument.substr(2)) ? argument : "");

  if (const size_t sign = argument.find('='); sign != std::string_view::npos) {
    const std::string option(argument.substr(0, sign));
    if (!IsOptionName(option)) return "";
    const std::string_view value = HarmlessValue(option, argument.substr(sign + 1));
    return value.empty() ? option : option + "=" + std::string(value);
  }
  const std::string value(HarmlessValue(previous, argument));
  return !value.empty() && IsOptionName(previous) ? std::string(previous) + " " + value : value;
}

}  // namespace tracerd
