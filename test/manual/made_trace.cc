// Writes a recording with all that the manual's examples name and the guests' traces lack: their
// processes, cgroups, files, events and times. Usage: made_trace FILE

#include <fmt/format.h>

#include "base/files.h"
#include "test/memory_packets.h"
#include "test/proto_view.h"
#include "test/queryable_trace.h"
#include "test/series_packets.h"

namespace tracerd {
namespace {

// It is 2026-12-27T09:30Z.
constexpr double kStart = 9.5 * 3600;
constexpr int kSeconds = 180;
constexpr int kNginx = 100;
constexpr int kBilling = 200;
constexpr int kCompiler = 300;
constexpr const char* kUnit = "/system.slice/web.service";

std::string At(double second, int pid, const std::string& payload) {
  return TextEvent(TextTime(kStart + second), pid, payload);
}

// `billing` and a directory on tmpfs grow, by a mebibyte a second each.
std::string MemoryAt(int second) {
  const auto size = [&](int pid, int64_t mebibytes) {
    return At(second, pid, fmt::format("rss_stat {{ member: 1 size: {} }}", mebibytes << 20));
  };
  const double time = kStart + second;
  return size(kNginx, 20) + size(kBilling, 10 + second) + size(kCompiler, 50) +
         TextMeminfo(
             time,
             {{"MEM_FREE", 800 - 2 * second}, {"ANON_PAGES", 80 + second}, {"SHMEM", second}}) +
         TextCgroup(time, kUnit, 20 + second, 400) +
         TextInventory(time, TextItem("TMPFS_FILE", "/dev/shm/uploads/image", second));
}

std::string HeapOfBilling(int second) {
  return fmt::format(
      R"(packet {{ timestamp: {} interned_data {{ function_names {{ iid: 1 str: "save_invoice" }}
           frames {{ iid: 1 function_name_id: 1 }} callstacks {{ iid: 1 frame_ids: 1 }} }}
         profile_packet {{ process_dumps {{ pid: {}
           samples {{ callstack_id: 1 self_allocated: {} alloc_count: 1 }} }} }} }})",
      TextTime(kStart + second), kBilling, second << 20);
}

// nginx runs, and waits a second for its disk.
std::string Schedule() {
  const auto switch_at = [](double second, int from, int state, int to) {
    return At(second, from,
              fmt::format("sched_switch {{ prev_pid: {} prev_state: {} next_pid: {} }}", from,
                          state, to));
  };
  constexpr int kRunnable = 0;
  constexpr int kBlocked = 2;
  return At(1, 0, "cpu_frequency { cpu_id: 0 state: 2000000 }") +
         switch_at(2, 0, kRunnable, kNginx) + switch_at(3, kNginx, kBlocked, 0) +
         At(4, 0, fmt::format("sched_waking {{ pid: {} }}", kNginx)) +
         At(4, 0, fmt::format("sched_blocked_reason {{ pid: {} io_wait: 1 }}", kNginx)) +
         switch_at(5, 0, kRunnable, kNginx);
}

// The events of the driver in rules.md.
std::string DmaJob() {
  const auto event = [](double second, const char* name, const std::vector<std::string>& fields) {
    std::string payload = fmt::format("generic {{ event_name: '{}'", name);
    for (const std::string& field : fields)
      payload += fmt::format(" field {{ name: '{}' int_value: 1 }}", field);
    return At(second, kNginx, payload + " }");
  };
  return event(6, "dma_job_start", {"id", "engine", "way", "size", "depth"}) +
         event(7, "dma_job_done", {"id", "error"});
}

std::string TextRecording() {
  std::string text = MadeRecording{.host = "web", .start = kStart}.Head() + TextRelease("6.12.0") +
                     TextProcess(kNginx, "nginx") + TextProcess(kBilling, "billing") +
                     TextProcess(kCompiler, "cc1plus") + TextMember(kNginx, kUnit) + MemoryAt(0) +
                     Schedule() + DmaJob();
  for (int second = 10; second <= kSeconds; second += 2) text += MemoryAt(second);
  return text + HeapOfBilling(kSeconds) + MadeRecording::Tail(kStart + kSeconds);
}

}  // namespace
}  // namespace tracerd

int main(int argc, char** argv) {
  const tracerd::Status status =
      argc == 2 ? tracerd::WriteFile(argv[1], tracerd::EncodeTrace(tracerd::TextRecording()))
                : tracerd::Error("usage: made_trace FILE");
  if (!status.ok()) fmt::print(stderr, "{}\n", status.message());
  return status.ok() ? 0 : 1;
}
