// `tracerd status`: what the service is recording.

#include "daemon/cli/commands.h"
#include "daemon/cli/summary.h"
#include "daemon/client/service_client.h"

namespace tracerd {

int PrintStatus(const Options& options) {
  control::Request request;
  request.set_status(true);
  const Result<control::Reply> reply = AskService(SocketPath(options), request);
  if (!reply.ok()) return ExitStatus(reply.status());
  return PrintResult(options.json ? StatusAsJson(reply->status()) : StatusAsText(reply->status()));
}

}  // namespace tracerd
