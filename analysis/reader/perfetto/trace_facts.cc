#include "analysis/reader/perfetto/trace_facts.h"

#include <algorithm>

#include "analysis/reader/limits.h"
#include "base/status.h"
#include "base/strings.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace packet_field = fields::TracePacket;
constexpr auto kDataLoss = Stats::Severity::kDataLoss;

// So that the words of a command can be told apart.
std::string QuoteForShell(std::string_view word) {
  if (!word.empty() && word.find_first_of(" \t\n'\"\\$`;&|<>()*?[]{}#~!") == std::string_view::npos)
    return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace

void TraceFacts::AddPacket(MessageView packet, int64_t ts, uint32_t sequence) {
  // Perfetto marks the first packet of each sequence as following a loss.
  const bool is_first = sequences_.insert(sequence).second;
  packet.ForEach([&](const WireField& field) {
    const MessageView message(field.bytes);
    switch (field.number) {
      case packet_field::kSystemInfo:
        return AddSystemInfo(message);
      case packet_field::kClockSnapshot:
        return AddClocks(message);
      case packet_field::kTracerd:
        return AddOwn(message);
      case packet_field::kFtraceStats:
        return AddRingStats(message);
      case packet_field::kTraceStats:
        return AddBufferStats(message);
      case packet_field::kTrigger:
      case packet_field::kCloneSnapshotTrigger:
        return trace_->SetMetadata(
            {"trace_trigger", std::string(message.Text(fields::Trigger::kTriggerName))});
      case packet_field::kTraceConfig:
        return AddConfig(message);
      case packet_field::kServiceEvent:
        if (message.Has(fields::TracingServiceEvent::kTracingStarted)) {
          SetNumber("tracing_started_ns", ts);
          parts_.SetRecordingStart(ts);
        }
        if (message.Has(fields::TracingServiceEvent::kTracingDisabled))
          SetNumber("tracing_disabled_ns", ts);
        return;
      case packet_field::kPreviousPacketDropped:
        if (field.value != 0 && !is_first && !is_ours_)
          ++trace_->stats.Counter("traced_buf_sequence_packet_loss", kDataLoss,
                                  "gaps in the recorder's packets");
        return;
      default:
        return;
    }
  });
}

void TraceFacts::SetNumber(std::string_view name, int64_t value) {
  trace_->SetMetadata({std::string(name), "", value});
}

void TraceFacts::AddOnce(std::string_view name, std::string text) {
  if (added_.emplace(name, text).second)
    trace_->metadata.push_back({std::string(name), std::move(text)});
}

void TraceFacts::AddSystemInfo(MessageView info) {
  namespace in = fields::SystemInfo;
  const auto copy = [&](MessageView from, uint32_t number, const char* name) {
    if (from.Has(number)) trace_->SetMetadata({name, std::string(from.Text(number))});
  };
  const MessageView system = info.Message(in::kUtsname);
  copy(system, fields::Utsname::kSysname, "system_name");
  copy(system, fields::Utsname::kRelease, "system_release");
  copy(system, fields::Utsname::kVersion, "system_version");
  copy(system, fields::Utsname::kMachine, "system_machine");
  copy(info, in::kAndroidBuildFingerprint, "android_build_fingerprint");
  copy(info, in::kTracingServiceVersion, "tracing_service_version");
  for (const auto& [number, name] : {std::pair(in::kPageSize, "system_page_size"),
                                     {in::kNumCpus, "system_cpus"},
                                     {in::kSystemRamBytes, "system_ram_bytes"}}) {
    if (info.Has(number)) SetNumber(name, info.Integer(number));
  }
}

void TraceFacts::AddConfig(MessageView config) {
  if (const std::string_view name = config.Text(fields::TraceConfig::kUniqueSessionName);
      !name.empty())
    trace_->SetMetadata({"unique_session_name", std::string(name)});
  config.ForEachMessage(fields::TraceConfig::kDataSources, [&](MessageView source) {
    const MessageView ftrace = source.Message(fields::TraceConfig::DataSource::kConfig)
                                   .Message(fields::DataSourceConfig::kFtraceConfig);
    ftrace.ForEachMessage(fields::FtraceConfig::kEventFilters, [&](MessageView filter) {
      AddOnce("filtered_event",
              std::string(filter.Text(fields::FtraceConfig::EventFilter::kEvent)));
    });
  });
}

void TraceFacts::AddClocks(MessageView snapshot) {
  namespace clock = fields::ClockSnapshot::Clock;
  std::optional<int64_t> boot;
  std::optional<int64_t> wall;
  snapshot.ForEachMessage(fields::ClockSnapshot::kClocks, [&](MessageView reading) {
    if (reading.Find(clock::kTimestamp).value >= kMaxTimestamp) return;
    const int64_t id = reading.Integer(clock::kClockId);
    if (id == clock::BuiltinClocks::kBoottime) boot = reading.Integer(clock::kTimestamp);
    if (id == clock::BuiltinClocks::kRealtime) wall = reading.Integer(clock::kTimestamp);
  });
  // The last counts, since a recording from boot begins before the clock is set.
  if (boot && wall) SetNumber("wall_clock_offset_ns", *wall - *boot);
}

void TraceFacts::AddSubject(MessageView subject) {
  namespace in = fields::Subject;
  std::vector<std::string> words;
  subject.ForEach([&](const WireField& field) {
    const auto number = static_cast<int64_t>(field.value);
    if (field.number == in::kCommand) words.push_back(QuoteForShell(field.bytes));
    if (field.number == in::kCommandPid) SetNumber("command_pid", number);
    if (field.number == in::kCommandExitStatus) SetNumber("command_exit_status", number);
    if (field.number == in::kCgroup)
      trace_->SetMetadata({"traced_cgroup", std::string(field.bytes)});
    if (field.number == in::kFollowsForks) SetNumber("follows_forks", number);
    if (field.number == in::kTracedPid && traced_pids_.insert(number).second)
      trace_->metadata.push_back({"traced_pid", "", number});
  });
  if (!words.empty()) trace_->SetMetadata({"command", Join(words, " ")});
}

void TraceFacts::AddOwn(MessageView message) {
  namespace in = fields::TracerdPacket;
  if (message.Has(in::kFormatVersion)) {
    is_ours_ = true;
    SetNumber("tracerd_format_version", message.Integer(in::kFormatVersion));
    if (message.Integer(in::kFormatVersion) > kTraceFormatVersion)
      ++trace_->stats.Counter("newer_format_version", Stats::Severity::kError,
                              "headers from a later release, whose additions are not read");
  }
  if (message.Has(in::kDmabufSource))
    trace_->SetMetadata({"dmabuf_source", std::string(message.Text(in::kDmabufSource))});
  message.ForEachMessage(in::kRssSteps, [&](MessageView steps) {
    trace_->SetMetadata({"rss_source", std::string(steps.Text(fields::RssSteps::kSource))});
    // The format has only the source's name to tell it by.
    const std::string_view source = steps.Text(fields::RssSteps::kSource);
    trace_->has_exact_sizes_at_forks = source == "BPF" || source == kRssFromPollsAndExits;
    trace_->rss_step = steps.Integer(fields::RssSteps::kStep);
    if (trace_->rss_step != 0) SetNumber("rss_step", trace_->rss_step);
  });
  message.ForEachMessage(in::kUnavailableEvent, [&](MessageView event) {
    AddOnce("unavailable_event", fmt::format("{}: {}", event.Text(fields::UnavailableEvent::kName),
                                             event.Text(fields::UnavailableEvent::kReason)));
  });
  message.ForEachMessage(in::kMemoryNote, [&](MessageView note) {
    AddOnce("memory_note", std::string(note.bytes()));
  });
  message.ForEachMessage(
      in::kHeapCost, [&](MessageView note) { AddOnce("heap_cost", std::string(note.bytes())); });
  if (message.Has(in::kHeapLetGoPid))
    AddOnce("heap_let_go_pid", std::to_string(message.Integer(in::kHeapLetGoPid)));
  if (message.Has(in::kHost)) {
    const MessageView host = message.Message(in::kHost);
    trace_->SetMetadata({"system_hostname", std::string(host.Text(fields::Host::kName))});
    trace_->SetMetadata({"boot_id", std::string(host.Text(fields::Host::kBootId))});
    if (const std::string_view nodes = host.Text(fields::Host::kMemoryNodes); !nodes.empty())
      trace_->SetMetadata({"memory_nodes", std::string(nodes)});
  }
  message.ForEachMessage(in::kBootEnd, [&](MessageView end) {
    SetNumber("boot_end_kind", end.Integer(fields::BootEnd::kKind));
    SetNumber("boot_end_ns", end.Integer(fields::BootEnd::kTs));
    trace_->SetMetadata({"boot_end_message", std::string(end.Text(fields::BootEnd::kMessage))});
  });
  AddSubject(message.Message(in::kSubject));
  parts_.AddOwn(message);
}

void TraceFacts::CountLosses() {
  for (const auto& loss : parts_.Losses()) {
    const uint32_t number = loss.first.first;
    const LossCause& cause = kLossCauses[number < std::size(kLossCauses) ? number : 0];
    const auto add = [&](uint64_t count, std::string_view unit, std::string_view what) {
      if (count == 0) return;
      int64_t& counter =
          trace_->stats.Counter(fmt::format("lost_{}_{}", unit, cause.name), kDataLoss,
                                fmt::format("{} {}", what, cause.description), loss.first.second);
      counter = static_cast<int64_t>((counter + count) & INT64_MAX);
    };
    add(loss.second.events, "events", "events lost");
    add(loss.second.gaps, "gaps", "stretches of unknown length lost");
  }
}

void TraceFacts::AddRingStats(MessageView stats) {
  namespace in = fields::FtraceStats;
  stats.ForEachMessage(in::kCpuStats, [&](MessageView cpu) {
    parts_.SetOverruns(cpu.Integer(fields::FtraceCpuStats::kCpu),
                       stats.Integer(in::kPhase) == in::Phase::kStartOfTrace,
                       cpu.Integer(fields::FtraceCpuStats::kOverrun) & INT64_MAX);
  });
  for (const auto& refusal : {std::pair(in::kUnknownFtraceEvents, "the kernel has no such event"),
                              {in::kFailedFtraceEvents, "it could not be enabled"}}) {
    stats.ForEachMessage(refusal.first, [&](MessageView name) {
      AddOnce("unavailable_event", fmt::format("{}: {}", name.bytes(), refusal.second));
    });
  }
}

void TraceFacts::AddBufferStats(MessageView stats) {
  namespace in = fields::TraceStats::BufferStats;
  if (is_ours_) return;
  uint32_t index = 0;
  stats.ForEachMessage(fields::TraceStats::kBufferStats, [&](MessageView buffer) {
    const auto set = [&](uint32_t number, std::string_view name, std::string_view description) {
      trace_->stats.Counter(name, kDataLoss, description, index) = buffer.Integer(number);
    };
    set(in::kBytesOverwritten, "traced_buf_bytes_overwritten",
        "bytes lost as the ring buffer wrapped");
    set(in::kChunksDiscarded, "traced_buf_chunks_discarded",
        "chunks lost after the buffer had filled");
    set(in::kTraceWriterPacketLoss, "traced_buf_trace_writer_packet_loss",
        "gaps left by a full shared buffer");
    ++index;
  });
}

void TraceFacts::AddPageError() {
  ++trace_->stats.Counter("ftrace_abi_errors", Stats::Severity::kError,
                          "kernel pages that could not be decoded");
}

void TraceFacts::Finish() {
  CountLosses();
  if (const int64_t unfinished = parts_.CountUnfinished(); unfinished != 0) {
    trace_->stats.Counter(
        "trace_ends_early", kDataLoss,
        "the trace ends early, since its recorder was killed, could not write the "
        "rest, or is still at work. Unfinished files") = unfinished;
  }
  // Our own traces count the same losses by cause.
  const Stats::Severity severity =
      is_ours_ && std::ranges::any_of(
                      trace_->stats.entries(),
                      [](const auto& entry) { return entry.first.first.starts_with("lost_"); })
          ? Stats::Severity::kInfo
          : kDataLoss;
  for (const auto& [cpu, count] : gaps_)
    trace_->stats.Counter("ftrace_cpu_has_data_loss", severity, "gaps marked in a CPU's events",
                          cpu) = count;
  for (const auto& [cpu, overruns] : parts_.Overruns()) {
    trace_->stats.Counter("ftrace_cpu_overrun_delta", severity,
                          "events lost in the kernel's full ring", cpu) = overruns;
  }
}

}  // namespace tracerd
