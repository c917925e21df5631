// The least that a recorder can do: read each page and step over its records. It runs until
// SIGTERM, then prints how many there were.
// Usage: floor INSTANCE_DIRECTORY GROUP/NAME...

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <span>

#include "base/files.h"
#include "formats/ring_page.h"
#include "test/or_throw.h"

namespace tracerd {
namespace {

volatile std::sig_atomic_t is_stopping = 0;

void RunFloor(const std::string& instance, std::span<char*> events) {
  std::signal(SIGTERM, [](int) { is_stopping = 1; });
  std::filesystem::create_directory(instance);
  // Kernels before 6.8 have one size only.
  (void)WriteFile(instance + "/buffer_subbuf_size_kb", "32");
  OrThrow(WriteFile(instance + "/buffer_size_kb", "16384"));
  const PageLayout layout =
      OrThrow(ParsePageLayout(OrThrow(ReadFile(instance + "/events/header_page"))));
  std::vector<UniqueFd> rings;
  for (const auto& cpu : std::filesystem::directory_iterator(instance + "/per_cpu"))
    rings.push_back(OrThrow(OpenFile(cpu.path() / "trace_pipe_raw", O_RDONLY | O_NONBLOCK)));
  for (const char* event : events)
    OrThrow(WriteFile(fmt::format("{}/events/{}/enable", instance, event), "1"));

  std::string bytes(layout.page_size, '\0');
  uint64_t count = 0;
  for (bool is_last = false; !is_last;) {
    usleep(100'000);
    is_last = is_stopping != 0;
    for (const UniqueFd& ring : rings) {
      while (read(ring.get(), bytes.data(), bytes.size()) > 0) {
        RingPage page = ParseRingPage(bytes, layout);
        WalkRecords(page.records, &page.timestamp, [&](uint64_t, std::string_view) { ++count; });
        // Chasing the writer would cost a call for every few records.
        if (page.records.size() < bytes.size() / 2) break;
      }
    }
  }
  rings.clear();
  std::filesystem::remove(instance);
  fmt::print("{}\n", count);
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) { tracerd::RunFloor(argv[1], {argv + 2, argv + argc}); }
