#include "analysis/model/kills.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <map>
#include <set>

#include "analysis/model/android.h"
#include "analysis/model/measurements.h"
#include "base/clock.h"
#include "formats/lmkd_marker.h"

namespace tracerd {
namespace {

// By Kill::Killer. Those of daemons are their programs'.
constexpr std::string_view kKillerNames[] = {"oom", "lmk", "systemd-oomd", "earlyoom", "oomd"};

class KillLister {
 public:
  explicit KillLister(const TraceModel& trace) : trace_(trace) {}

  std::vector<Kill> List() {
    for (const InstantRow& instant : trace_.instants) {
      if (instant.event == kNone) continue;
      const std::string_view name = trace_.strings[instant.name];
      if (name == "mem.oom_kill") AddMark(instant, Kill::Killer::kOom);
      if (name == "mem.lmk") AddMark(instant, Kill::Killer::kLowMemory);
      if (name != "signal_generate") continue;
      if (instant.value == SIGKILL) AddSigkill(instant);
      if (instant.value == SIGKILL || instant.value == SIGTERM) AddIfFromDaemon(instant);
    }
    AddScores();
    return std::move(kills_);
  }

 private:
  // These two read the event that was decoded last.
  std::optional<int64_t> Number(std::string_view name) const {
    const uint16_t field = layout_->FindField(name);
    if (field == EventLayout::kNoField || decoded_.fields[field].kind == FieldValue::Kind::kMissing)
      return std::nullopt;
    return static_cast<int64_t>(decoded_.fields[field].integer);
  }

  std::optional<int64_t> Kibibytes(std::string_view name) const {
    const std::optional<int64_t> count = Number(name);
    if (!count || *count < 0 || *count > INT64_MAX / 1024) return std::nullopt;
    return *count * 1024;
  }

  void AddSigkill(const InstantRow& instant) {
    layout_ = &trace_.Decode(instant.event, &decoded_);
    const bool is_from_process = Number("code").value_or(SI_KERNEL) <= SI_USER;
    if (is_from_process) killed_by_process_.insert(trace_.threads[instant.owner.id].upid);
  }

  void AddIfFromDaemon(const InstantRow& instant) {
    constexpr int64_t kLongestShutdown = 10 * kNanosPerSecond;
    const uint32_t sender = trace_.threads[trace_.events[instant.event].utid].upid;
    const uint32_t victim = trace_.threads[instant.owner.id].upid;
    if (sender == kNone || victim == kNone || sender == victim) return;
    const std::string_view program = trace_.strings[trace_.processes[sender].program];
    for (const Kill::Killer killer : {Kill::Killer::kLowMemory, Kill::Killer::kSystemdOomd,
                                      Kill::Killer::kEarlyoom, Kill::Killer::kOomd}) {
      if (program != (killer == Kill::Killer::kLowMemory ? "lmkd" : NameOf(killer))) continue;
      // earlyoom asks first. That is a kill only if the process obeys.
      const std::optional<int64_t> end_ts = trace_.processes[victim].end_ts;
      const bool has_ended = end_ts && *end_ts - instant.ts < kLongestShutdown;
      if ((instant.value == SIGKILL || has_ended) && victims_.insert(victim).second)
        kills_.push_back(
            {.ts = instant.ts, .upid = victim, .killer = killer, .trigger_upid = sender});
    }
  }

  void AddMark(const InstantRow& instant, Kill::Killer killer) {
    layout_ = &trace_.Decode(instant.event, &decoded_);
    const uint32_t victim = instant.owner.id;
    const ThreadRow& running = trace_.threads[trace_.events[instant.event].utid];
    const bool marks_itself = killer == Kill::Killer::kOom && Number("pid") == running.tid;
    // A process that is dying anyway is marked too, so that it may use the reserves.
    if (marks_itself && killed_by_process_.contains(victim)) return;
    if (marks_itself && IsThreadOfLastVictim(instant)) return;
    if (!victims_.insert(victim).second) {
      // lmkd's signal may have come first.
      const auto known = std::ranges::find(kills_.rbegin(), kills_.rend(), victim, &Kill::upid);
      return AddWhatLmkdSaid(&*known);
    }
    last_address_space_size_ = Number("total_vm");
    kills_.push_back({.ts = instant.ts,
                      .upid = victim,
                      .killer = killer,
                      .trigger_upid = running.upid,
                      .anon_size = Kibibytes("anon_rss"),
                      .file_size = Kibibytes("file_rss"),
                      .shmem_size = Kibibytes("shmem_rss"),
                      .oom_score_adj = Number("oom_score_adj")});
    AddWhatLmkdSaid(&kills_.back());
  }

  void AddWhatLmkdSaid(Kill* kill) const {
    const uint16_t text = layout_->FindField("buf");
    if (text == EventLayout::kNoField) return;
    const LmkdMarker marker = ParseLmkdMarker(decoded_.fields[text].bytes).value_or(LmkdMarker());
    if (marker.reason) kill->reason = DescribeLmkdReason(*marker.reason);
    kill->oom_score_adj = marker.oom_score_adj;
  }

  // Where a kill's own event has no score, the victim's last one before it holds.
  void AddScores() {
    std::map<uint32_t, Kill*> unscored;
    for (Kill& kill : kills_) {
      if (!kill.oom_score_adj) unscored[kill.upid] = &kill;
    }
    for (const CounterRow& row : trace_.counters) {
      if (unscored.empty() || row.ts > kills_.back().ts) break;
      const TrackRow& track = trace_.tracks[row.track];
      const auto found = unscored.find(track.owner.id);
      if (found == unscored.end() || row.ts > found->second->ts) continue;
      if (MeasurementTypeOf(trace_, track) == "oom_score_adj")
        found->second->oom_score_adj = std::llround(std::clamp(row.value, -1000.0, 1000.0));
    }
    if (!IsFromAndroid(trace_)) return;
    for (Kill& kill : kills_) {
      if (kill.oom_score_adj) kill.importance = ImportanceOf(*kill.oom_score_adj);
    }
  }

  // A thread that the trace never placed passes for a process. Its address space gives it away.
  bool IsThreadOfLastVictim(const InstantRow& instant) const {
    constexpr int64_t kLongestDeath = kNanosPerSecond;
    if (kills_.empty() || !last_address_space_size_) return false;
    const bool may_be_thread = IsUnplaced(instant.owner.id) || IsUnplaced(kills_.back().upid);
    return may_be_thread && instant.ts - kills_.back().ts < kLongestDeath &&
           Number("total_vm") == last_address_space_size_;
  }

  bool IsUnplaced(uint32_t upid) const {
    const ProcessRow& process = trace_.processes[upid];
    return !process.start_ts && process.cmdline == StringId::kNull;
  }

  const TraceModel& trace_;
  const EventLayout* layout_ = nullptr;
  DecodedEvent decoded_;
  std::vector<Kill> kills_;
  std::set<uint32_t> victims_;
  std::set<uint32_t> killed_by_process_;
  std::optional<int64_t> last_address_space_size_;
};

}  // namespace

std::string_view NameOf(Kill::Killer killer) { return kKillerNames[static_cast<size_t>(killer)]; }

std::vector<Kill> ListKills(const TraceModel& trace) { return KillLister(trace).List(); }

}  // namespace tracerd
