#include "probes/unwinder/unwinder_process.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <csignal>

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
  // Its open files keep their file systems from being unmounted.
  const timeval longest_wait{.tv_sec = 30};
  setsockopt(kUnwinderSocket, SOL_SOCKET, SO_RCVTIMEO, &longest_wait, sizeof(longest_wait));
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
  for (unwinder::Request request; util::ParseDelimitedFromZeroCopyStream(&request, &input, nullptr);
       request.Clear()) {
    if (!util::SerializeDelimitedToFileDescriptor(unwinder.Answer(request), kUnwinderSocket)) break;
  }
  return {};
}

}  // namespace tracerd
