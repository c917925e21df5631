#include "analysis/stalls/call_episodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <string>

#include "analysis/stalls/event_field_reader.h"
#include "base/clock.h"
#include "base/strings.h"

namespace tracerd {
namespace {

constexpr int64_t kPrivateFutexFlag = 128;
constexpr int64_t kRealtimeFutexFlag = 256;
constexpr int64_t kWaitWithBitset = 9;

// A thread that wants the GIL waits for this long, and then asks its holder to let go.
constexpr int64_t kGilInterval = 5 * kNanosPerMilli;
constexpr int64_t kLongestGilTimeout = kGilInterval + 3 * kNanosPerMilli / 2;
constexpr int kLeastGilTimeouts = 3;

constexpr int64_t kLeastKernelWork = 50 * kNanosPerMilli;
// What one page fault may cost, and what one on a huge page may.
constexpr int64_t kLongestFault = 50'000;
constexpr int64_t kLongestHugeFault = kNanosPerMilli;

bool IsWrite(std::string_view call) {
  return call.starts_with("write") || call.starts_with("send") || call.starts_with("pwrite");
}

// Its title may have replaced its command line, and a script may stand for its program.
bool IsPython(const TraceModel& trace, uint32_t upid) {
  if (upid == kNone) return false;
  const std::string_view command = trace.strings[trace.processes[upid].cmdline];
  const std::string_view executable = command.substr(0, command.find(' '));
  return trace.ProgramOf(upid).starts_with("python") ||
         executable.substr(executable.rfind('/') + 1).starts_with("python");
}

// Of those that overlap, the one that began first keeps the time.
void RemoveOverlaps(std::vector<Episode>* list) {
  std::ranges::stable_sort(*list, {}, &Episode::ts);
  int64_t covered_until = INT64_MIN;
  for (Episode& episode : *list) {
    episode.ts = std::max(episode.ts, covered_until);
    covered_until = std::max(covered_until, episode.end);
  }
  std::erase_if(*list, [](const Episode& episode) { return episode.ts >= episode.end; });
}

class CallReader {
 public:
  CallReader(const TraceModel& trace, StringPool* details, Episodes* episodes)
      : trace_(trace), details_(*details), threads_(episodes->threads), fields_(trace) {}

  void Read() {
    if (!trace_.WasWatched("long_call") && !trace_.WasWatched("exchange")) return;
    for (uint32_t id = 0; id < trace_.events.size(); ++id) {
      const EventWithId event{trace_.events[id], id};
      const std::string& name = trace_.layouts[event.layout].format.name;
      if (event.utid == kNone || (name != "long_call" && name != "exchange")) continue;
      fields_.Select(event);
      name == "exchange" ? AddExchange(event) : AddCall(event);
    }
    MarkGilWaits();
    for (ThreadEpisodes& thread : threads_) {
      for (auto* const list : {&thread.calls, &thread.replies, &thread.served})
        RemoveOverlaps(list);
    }
  }

 private:
  // A process, and the place of a condition variable's two words in it.
  using Condition = std::pair<uint32_t, int64_t>;
  struct ConditionWaits {
    int gil_timeouts = 0;
    // Each is a utid, and a place in that thread's calls.
    std::vector<std::pair<uint32_t, size_t>> calls;
  };

  // The time that a field gives, up to the event.
  Episode EndingAt(const EventWithId& event, std::string_view field, Activity activity) const {
    const int64_t dur =
        std::clamp<int64_t>(fields_.Number(field), 0, std::max(event.ts, int64_t{0}));
    return {.ts = event.ts - dur, .end = event.ts, .activity = activity};
  }

  // "a pipe", "127.0.0.1:5432" or "log/app.log". Empty if the call has no descriptor.
  std::string NameFile() const {
    const std::string_view type = fields_.Text("file_type");
    const std::string_view name = fields_.Text("file");
    return name.empty() && !type.empty() ? fmt::format("a {}", type) : std::string(name);
  }

  void AddCall(const EventWithId& event) {
    ThreadEpisodes& thread = threads_[event.utid];
    const std::string_view call = fields_.Text("call");
    const std::string file = NameFile();
    Episode episode = EndingAt(event, "stretch", Activity::kSleep);
    AddKernelWork(episode, &thread);
    if (call == "fsync" || call == "fdatasync") NameSync(episode, file, &thread.syncs);

    std::string detail = file.empty() ? std::string(call) : fmt::format("{} on {}", call, file);
    const std::string_view type = fields_.Text("file_type");
    if (IsWrite(call) && (type == "pipe" || type == "socket")) {
      episode.activity = Activity::kBackpressure;
      detail = file;
    } else if (call == "futex" && IsOnRwlock()) {
      episode.activity = Activity::kLock;
      detail = fields_.Number("futex_val") == 3 ? "rwlock" : "rwlock or timed mutex";
    } else if (call == "futex") {
      NoteConditionWait(event, episode);
    }
    episode.detail = details_.Intern(detail);
    thread.calls.push_back(episode);
  }

  // glibc waits on these with the realtime clock, for a word that has the bit for "has waiters".
  bool IsOnRwlock() const {
    const int64_t value = fields_.Number("futex_val");
    return (fields_.Number("futex_op") & ~kPrivateFutexFlag) ==
               (kWaitWithBitset | kRealtimeFutexFlag) &&
           (value == 2 || value == 3) && fields_.Number("futex_follows_zero") != 0;
  }

  // Python's own locks and events are semaphores.
  void NoteConditionWait(const EventWithId& event, const Episode& episode) {
    const uint32_t upid = trace_.threads[event.utid].upid;
    if (fields_.Number("futex_follows_zero") != 0 || !IsPython(trace_, upid)) return;
    ConditionWaits& waits = conditions_[{upid, fields_.Number("futex_address") & ~int64_t{7}}];
    waits.calls.emplace_back(event.utid, threads_[event.utid].calls.size());
    const int64_t dur = episode.end - episode.ts;
    if (fields_.Number("result") == -ETIMEDOUT && dur >= kGilInterval && dur < kLongestGilTimeout)
      ++waits.gil_timeouts;
  }

  // A library's thread may poll at that pace too, but then it is the only one to wait there.
  void MarkGilWaits() {
    for (const auto& [condition, waits] : conditions_) {
      const bool has_rivals = std::ranges::any_of(
          waits.calls,
          [first = waits.calls.front().first](auto call) { return call.first != first; });
      if (waits.gil_timeouts < kLeastGilTimeouts || !has_rivals) continue;
      for (const auto& [utid, place] : waits.calls) {
        threads_[utid].calls[place].activity = Activity::kGil;
        threads_[utid].calls[place].detail = StringId::kNull;
      }
    }
  }

  void NameSync(const Episode& stretch, std::string_view file, std::vector<Episode>* syncs) {
    const auto sync = std::ranges::lower_bound(*syncs, stretch.ts, {}, &Episode::ts);
    if (sync != syncs->end() && sync->ts < stretch.end) sync->detail = details_.Intern(file);
  }

  // The kernel's time in a stretch was in the call that ends it, or in page faults before that.
  void AddKernelWork(Episode stretch, ThreadEpisodes* thread) {
    const int64_t dur = fields_.Number("kernel_time");
    if (dur < kLeastKernelWork) return;
    const int64_t faults = fields_.Number("faults");
    const std::string_view call = fields_.Text("call");
    if (faults >= dur / kLongestFault) {
      stretch.activity = Activity::kPageFaults;
    } else {
      stretch.activity = Activity::kSystemCall;
      const bool may_be_faults = faults >= dur / kLongestHugeFault;
      stretch.detail = details_.Intern(
          may_be_faults ? fmt::format("{}, or faults on huge pages", call) : std::string(call));
    }
    if (!thread->kernel_work.empty())
      stretch.ts = std::max(stretch.ts, thread->kernel_work.back().stretch.end);
    thread->kernel_work.push_back({stretch, dur});
  }

  // The server sends its reply before the client gets it, but may return from that call later.
  void AddExchange(const EventWithId& event) {
    const std::string_view server = fields_.Text("server");
    const std::string_view client = fields_.Text("client");
    const bool is_server = fields_.Number("is_server") != 0;
    Episode episode = EndingAt(event, "dur", is_server ? Activity::kMidRequest : Activity::kReply);
    episode.detail = details_.Intern(server);
    std::vector<Episode>& list =
        is_server ? threads_[event.utid].served : threads_[event.utid].replies;
    list.push_back(episode);
    if (client.empty()) return;
    auto& ends = last_exchanges_[fmt::format("{} {}", client, server)];
    (is_server ? ends.second : ends.first) = {event.utid, list.size() - 1};
    if (ends.first.utid == kNone || ends.second.utid == kNone) return;
    Episode& reply = threads_[ends.first.utid].replies[ends.first.place];
    const Episode& served = threads_[ends.second.utid].served[ends.second.place];
    if (served.ts < reply.end && reply.ts < served.end) reply.waker = ends.second.utid;
  }

  struct Place {
    uint32_t utid = kNone;
    size_t place = 0;
  };

  const TraceModel& trace_;
  StringPool& details_;
  std::vector<ThreadEpisodes>& threads_;
  EventFieldReader fields_;
  std::map<Condition, ConditionWaits> conditions_;
  // By connection: in its client's `replies`, and in its server's `served`.
  std::map<std::string, std::pair<Place, Place>> last_exchanges_;
};

}  // namespace

void AddCallEpisodes(const TraceModel& trace, StringPool* details, Episodes* episodes) {
  CallReader(trace, details, episodes).Read();
}

}  // namespace tracerd
