// `tracerd trigger`: fires a trigger by its name.

#include "base/strings.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/summary.h"
#include "daemon/client/service_client.h"

namespace tracerd {

int FireTrigger(const Options& options, const std::string& name) {
  control::Request request;
  request.set_trigger(name);
  const Result<control::Reply> reply = AskService(SocketPath(options), request);
  if (!reply.ok()) return ExitStatus(reply.status());
  // Programs fire triggers whether or not anyone is recording, so this is no failure.
  Say(fmt::format("{} fired {}", name, FormatCount(reply->triggered(), "recording", "recordings")));
  return kExitDone;
}

}  // namespace tracerd
