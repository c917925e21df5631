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
  if (reply->refused_triggers() == 0) return kExitDone;
  Say(
      fmt::format("{} of other users left alone: only its owner or root may fire a recording's "
                  "trigger, unless that has anyone_may_fire",
                  FormatCount(reply->refused_triggers(), "recording", "recordings")));
  return reply->triggered() == 0 ? kExitFailed : kExitDone;
}

}  // namespace tracerd
