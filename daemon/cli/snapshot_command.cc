// `tracerd snapshot`: saves a recording's buffers, and lets it go on.

#include "base/strings.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/summary.h"
#include "daemon/client/service_client.h"

namespace tracerd {

int SaveSnapshot(const Options& options) {
  const std::string path = options.output.empty() ? OutputFiles::kDefaultPath : options.output;
  OutputFiles files({.path = path, .no_clobber = options.no_clobber});
  if (const Status prepared = files.Prepare(); !prepared.ok()) return ExitStatus(prepared);
  control::Request request;
  request.set_snapshot(options.argument);
  const Result<control::Reply> reply = AskService(SocketPath(options), request, &files);
  if (!reply.ok()) return ExitStatus(reply.status());
  if (reply->file_closed().has_error())
    return ExitStatus(Error("cannot write the snapshot: {}", reply->file_closed().error()));
  Say(fmt::format("saved {} ({})", path, FormatBytes(reply->file_closed().bytes())));
  return kExitDone;
}

}  // namespace tracerd
