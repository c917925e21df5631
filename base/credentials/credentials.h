// Masks what looks like a credential in a command line, and leaves the rest readable.
//
//   mysql -pSECRET shop                      mysql -p*** shop
//   app --db postgres://bob:SECRET@db/x      app --db postgres://bob:***@db/x
//   sh -c 'TOKEN=SECRET ./deploy --all'      sh -c 'TOKEN=*** ./deploy --all'
//
// A credential is known by its name, by its place or by its shape. A password that has none of
// those passes, so whatever shows command lines to other people needs an allow-list as well.
//
// Masking twice changes nothing more, and the time grows only with the length.

#ifndef TRACERD_BASE_CREDENTIALS_CREDENTIALS_H_
#define TRACERD_BASE_CREDENTIALS_CREDENTIALS_H_

#include <string>
#include <string_view>
#include <vector>

namespace tracerd {

inline constexpr std::string_view kMask = "***";

// The arguments have NULs between them, as in /proc. The first may be a title with spaces.
std::string MaskCredentials(std::string_view command_line);

// Returns as many arguments as it is given.
std::vector<std::string> MaskCredentials(const std::vector<std::string>& arguments);

// A thread's name may be the first 15 bytes of a title, without the "@" or the whole name that
// would give a credential away. So all that follows "://" or "=" is masked too.
std::string MaskThreadName(std::string_view name);

}  // namespace tracerd

#endif  // TRACERD_BASE_CREDENTIALS_CREDENTIALS_H_
