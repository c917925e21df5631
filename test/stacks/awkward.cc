// Programs whose stacks are hard to get.
//
// Usage: awkward plugin LIBRARY | jit | handler | deep      sends itself SIGUSR2 from such a place
//        awkward ways | exec PROGRAM... | grow              keeps memory
//        awkward calls COUNT                                only allocates and frees

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <string_view>

namespace {

void Use(const void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

}  // namespace

extern "C" {

[[gnu::noinline]] void Ring() {
  kill(getpid(), SIGUSR2);
  Use(nullptr);
}

[[gnu::noinline]] void CallPlugin(const char* library) {
  void* const function = dlsym(dlopen(library, RTLD_NOW), "RingFromPlugin");
  reinterpret_cast<void (*)(void (*)())>(function)(Ring);
  Use(function);
}

[[gnu::noinline]] void CallMadeCode() {
  // It sets up a frame pointer and calls its argument, as a JIT's code does.
#ifdef __aarch64__
  constexpr uint32_t kCode[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
  constexpr uint8_t kCode[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif
  auto* const code =
      static_cast<char*>(mmap(nullptr, sizeof(kCode), PROT_READ | PROT_WRITE | PROT_EXEC,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memcpy(code, kCode, sizeof(kCode));
  __builtin___clear_cache(code, code + sizeof(kCode));
  std::ofstream("/tmp/perf-" + std::to_string(getpid()) + ".map")
      << static_cast<void*>(code) << " 20 <b>made; at run time\n";
  reinterpret_cast<void (*)(void (*)())>(code)(Ring);
  Use(code);
}

[[gnu::noinline]] void OnSignal(int /*number*/) {
  Ring();
  Use(nullptr);
}

[[gnu::noinline]] void BeInterrupted() {
  std::signal(SIGUSR1, OnSignal);
  raise(SIGUSR1);
  Use(nullptr);
}

// NOLINTNEXTLINE(misc-no-recursion)
[[gnu::noinline]] void Descend(int depth) {
  char room[1024];
  std::memset(room, 0, sizeof(room));
  Use(room);
  depth == 0 ? Ring() : Descend(depth - 1);
  Use(room);
}

[[gnu::noinline]] void AllocateAndFree(size_t count) {
  for (size_t call = 0; call < count; ++call) {
    void* const block = std::malloc(16 + call % 200);
    Use(block);
    std::free(block);
  }
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): each keeps a mebibyte.
[[gnu::noinline]] void KeepInEachWay() {
  constexpr size_t kSize = 1 << 20;
  Use(std::calloc(1024, kSize / 1024));
  void* volatile small = std::malloc(kSize / 2);
  Use(std::realloc(small, kSize));
  void* volatile none = nullptr;
  Use(std::realloc(none, kSize));
  Use(std::aligned_alloc(4096, kSize));
  void* aligned = nullptr;
  if (posix_memalign(&aligned, 4096, kSize) == 0) Use(aligned);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

[[gnu::noinline]] void GrowBuffer() {
  void* buffer = nullptr;
  for (size_t size = 1 << 10; size <= 20 << 20; size += 1 << 10)
    Use(buffer = std::realloc(buffer, size));
}  // NOLINT(clang-analyzer-unix.Malloc)

}  // extern "C"

int main(int argc, char** argv) {
  const std::string_view kind = argc > 1 ? argv[1] : "";
  const size_t count = argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 0;
  std::signal(SIGUSR2, SIG_IGN);
  if (kind == "plugin") CallPlugin(argv[2]);
  if (kind == "jit") CallMadeCode();
  if (kind == "handler") BeInterrupted();
  if (kind == "deep") Descend(100);
  if (kind == "grow") GrowBuffer();
  if (kind == "calls") AllocateAndFree(count);
  if (kind == "ways" || kind == "exec") KeepInEachWay();
  if (kind == "exec") execvp(argv[2], argv + 2);
  return 0;
}
