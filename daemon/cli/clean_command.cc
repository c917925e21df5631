// `tracerd clean`: undoes what killed tracerds have left, as the next recording would.

#include "daemon/cli/commands.h"
#include "probes/ftrace/tracefs/muxer.h"

namespace tracerd {

int Clean(const Options& options) {
  const Result<std::unique_ptr<Tracefs>> tracefs = OpenTracefs(options.tracefs);
  if (!tracefs.ok()) return ExitStatus(tracefs.status());
  if (!(*tracefs)->is_live()) return ExitStatus(Error("{} is a dump", options.tracefs));
  Muxer(tracefs->get()).BeginSetUp();
  return kExitDone;
}

}  // namespace tracerd
