// The commands that put one request to a running service.

#include <optional>

#include "base/strings.h"
#include "daemon/commands.h"
#include "daemon/service/control_socket.h"
#include "daemon/service_client.h"
#include "daemon/summary.h"

namespace tracerd {
namespace {

Result<control::Reply> Ask(const Options& options, const control::Request& request,
                           OutputFiles* files = nullptr) {
  ASSIGN_OR_RETURN(UniqueFd socket, ConnectToService(SocketPath(options)));
  EventLoop loop;
  std::optional<control::Reply> answer;
  ServiceClient client(&loop, std::move(socket), files, [&](const control::Reply& reply) {
    if (!answer) answer = reply;
    loop.Quit();
  });
  client.Send(request);
  loop.Run();
  control::Reply reply = answer.value_or(control::Reply());
  if (reply.has_error()) return Status(reply.error());
  return reply;
}

}  // namespace

int PrintStatus(const Options& options) {
  control::Request request;
  request.set_status(true);
  const Result<control::Reply> reply = Ask(options, request);
  if (!reply.ok()) return ExitStatus(reply.status());
  return PrintResult(options.json ? StatusAsJson(reply->status()) : StatusAsText(reply->status()));
}

int StopRecording(const Options& options) {
  control::Request request;
  request.set_stop(options.argument);
  const Result<control::Reply> reply = Ask(options, request);
  if (!reply.ok()) return ExitStatus(reply.status());
  Say(fmt::format("stopped {}: {}", options.argument, DescribeProgress(reply->finished())));
  return reply->finished().has_error() ? ExitStatus(Status(reply->finished().error())) : kExitDone;
}

int SaveSnapshot(const Options& options) {
  const std::string path = options.output.empty() ? OutputFiles::kDefaultPath : options.output;
  OutputFiles files({.path = path, .no_clobber = options.no_clobber});
  if (const Status prepared = files.Prepare(); !prepared.ok()) return ExitStatus(prepared);
  control::Request request;
  request.set_snapshot(options.argument);
  const Result<control::Reply> reply = Ask(options, request, &files);
  if (!reply.ok()) return ExitStatus(reply.status());
  if (reply->file_closed().has_error())
    return ExitStatus(Error("cannot write the snapshot: {}", reply->file_closed().error()));
  Say(fmt::format("saved {} ({})", path, FormatBytes(reply->file_closed().bytes())));
  return kExitDone;
}

int FireTrigger(const Options& options, const std::string& name) {
  control::Request request;
  request.set_trigger(name);
  const Result<control::Reply> reply = Ask(options, request);
  if (!reply.ok()) return ExitStatus(reply.status());
  // Programs fire triggers whether or not anyone is recording, so this is no failure.
  Say(fmt::format("{} fired {}", name, FormatCount(reply->triggered(), "recording", "recordings")));
  return kExitDone;
}

}  // namespace tracerd
