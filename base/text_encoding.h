// From the bytes of a user's file to text. Configs, rules, SQL and text traces all come this way.

#ifndef TRACERD_BASE_TEXT_ENCODING_H_
#define TRACERD_BASE_TEXT_ENCODING_H_

#include <string>
#include <string_view>

#include "base/status.h"

namespace tracerd {

// Gives UTF-8 with no byte order mark. UTF-16 must have a mark, and is converted into `storage`.
// Anything else is neither copied nor checked: a task's name may hold any byte.
Result<std::string_view> DecodeText(std::string_view bytes, std::string* storage);

}  // namespace tracerd

#endif  // TRACERD_BASE_TEXT_ENCODING_H_
