#ifndef TRACERD_TEST_LIVE_BPF_FIXTURE_H_
#define TRACERD_TEST_LIVE_BPF_FIXTURE_H_

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <iterator>

#include "test/shell_fixture.h"

namespace tracerd {

// Skips a test only on a machine that gives BPF to nobody, where the guests must do. It asks the
// kernel and not tracerd, so a tracerd that wrongly does without BPF fails its tests.
class LiveBpfTest : public LiveTest {
 protected:
  void SetUp() override {
    LiveTest::SetUp();
    if (HasFatalFailure()) return;
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) GTEST_SKIP() << "this kernel has no BTF";
    const int error = LoadEmptyProgram();
    if (error == EPERM || error == ENOSYS) GTEST_SKIP() << "no BPF here: " << std::strerror(error);
    ASSERT_EQ(error, 0) << std::strerror(error);
  }

 private:
  // Returns errno. One of this type takes the same capabilities as tracerd's own.
  static int LoadEmptyProgram() {
    const bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                    {.code = BPF_JMP | BPF_EXIT}};
    bpf_attr request;
    std::memset(&request, 0, sizeof(request));
    request.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    request.insns = reinterpret_cast<uintptr_t>(return_zero);
    request.insn_cnt = std::size(return_zero);
    request.license = reinterpret_cast<uintptr_t>("");
    const int fd = static_cast<int>(syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request)));
    if (fd < 0) return errno;
    close(fd);
    return 0;
  }
};

}  // namespace tracerd

#endif  // TRACERD_TEST_LIVE_BPF_FIXTURE_H_
