#include "base/credentials/secrets_in_text.h"

#include <algorithm>
#include <cctype>

#include "base/credentials/secret_names.h"

namespace tracerd {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool IsInName(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
}

// The end of the run of letters, digits, "_", "-" and "." that begins at `start`.
size_t EndOfName(std::string_view text, size_t start) {
  while (start < text.size() && IsInName(text[start])) ++start;
  return start;
}

size_t Skip(std::string_view letters, std::string_view text, size_t start) {
  return std::min(text.find_first_not_of(letters, start), text.size());
}

std::string_view UpTo(std::string_view ends, std::string_view text) {
  return text.substr(0, text.find_first_of(ends));
}

// What is between the quote that `text` starts with and its partner.
std::string_view InsideQuotes(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != text.front()) end += text[end] == '\\' ? 2 : 1;
  return text.substr(1, end - 1);
}

struct Assignment {
  // The letter before the name, or a space.
  char before = ' ';
  bool is_header = false;
  // From the value's start to the end of the text.
  std::string_view rest;
};

// Empty `rest` unless "=" or ":" follows the name.
Assignment ReadAssignment(std::string_view text, size_t name_start, size_t name_end) {
  Assignment found{.before = name_start == 0 ? ' ' : text[name_start - 1]};
  // A key in JSON has a closing quote, which a shell may have needed escaped.
  const size_t quotes_end = Skip("\\\"'", text, name_end);
  const size_t sign = Skip(" ", text, quotes_end);
  if (sign == text.size()) return found;
  const std::string_view after = text.substr(sign + 1);
  if (text[sign] == '=') {
    // "PASSWORD= command" sets nothing.
    found.rest = sign == quotes_end ? after : after.substr(Skip("> ", after, 0));
  } else if (text[sign] == ':' && !after.starts_with(':') && found.before != '/') {
    // That is neither a scope in C++, nor a directory in a list of them.
    found.is_header = true;
    found.rest = after.substr(Skip(" ", after, 0));
  } else if (text[sign] == ':' && found.before == '/' && !after.starts_with('/')) {
    // An option in the style of Windows: "/password:X".
    const bool starts_word = name_start == 1 || kWhitespace.find(text[name_start - 2]) != kNowhere;
    if (starts_word) found.rest = after;
  }
  return found;
}

std::string_view ValueOf(const Assignment& assignment, bool may_have_spaces) {
  const std::string_view rest = assignment.rest;
  const bool is_whole_argument = may_have_spaces && assignment.before == ' ';
  if (is_whole_argument) return rest;
  if (rest.starts_with('"') || rest.starts_with('\'')) return InsideQuotes(rest);
  if (rest.starts_with("\\\"")) return rest.substr(2, rest.find("\\\"", 2) - 2);
  if (assignment.before == '?' || assignment.before == '&') return UpTo("& \t\r\n'\"", rest);
  if (assignment.before == ';' && rest.starts_with('{')) return UpTo("}", rest.substr(1));
  if (assignment.before == ';') return UpTo(may_have_spaces ? ";" : "; \t\r\n'\"", rest);
  if (may_have_spaces) return rest;
  // "Authorization: Basic X" has two words.
  if (assignment.is_header) return UpTo("\r\n'\"", rest);
  const bool is_in_quotes = assignment.before == '"' || assignment.before == '\'';
  return UpTo(is_in_quotes ? std::string_view(&assignment.before, 1) : kWhitespace, rest);
}

bool IsNumber(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == kNowhere;
}

// `address` follows "SCHEME://".
void FindPasswordInUrl(std::string_view scheme, std::string_view address, Secrets* secrets) {
  // People leave "@" and "/" in passwords unescaped, so the last "@" counts.
  const size_t at = address.rfind('@');
  if (at == kNowhere) return;
  const std::string_view user = UpTo(":/@", address);
  const std::string_view after_user = address.substr(user.size() + 1);
  if (address[user.size()] == '@') {
    // A login such as "bob@example.com:PASSWORD@host".
    const std::string_view login = UpTo("/", address.substr(0, at));
    if (const size_t colon = login.find(':'); colon != kNowhere)
      return secrets->push_back(address.substr(colon + 1, at - colon - 1));
    // Over HTTP, a user without a password is a token.
    if (scheme.ends_with("http") || scheme.ends_with("https")) secrets->push_back(user);
  } else if (address[user.size()] == ':' && !IsNumber(UpTo("/", after_user))) {
    const std::string_view password = address.substr(user.size() + 1, at - user.size() - 1);
    const bool is_user_a_token = password.empty() || password == "x-oauth-basic";
    secrets->push_back(is_user_a_token ? user : password);
  }
}

void FindPasswordWithoutScheme(std::string_view word, Secrets* secrets) {
  const size_t at = word.rfind('@');
  // "IMAGE:TAG@sha256:DIGEST" is a container's image.
  if (at == kNowhere || word.substr(at).starts_with("@sha256")) return;
  const std::string_view login = word.substr(0, at);
  const size_t start = login.find(word.find("jdbc:oracle:") == kNowhere ? ':' : '/');
  // "HOST:/PATH/@NAME" is a file.
  if (start != kNowhere && !login.substr(start + 1).starts_with('/'))
    secrets->push_back(login.substr(start + 1));
}

bool IsIssuedToken(std::string_view word) {
  constexpr size_t kShortest = 20;
  constexpr std::string_view kPrefixes[] = {
      "AKIA",  "ASIA",    "AIza",   "ya29.",       "eyJ",      "ghp_",     "gho_",   "ghu_",
      "ghs_",  "ghr_",    "glpat-", "github_pat_", "glrt-",    "xoxb-",    "xoxp-",  "xoxa-",
      "xapp-", "sk-",     "hf_",    "sk_live_",    "sk_test_", "rk_live_", "whsec_", "npm_",
      "pypi-", "dop_v1_", "hvs.",   "dckr_pat_",   "SG.",      "tskey-"};
  const auto is_random = [](unsigned char letter) {
    return std::isdigit(letter) != 0 || std::isupper(letter) != 0;
  };
  // Names such as "npm_config_user_agent" have only small letters.
  return word.size() >= kShortest && std::ranges::any_of(word, is_random) &&
         std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return word.starts_with(prefix); });
}

}  // namespace

void FindNamedSecrets(std::string_view text, TextKind kind, Secrets* secrets) {
  // No name is as long, and a path tells little more after it.
  constexpr size_t kLongestJudged = 256;
  const size_t first_space = text.find_first_of(kWhitespace);
  for (size_t start = 0; start < text.size(); ++start) {
    const size_t end = EndOfName(text, start);
    if (end == start) continue;
    const Assignment assignment = ReadAssignment(text, start, end);
    const std::string_view name = text.substr(start, end - start);
    const bool may_have_spaces = kind == TextKind::kArgument && start < first_space;
    start = end;
    if (assignment.rest.empty() ||
        !NamesASecret(name, UpTo(kWhitespace, assignment.rest.substr(0, kLongestJudged))))
      continue;
    const std::string_view value = ValueOf(assignment, may_have_spaces);
    secrets->push_back(value);
    start = value.data() + value.size() - text.data();
  }
}

void FindPasswordsInAddresses(std::string_view word, Secrets* secrets) {
  constexpr std::string_view kAfterScheme = "://";
  size_t end = word.find(kAfterScheme);
  if (end == kNowhere || word.find("jdbc:oracle:") != kNowhere)
    return FindPasswordWithoutScheme(word, secrets);
  while (end != kNowhere) {
    const std::string_view scheme = word.substr(0, end);
    word.remove_prefix(end + kAfterScheme.size());
    end = word.find(kAfterScheme);
    FindPasswordInUrl(scheme, word.substr(0, end), secrets);
  }
}

void FindKnownShapes(std::string_view text, Secrets* secrets) {
  // All that follows one of these is secret.
  constexpr std::string_view kMarkers[] = {"PRIVATE KEY-----", "hooks.slack.com/services/",
                                           "discord.com/api/webhooks/", "api.telegram.org/bot"};
  for (const std::string_view marker : kMarkers) {
    if (const size_t found = text.find(marker); found != kNowhere)
      secrets->push_back(text.substr(found + marker.size()));
  }
  for (size_t start = 0; start < text.size(); ++start) {
    const std::string_view word = text.substr(start, EndOfName(text, start) - start);
    if (IsIssuedToken(word)) secrets->push_back(word);
    start += word.size();
  }
}

}  // namespace tracerd
