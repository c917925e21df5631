#include "probes/unwinder/unwinder_process.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "base/clock.h"
#include "base/files.h"
#include "base/mapping.h"
#include "probes/unwinder/unwinder.h"

namespace tracerd {
namespace {

// It reads files that anyone can write, and has none of the probes' claims on the machine.
void LimitOwnProcess() {
  constexpr rlim_t kMostMemory = rlim_t{2} << 30;
  prctl(PR_SET_NAME, "tracerd-unwind");
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The last stacks come after a signal to the whole process group.
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT})
    std::signal(signal_number, SIG_IGN);
  setpriority(PRIO_PROCESS, 0, 0);
  (void)WriteFile("/proc/self/oom_score_adj", "0");
  const rlimit memory{kMostMemory, kMostMemory};
  setrlimit(RLIMIT_DATA, &memory);
  // A core would hold other processes' stacks.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
}

// False once it has had nothing to do for long, and had better give its memory back.
bool AwaitRequest(Unwinder* unwinder, uint64_t* swept_at) {
  constexpr uint64_t kLongestWait = 30 * kNanosPerSecond;
  constexpr uint64_t kSweepPeriod = kNanosPerSecond;
  pollfd socket{.fd = kUnwinderSocket, .events = POLLIN};
  for (const uint64_t began_at = BootNanos(); BootNanos() - began_at < kLongestWait;) {
    if (BootNanos() - *swept_at >= kSweepPeriod) {
      unwinder->CloseUnusedFiles();
      *swept_at = BootNanos();
    }
    const uint64_t waited = std::min(BootNanos() - *swept_at, kSweepPeriod);
    const auto wait_ms = static_cast<int>((kSweepPeriod - waited) / kNanosPerMilli + 1);
    if (poll(&socket, 1, wait_ms) > 0) return true;
  }
  return false;
}

}  // namespace

Status RunUnwinder() {
  namespace util = google::protobuf::util;
  constexpr int kReadSize = 64 << 10;
  LimitOwnProcess();
  ASSIGN_OR_RETURN(const Mapping progress,
                   Mapping::Create(sizeof(UnwinderProgress), PROT_READ | PROT_WRITE, MAP_SHARED,
                                   kUnwinderProgress, "the progress"));
  Unwinder unwinder(reinterpret_cast<UnwinderProgress*>(progress.data()));
  google::protobuf::io::FileInputStream input(kUnwinderSocket, kReadSize);
  // The probes send a request only after the reply to the last, so none waits in `input`.
  for (uint64_t swept_at = BootNanos(); AwaitRequest(&unwinder, &swept_at);) {
    unwinder::Request request;
    if (!util::ParseDelimitedFromZeroCopyStream(&request, &input, nullptr) ||
        !util::SerializeDelimitedToFileDescriptor(unwinder.Answer(request), kUnwinderSocket))
      break;
  }
  return {};
}

}  // namespace tracerd
