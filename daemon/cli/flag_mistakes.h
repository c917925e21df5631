#ifndef TRACERD_DAEMON_CLI_FLAG_MISTAKES_H_
#define TRACERD_DAEMON_CLI_FLAG_MISTAKES_H_

#include <string>

#include "config/validation.h"
#include "daemon/cli/options.h"

namespace tracerd {

// Flags become fields of a config before they are checked. This names the flag that the user gave,
// in place of its field.
std::string DescribeMistake(const ConfigMistake& mistake, const ConfigFlags& flags);

}  // namespace tracerd

#endif  // TRACERD_DAEMON_CLI_FLAG_MISTAKES_H_
