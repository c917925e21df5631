#include "base/credentials/secret_names.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <string>
#include <vector>

#include "base/credentials/script_words.h"

namespace tracerd {
namespace {

// Any part of a name may end with one of these: "PGPASSWORD", "SECRET_KEY_BASE".
constexpr std::string_view kSureEndings[] = {
    "password", "passwd",    "passphrase",  "passcode",  "secret",  "token",
    "apikey",   "accesskey", "privatekey",  "secretkey", "authkey", "credential",
    "cookie",   "signature", "requirepass", "storepass", "keypass", "masterauth",
    "sshpass",  "dbpass",    "passin",      "passout",   "bearer",  "authorization",
    "rootpass", "adminpass", "userpass"};
// These count only as the last part, and often name a file: "PWD=/home", "--key /etc/tls.key".
constexpr std::string_view kLikelyLastParts[] = {"pass",  "key",         "auth", "sig",
                                                 "pin",   "pat",         "jwt",  "otp",
                                                 "creds", "credentials", "psk",  "salt"};
// The same, also at the end of a longer part: "--rootpw".
constexpr std::string_view kLikelyEndings[] = {"pw", "pwd"};
// The name is only about a secret: "--password-file", "--no-password".
constexpr std::string_view kHarmlessLastParts[] = {
    "file", "path", "dir",   "stdin",   "fd",     "env",   "name", "type",  "url",
    "ttl",  "size", "limit", "timeout", "length", "store", "jar",  "count", "mode"};
constexpr std::string_view kHarmlessFirstParts[] = {"no", "ask", "skip", "disable", "enable"};

// In small letters. A part ends at anything but a letter, and before the capital in "authToken".
std::vector<std::string> SplitIntoParts(std::string_view name) {
  std::vector<std::string> parts;
  unsigned char previous = ' ';
  for (const unsigned char letter : name) {
    if (std::isalpha(letter) != 0) {
      const bool is_hump = std::islower(previous) != 0 && std::isupper(letter) != 0;
      if (std::isalpha(previous) == 0 || is_hump) parts.emplace_back();
      parts.back() += static_cast<char>(std::tolower(letter));
    }
    previous = letter;
  }
  return parts;
}

bool EndsWithOneOf(std::span<const std::string_view> endings, std::string_view part) {
  return std::ranges::any_of(endings,
                             [&](std::string_view ending) { return part.ends_with(ending); });
}

bool HasSureEnding(std::string_view part) { return EndsWithOneOf(kSureEndings, part); }

// ssh's "PasswordAuthentication=no".
bool IsSwitch(std::string_view last_part, std::string_view value) {
  return last_part == "authentication" && (value == "yes" || value == "no");
}

// sort's "--key=2" and "--key=2,2nr".
bool IsSortKey(std::string_view name, std::string_view value) {
  constexpr size_t kLongest = 7;
  constexpr size_t kMostDigits = 2;
  const size_t digits = std::min(value.find_first_not_of("0123456789"), value.size());
  return name == "--key" && digits > 0 && digits <= kMostDigits && value.size() <= kLongest &&
         value.find_first_not_of("0123456789,.hnr") == std::string_view::npos;
}

bool IsPath(std::string_view value) {
  return value.starts_with('/') || value.starts_with("./") || value.starts_with("~/");
}

}  // namespace

bool NamesASecret(std::string_view name, std::string_view value) {
  const std::vector<std::string> parts = SplitIntoParts(name);
  if (parts.empty() || IsOneOf(kHarmlessFirstParts, parts.front()) ||
      IsOneOf(kHarmlessLastParts, parts.back()))
    return false;
  if (IsSwitch(parts.back(), value) || IsSortKey(name, value)) return false;
  if (std::ranges::any_of(parts, HasSureEnding)) return true;
  // One key in 64 that is written in base64 starts with a slash.
  const bool may_be_a_file = IsPath(value) && value.find_first_of("+=") == std::string_view::npos;
  const bool is_likely =
      IsOneOf(kLikelyLastParts, parts.back()) || EndsWithOneOf(kLikelyEndings, parts.back());
  return is_likely && !may_be_a_file;
}

bool IntroducesASecret(std::string_view word) {
  // Few words, since "kubectl get secret NAME" and "passwd NAME" are innocent.
  constexpr std::string_view kWords[] = {"password", "bearer", "requirepass", "masterauth"};
  const auto is_in_word = [](unsigned char letter) {
    return std::isalpha(letter) != 0 || letter == '_';
  };
  if (!std::ranges::all_of(word, is_in_word)) return false;
  const std::vector<std::string> parts = SplitIntoParts(word);
  if (parts.size() == 1) return IsOneOf(kWords, parts.front());
  // The name of a setting, such as "aws_secret_access_key".
  return word.find('_') != std::string_view::npos && std::ranges::any_of(parts, HasSureEnding) &&
         (HasSureEnding(parts.back()) || parts.back() == "key");
}

}  // namespace tracerd
