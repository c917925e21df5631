// Finds the credentials that can be told from one piece of text, without the arguments around it.

#ifndef TRACERD_BASE_CREDENTIALS_SECRETS_IN_TEXT_H_
#define TRACERD_BASE_CREDENTIALS_SECRETS_IN_TEXT_H_

#include <string_view>
#include <vector>

namespace tracerd {

// Views into the text that was searched. They may overlap, and may be empty.
using Secrets = std::vector<std::string_view>;

inline constexpr std::string_view kWhitespace = " \t\r\n";

// In one argument, a value may have spaces. In a script or a title, a space ends it.
enum class TextKind { kArgument, kScript };

// The values of NAME=VALUE and NAME: VALUE, wherever they are: in an option, a URL's query, a
// connection string, a header or JSON.
void FindNamedSecrets(std::string_view text, TextKind kind, Secrets* secrets);

// The password in "USER:PASSWORD@HOST", with or without a scheme before it.
void FindPasswordsInAddresses(std::string_view word, Secrets* secrets);

// Tokens and keys whose issuers give them a prefix.
void FindKnownShapes(std::string_view text, Secrets* secrets);

}  // namespace tracerd

#endif  // TRACERD_BASE_CREDENTIALS_SECRETS_IN_TEXT_H_
