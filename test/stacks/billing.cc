// A program with one site that leaks, and a busier one that gives all its memory back.
//
// Usage: billing malloc|new|vector|mmap|none MEBIBYTES [THREADS [GATE]]
//
// With GATE, it waits until that file exists, and when it has leaked it makes GATE.done and stays.
// Without, it rests for a moment and then exits. Just before that it sends itself SIGUSR2.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr size_t kScratchSize = 60'000;
constexpr size_t kInvoiceSize = 4096 * 3;
// A multiple of every page size.
constexpr size_t kMappedInvoiceSize = 64 << 10;

enum class Way { kMalloc, kNew, kVector, kMmap, kNone };

// The compiler must not drop the memory, nor make its allocation a tail call.
void Use(void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

void* Map(size_t size) {
  return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

}  // namespace

// NOLINTBEGIN(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks): that is its
// job.

[[gnu::noinline]] void FormatReply(Way way) {
  void* const scratch = way == Way::kMmap ? Map(2 * kMappedInvoiceSize) : std::malloc(kScratchSize);
  std::memset(scratch, 1, way == Way::kMmap ? 2 * kMappedInvoiceSize : kScratchSize);
  Use(scratch);
  way == Way::kMmap ? static_cast<void>(munmap(scratch, 2 * kMappedInvoiceSize))
                    : std::free(scratch);
}

[[gnu::always_inline]] inline size_t SaveInvoice(Way way) {
  const size_t size = way == Way::kMmap ? kMappedInvoiceSize : kInvoiceSize;
  void* invoice = nullptr;
  if (way == Way::kMalloc) invoice = std::malloc(size);  // The line of malloc.
  if (way == Way::kNew) invoice = new char[size];
  if (way == Way::kVector) invoice = (new std::vector<char>(size))->data();
  if (way == Way::kMmap) invoice = Map(size);
  if (invoice != nullptr) std::memset(invoice, 1, size);
  Use(invoice);
  return size;
}

[[gnu::noinline]] void HandleRequests(Way way, size_t size) {
  for (size_t saved = 0, requests = 0; saved < size; ++requests) {
    for (int reply = 0; reply < 3; ++reply) FormatReply(way);
    saved += SaveInvoice(way);
    if (requests % 8 == 0) usleep(1000);
  }
}

// NOLINTEND(clang-analyzer-unix.Malloc, clang-analyzer-cplusplus.NewDeleteLeaks)

[[gnu::noinline]] void RingBell() {
  kill(getpid(), SIGUSR2);
  Use(nullptr);
}

int main(int argc, char** argv) {
  constexpr std::string_view kWays[] = {"malloc", "new", "vector", "mmap", "none"};
  const auto* const named =
      argc < 3 ? std::end(kWays) : std::find(std::begin(kWays), std::end(kWays), argv[1]);
  if (named == std::end(kWays)) return 2;
  const auto way = static_cast<Way>(named - std::begin(kWays));
  const size_t size = std::stoul(argv[2]) << 20;
  const size_t thread_count = argc > 3 ? std::stoul(argv[3]) : 1;
  const std::string gate = argc > 4 ? argv[4] : "";

  while (!gate.empty() && access(gate.c_str(), F_OK) != 0) usleep(10'000);
  std::vector<std::thread> threads;
  for (size_t other = 1; other < thread_count; ++other)
    threads.emplace_back(HandleRequests, way, size / thread_count);
  HandleRequests(way, size / thread_count);
  for (std::thread& thread : threads) thread.join();
  if (!gate.empty() && creat((gate + ".done").c_str(), 0644) >= 0) pause();
  if (size != 0) usleep(700'000);
  std::signal(SIGUSR2, SIG_IGN);
  RingBell();
  return 0;
}
