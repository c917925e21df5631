// `tracerd stop`: ends a recording by its name.

#include "daemon/cli/commands.h"
#include "daemon/cli/summary.h"
#include "daemon/client/service_client.h"

namespace tracerd {

int StopRecording(const Options& options) {
  control::Request request;
  request.set_stop(options.argument);
  const Result<control::Reply> reply = AskService(SocketPath(options), request);
  if (!reply.ok()) return ExitStatus(reply.status());
  Say(fmt::format("stopped {}: {}", options.argument, DescribeProgress(reply->finished())));
  return reply->finished().has_error() ? ExitStatus(Status(reply->finished().error())) : kExitDone;
}

}  // namespace tracerd
