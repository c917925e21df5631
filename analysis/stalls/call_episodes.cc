#include "analysis/stalls/call_episodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "base/clock.h"
#include "formats/futex_waits.h"

namespace tracerd {
namespace {

// A thread that wants the GIL waits for this long, and then asks its holder to let go.
constexpr int64_t kGilInterval = 5 * kNanosPerMilli;
constexpr int64_t kShortestGilTimeout = kGilInterval - kNanosPerMilli / 2;
constexpr int64_t kLongestGilTimeout = kGilInterval + 3 * kNanosPerMilli / 2;
constexpr int kLeastGilTimeouts = 3;

constexpr int64_t kLeastKernelWork = 50 * kNanosPerMilli;
// What one page fault may cost, and what one on a huge page may.
constexpr int64_t kLongestFault = 50'000;
constexpr int64_t kLongestHugeFault = kNanosPerMilli;

bool IsWrite(std::string_view call) {
  return call.starts_with("write") || call.starts_with("send") || call.starts_with("pwrite");
}

bool IsSync(std::string_view call) { return call == "fsync" || call == "fdatasync"; }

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

}  // namespace

void CallReader::AddCall(const EventWithId& event) {
  fields_.Select(event);
  ThreadEpisodes& thread = threads_[event.utid];
  Episode episode = EndingAt(event, "stretch");
  const std::string_view call = fields_.Text("call");
  if (IsSync(call)) NameSync(episode, &thread.syncs);
  const std::string_view state = fields_.Text("state");
  if (state == "R") AddKernelWork(episode, &thread.kernel_work);
  if (state != "S") return;
  ExplainSleep(&episode);
  if (call == "futex" && episode.activity == Activity::kSleep) NoteConditionWait(event, episode);
  thread.calls.push_back(episode);
}

void CallReader::AddSighting(const EventWithId& event) {
  fields_.Select(event);
  Episode sighting = {.ts = event.ts, .end = event.ts, .activity = Activity::kSleep};
  const std::string_view state = fields_.Text("state");
  if (state == "T") {
    sighting.detail = details_.Intern("stopped or frozen");
  } else if (state == "D") {
    ExplainBlock(&sighting);
  } else {
    ExplainSleep(&sighting);
  }
  ThreadEpisodes& thread = threads_[event.utid];
  if (IsSync(fields_.Text("call"))) NameSync(sighting, &thread.syncs);
  thread.sightings.push_back(sighting);
}

// The server sends its reply before the client gets it, but may be told of later.
void CallReader::AddExchange(const EventWithId& event) {
  fields_.Select(event);
  const std::string_view server = fields_.Text("server");
  const std::string_view client = fields_.Text("client");
  const bool is_server = fields_.Number("is_server") != 0;
  Episode episode = EndingAt(event, "dur");
  episode.activity = is_server ? Activity::kMidRequest : Activity::kReply;
  episode.detail = details_.Intern(server);
  std::vector<Episode>& list =
      is_server ? threads_[event.utid].served : threads_[event.utid].replies;
  if (!list.empty() && list.back().ts == episode.ts) list.pop_back();
  list.push_back(episode);
  // One that comes with a sighting has not ended, and takes in the rest of that sleep.
  std::vector<Episode>& sightings = threads_[event.utid].sightings;
  if (!sightings.empty() && sightings.back().ts == event.ts) {
    sightings.back().activity = episode.activity;
    sightings.back().detail = episode.detail;
  }
  if (client.empty()) return;
  auto& ends = last_exchanges_[fmt::format("{} {}", client, server)];
  (is_server ? ends.second : ends.first) = {event.utid, list.size() - 1};
  if (ends.first.utid == kNone || ends.second.utid == kNone) return;
  Episode& reply = threads_[ends.first.utid].replies[ends.first.index];
  const Episode& served = threads_[ends.second.utid].served[ends.second.index];
  if (served.ts < reply.end && reply.ts < served.end) reply.waker = ends.second.utid;
}

void CallReader::AddFutexResult(const EventWithId& event) {
  const auto wait = possible_timeouts_.extract(event.utid);
  if (!wait) return;
  fields_.Select(event);
  if (fields_.Number("ret") == -ETIMEDOUT) ++wait.mapped()->gil_timeouts;
}

void CallReader::Finish() {
  MarkGilWaits();
  for (ThreadEpisodes& thread : threads_) {
    for (auto* const list : {&thread.calls, &thread.replies, &thread.served}) RemoveOverlaps(list);
  }
}

// The time that a field gives, up to the event.
Episode CallReader::EndingAt(const EventWithId& event, std::string_view field) const {
  const int64_t dur = std::clamp<int64_t>(fields_.Number(field), 0, std::max(event.ts, int64_t{0}));
  return {.ts = event.ts - dur, .end = event.ts, .activity = Activity::kSleep};
}

// "a pipe", "127.0.0.1:5432" or "log/app.log". Empty if the call has no descriptor.
std::string CallReader::NameFile() const {
  const std::string_view type = fields_.Text("file_type");
  const std::string_view name = fields_.Text("file");
  return name.empty() && !type.empty() ? fmt::format("a {}", type) : std::string(name);
}

std::string CallReader::NameCall() const {
  const std::string_view call = fields_.Text("call");
  const std::string file = NameFile();
  return file.empty() ? std::string(call) : fmt::format("{} on {}", call, file);
}

// Empty if the call waits for none.
std::string_view CallReader::NameLock() const {
  const std::string_view call = fields_.Text("call");
  if (call == "flock" || call == "fcntl") return "file lock";
  if (call != "futex") return "";
  const int64_t operation = fields_.Number("futex_op");
  const int64_t value = fields_.Number("futex_val");
  // musl's idle threads wait as a mutex does, on a condition variable or for another thread's end.
  const bool has_owner = WaitsWithInheritance(operation) || fields_.Number("futex_has_owner") != 0;
  if (WaitsForMutex(operation, value) && has_owner) return "mutex";
  if (!MayWaitForRwlock(operation, value) || fields_.Number("futex_follows_zero") == 0) return "";
  return value == 3 ? "rwlock" : "rwlock or timed mutex";
}

void CallReader::ExplainSleep(Episode* sleep) {
  const std::string_view type = fields_.Text("file_type");
  if (IsWrite(fields_.Text("call")) && (type == "pipe" || type == "socket")) {
    sleep->activity = Activity::kBackpressure;
    sleep->detail = details_.Intern(NameFile());
  } else if (const std::string_view lock = NameLock(); !lock.empty()) {
    sleep->activity = Activity::kLock;
    sleep->detail = details_.Intern(lock);
  } else if (!fields_.Text("call").empty()) {
    sleep->detail = details_.Intern(NameCall());
  }
}

void CallReader::ExplainBlock(Episode* block) {
  const std::string_view call = fields_.Text("call");
  const bool waits_for_child = call == "vfork" || call.starts_with("clone");
  if (!waits_for_child) block->activity = IsSync(call) ? Activity::kSync : Activity::kBlocked;
  if (!call.empty()) block->detail = details_.Intern(IsSync(call) ? NameFile() : NameCall());
}

void CallReader::NameSync(const Episode& within, std::vector<Episode>* syncs) {
  if (!syncs->empty() && syncs->back().end > within.ts)
    syncs->back().detail = details_.Intern(NameFile());
}

// Python's own locks and events are semaphores.
void CallReader::NoteConditionWait(const EventWithId& event, const Episode& wait) {
  const uint32_t upid = trace_.threads[event.utid].upid;
  if (fields_.Number("futex_follows_zero") != 0 || !IsPython(trace_, upid)) return;
  ConditionWaits& waits = conditions_[{upid, fields_.Number("futex_address") & ~int64_t{7}}];
  waits.calls.push_back({event.utid, threads_[event.utid].calls.size()});
  const int64_t dur = wait.end - wait.ts;
  if (dur >= kShortestGilTimeout && dur < kLongestGilTimeout)
    possible_timeouts_[event.utid] = &waits;
}

// A library's thread may poll at that pace too, but then it is the only one to wait there.
void CallReader::MarkGilWaits() {
  for (const auto& [condition, waits] : conditions_) {
    const bool has_rivals = std::ranges::any_of(
        waits.calls, [first = waits.calls.front().utid](Place call) { return call.utid != first; });
    if (waits.gil_timeouts < kLeastGilTimeouts || !has_rivals) continue;
    for (const auto& [utid, index] : waits.calls) {
      threads_[utid].calls[index].activity = Activity::kGil;
      threads_[utid].calls[index].detail = StringId::kNull;
    }
  }
}

// The kernel's time outside calls is that of page faults, or else of interrupts.
void CallReader::AddKernelWork(Episode stretch, std::vector<KernelWork>* list) {
  // A stretch that goes on is told of again from its start, and so is one that is taken back.
  while (!list->empty() && list->back().stretch.ts >= stretch.ts) list->pop_back();
  const int64_t dur = fields_.Number("kernel_time");
  if (dur < kLeastKernelWork) return;
  const int64_t faults = fields_.Number("faults");
  const std::string_view call = fields_.Text("call");
  const bool may_be_faults = faults >= dur / kLongestHugeFault;
  if (call.empty() && !may_be_faults) return;
  if (call.empty() || faults >= dur / kLongestFault) {
    stretch.activity = Activity::kPageFaults;
  } else {
    stretch.activity = Activity::kSystemCall;
    stretch.detail = details_.Intern(
        may_be_faults ? fmt::format("{}, or faults on huge pages", call) : std::string(call));
  }
  if (!list->empty()) stretch.ts = std::max(stretch.ts, list->back().stretch.end);
  // Ticks may be lost, above all in a guest. All that ran of a stretch in one call was the kernel.
  list->push_back({stretch, call.empty() ? dur : stretch.end - stretch.ts});
}

}  // namespace tracerd
