// `tracerd stop`: ends a recording by its name, or all.

#include <unistd.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/summary.h"
#include "daemon/client/service_client.h"

namespace tracerd {

namespace {

int StopOne(const Options& options, const std::string& name) {
  control::Request request;
  request.set_stop(name);
  const Result<control::Reply> reply = AskService(SocketPath(options), request);
  if (!reply.ok()) return ExitStatus(reply.status());
  Say(fmt::format("stopped {}: {}", name, DescribeProgress(reply->finished())));
  return reply->finished().has_error() ? ExitStatus(Status(reply->finished().error())) : kExitDone;
}

}  // namespace

int StopRecording(const Options& options) {
  if (!options.stops_all) return StopOne(options, options.argument);
  control::Request request;
  request.set_status(true);
  const Result<control::Reply> reply = AskService(SocketPath(options), request);
  if (!reply.ok()) return ExitStatus(reply.status());
  int status = kExitDone;
  for (const control::RecordingState& recording : reply->status().recording()) {
    const bool may_stop = geteuid() == 0 || geteuid() == recording.owner_uid();
    if (may_stop && StopOne(options, recording.name()) != kExitDone) status = kExitFailed;
  }
  return status;
}

}  // namespace tracerd
