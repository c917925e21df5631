// Programs that probes on their allocator could end, or be wrong about.
//
// Usage: brittle CASE[,CASE]... [GATE]
//
// The cases are throw, leave, realloc, calloc and sandbox.
// It ends with status 0 if all went as it does without probes. With GATE, it first makes
// GATE.waits and waits until GATE exists.

#include <execinfo.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <string>
#include <string_view>

// NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks): they keep
// memory.

namespace {

constexpr size_t kMebibyte = 1 << 20;
// The compiler must not know these.
volatile size_t too_much = SIZE_MAX / 2 + 1;
volatile size_t nothing = 0;

std::jmp_buf before_new;
uintptr_t caller_of_case = 0;

void* Use(void* memory) {
  asm volatile("" : "+r"(memory) : : "memory");
  return memory;
}

void Require(bool condition) {
  if (!condition) std::abort();
}

template <typename Allocate>
void RequireBadAlloc(Allocate allocate) {
  try {
    Use(allocate());
  } catch (const std::bad_alloc&) {
    return;
  }
  std::abort();
}

// On 32-bit ARM, the lowest bit may tell the instruction set.
uintptr_t AddressOf(void* code) { return reinterpret_cast<uintptr_t>(code) & ~uintptr_t{1}; }

void WalkStackAndJump() {
  void* frames[64];
  void** const end = frames + backtrace(frames, std::size(frames));
  Require(std::any_of(frames, end, [](void* frame) { return AddressOf(frame) == caller_of_case; }));
  std::longjmp(before_new, 1);
}

void* EndThreadWithinNew(void* has_unwound) {
  const struct Guard {
    ~Guard() { *flag = true; }
    bool* flag;
  } guard{static_cast<bool*>(has_unwound)};
  std::set_new_handler([] { pthread_exit(nullptr); });
  return Use(operator new(too_much));
}

// Any other system call ends the process, as does one that the kernel makes up for a probe.
void AllowOnlyMemoryAndExit() {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 4, 0),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_brk, 3, 0),
#ifdef SYS_mmap
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 2, 0),
#else
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap2, 2, 0),
#endif
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getrandom, 1, 0),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(rules), rules};
  Require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

}  // namespace

extern "C" {

[[gnu::noinline]] void KeepThree() { Use(new char[3 * kMebibyte]); }

[[gnu::noinline]] void CatchBadAlloc() {
  RequireBadAlloc([] { return operator new(too_much); });
  RequireBadAlloc([] { return operator new[](too_much); });
  RequireBadAlloc([] { return operator new (too_much, std::align_val_t{4096}); });
  std::set_new_handler([] { throw std::bad_alloc(); });
  RequireBadAlloc([] { return operator new(too_much); });
  Require(Use(operator new(too_much, std::nothrow)) == nullptr);
  KeepThree();
  Use(nullptr);
}

[[gnu::noinline]] void LeaveNewInOtherWays() {
  caller_of_case = AddressOf(__builtin_return_address(0));
  std::set_new_handler(WalkStackAndJump);
  if (setjmp(before_new) == 0) Use(operator new(too_much));

  bool has_unwound = false;
  pthread_t thread{};
  Require(pthread_create(&thread, nullptr, EndThreadWithinNew, &has_unwound) == 0);
  Require(pthread_join(thread, nullptr) == 0 && has_unwound);
  KeepThree();
  Use(nullptr);
}

[[gnu::noinline]] void AllocateInSandbox() {
  AllowOnlyMemoryAndExit();
  KeepThree();
  _exit(0);
}

[[gnu::noinline]] void KeepDespiteFailures() {
  Require(std::realloc(Use(std::malloc(kMebibyte)), too_much) == nullptr);
  Require(reallocarray(Use(std::malloc(kMebibyte)), too_much, 1) == nullptr);
  // This product overflows to zero.
  Require(reallocarray(Use(std::malloc(kMebibyte)), too_much, 4) == nullptr);
  void* untouched = Use(std::malloc(kMebibyte));
  Require(posix_memalign(&untouched, 4096, too_much) != 0);
  Use(reallocarray(Use(std::malloc(kMebibyte / 2)), 1024, 1024));
}

[[gnu::noinline]] void FreeThroughRealloc() {
  void* const blocks[] = {Use(std::malloc(kMebibyte)), Use(std::malloc(kMebibyte)),
                          Use(std::malloc(kMebibyte))};
  std::free(std::realloc(blocks[0], nothing));
  std::free(reallocarray(blocks[1], nothing, 8));
  Require(std::realloc(Use(blocks[2]), too_much) == nullptr);
  std::free(blocks[2]);
}

// For blocks of this size, glibc's calloc ends with a jump to memset.
[[gnu::noinline]] void KeepCleared() {
  for (int block = 0; block < 32; ++block) Use(std::calloc(64, 1024));
}

}  // extern "C"

// NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks)

int main(int argc, char** argv) {
  const std::string_view cases = argc > 1 ? argv[1] : "";
  if (argc > 2) {
    close(creat((argv[2] + std::string(".waits")).c_str(), 0644));
    while (access(argv[2], F_OK) != 0) usleep(10'000);
  }
  const auto wants = [&](std::string_view name) { return cases.find(name) != cases.npos; };
  if (wants("throw")) CatchBadAlloc();
  if (wants("leave")) LeaveNewInOtherWays();
  if (wants("realloc")) {
    KeepDespiteFailures();
    FreeThroughRealloc();
  }
  if (wants("calloc")) KeepCleared();
  if (wants("sandbox")) AllocateInSandbox();
  return 0;
}
