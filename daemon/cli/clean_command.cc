// `tracerd clean`: undoes what killed tracerds have left, as the next recording would.

#include <chrono>
#include <thread>

#include "daemon/cli/commands.h"
#include "probes/ftrace/tracefs/muxer.h"
#include "probes/ftrace/tracefs/undo_log.h"

namespace tracerd {
namespace {

// A killed tracerd passes for a living one until the kernel has closed its files, which for BPF
// programs and rings takes a few tenths of a second.
constexpr std::chrono::seconds kPatience(3);
constexpr std::chrono::milliseconds kPause(50);

}  // namespace

int Clean(const Options& options) {
  const Result<std::unique_ptr<Tracefs>> tracefs = OpenTracefs(options.tracefs);
  if (!tracefs.ok()) return ExitStatus(tracefs.status());
  if (!(*tracefs)->is_live()) return ExitStatus(Error("{} is a dump", options.tracefs));
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  do {
    Muxer(tracefs->get()).BeginSetUp();
    if (!HasLoggedChanges(**tracefs)) return kExitDone;
    std::this_thread::sleep_for(kPause);
  } while (std::chrono::steady_clock::now() < deadline);
  fmt::print(stderr,
             "tracerd: some changes stay, since their tracerd is still running or another tracer "
             "is using them\n");
  return kExitDone;
}

}  // namespace tracerd
