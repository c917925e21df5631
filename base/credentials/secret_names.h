// Which names of options, variables, headers and keys announce a credential.

#ifndef TRACERD_BASE_CREDENTIALS_SECRET_NAMES_H_
#define TRACERD_BASE_CREDENTIALS_SECRET_NAMES_H_

#include <string_view>

namespace tracerd {

// As far as a name tells: "DB_PASSWORD", "--api-key", "spring.datasource.password", "authToken".
bool NamesASecret(std::string_view name, std::string_view value);

// A word without dashes that a credential follows, as in "mysqladmin password X" and "Bearer X".
bool IntroducesASecret(std::string_view word);

}  // namespace tracerd

#endif  // TRACERD_BASE_CREDENTIALS_SECRET_NAMES_H_
