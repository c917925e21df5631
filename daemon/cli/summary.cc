#include "daemon/cli/summary.h"

#include <fmt/core.h>
#include <syslog.h>
#include <unistd.h>

#include <iterator>
#include <map>
#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/files.h"
#include "base/strings.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

bool says_to_system_log = false;

struct LossTotal {
  uint64_t events = 0;
  uint64_t gaps = 0;
};

std::map<uint32_t, LossTotal> LossesByCause(const control::RecordingState& state) {
  std::map<uint32_t, LossTotal> totals;
  for (const control::Loss& loss : state.loss()) {
    LossTotal& total = totals[loss.cause() < std::size(kLossCauses) ? loss.cause() : 0];
    total.events += loss.events();
    total.gaps += loss.gaps();
  }
  return totals;
}

// A ring buffer is meant to overwrite.
bool IsIntended(uint32_t cause) { return cause == fields::Loss::Cause::kBufferOverwritten; }

std::string Describe(const LossTotal& total) {
  std::vector<std::string> parts;
  if (total.events != 0 || total.gaps == 0)
    parts.push_back(FormatCount(total.events, "event", "events"));
  if (total.gaps != 0)
    parts.push_back(FormatCount(total.gaps, "stretch", "stretches") + " of unknown length");
  return Join(parts, " and ");
}

}  // namespace

void SayToSystemLog() { says_to_system_log = true; }

void Say(std::string_view message) {
  if (says_to_system_log)
    return syslog(LOG_USER | LOG_NOTICE, "%s", Printable(message, "\n").c_str());
  // There is nowhere to report a closed standard error.
  (void)WriteAll(STDERR_FILENO, fmt::format("tracerd: {}\n", Printable(message, "\n")), "");
}

std::string DescribeProgress(const control::RecordingState& state) {
  const std::string elapsed = FormatDuration(state.elapsed_ms() * kNanosPerMilli);
  // Events are counted on their way to the file, and some of them may not have reached it.
  if (state.has_error())
    return fmt::format("{}, {}, cut short", elapsed, FormatBytes(state.bytes()));
  LossTotal lost;
  std::string overwritten;
  for (const auto& [cause, total] : LossesByCause(state)) {
    if (IsIntended(cause)) {
      // Polls are no events, and are not counted.
      overwritten =
          total.events == 0 ? "earlier data" : FormatCount(total.events) + " earlier ones";
    } else {
      lost.events += total.events;
      lost.gaps += total.gaps;
    }
  }
  const std::string none = overwritten.empty() ? "none" : "nothing else";
  return fmt::format("{}, {}, {}, {}{} lost", elapsed,
                     FormatCount(state.events(), "event", "events"), FormatBytes(state.bytes()),
                     overwritten.empty() ? "" : overwritten + " overwritten, ",
                     lost.events + lost.gaps == 0 ? none : Describe(lost));
}

std::vector<std::string> DescribeLosses(const control::RecordingState& state) {
  std::vector<std::string> lines;
  for (const auto& [cause, total] : LossesByCause(state)) {
    if (!IsIntended(cause))
      lines.push_back(fmt::format("Lost {} {}", Describe(total), kLossCauses[cause].description));
  }
  return lines;
}

std::vector<std::string> DescribeSetup(const control::Setup& setup) {
  std::vector<std::string> lines;
  std::vector<std::string> denied;
  std::map<std::string, std::vector<std::string>> optional_by_reason;
  for (const control::Setup::Unavailable& event : setup.unavailable()) {
    if (event.is_optional()) {
      optional_by_reason[event.reason()].push_back(event.name());
    } else if (event.reason() == "permission denied") {
      denied.push_back(event.name());
    } else {
      lines.push_back(fmt::format("Not enabled: {}: {}", event.name(), event.reason()));
    }
  }
  if (!denied.empty())
    lines.push_back(fmt::format("Not enabled: {}: permission denied", Join(denied, ", ")));
  for (const auto& [reason, names] : optional_by_reason)
    lines.push_back(fmt::format("Optional, and left out ({}): {}", reason, Join(names, ", ")));
  for (const std::string& note : setup.note()) lines.push_back("Note: " + note);
  return lines;
}

std::string StatusAsText(const control::Reply::Status& status) {
  std::string text =
      fmt::format("Service {}, probes {}, {}\n", status.service_pid(), status.probes_pid(),
                  FormatCount(status.recording_size(), "recording", "recordings"));
  for (const control::RecordingState& state : status.recording()) {
    text += fmt::format("  {} (user {}): {}, {}\n", Printable(state.name()), state.owner_uid(),
                        state.phase(), DescribeProgress(state));
  }
  return text;
}

std::string StatusAsJson(const control::Reply::Status& status) {
  using Json = nlohmann::ordered_json;
  Json recordings = Json::array();
  for (const control::RecordingState& state : status.recording()) {
    Json losses = Json::array();
    for (const auto& [cause, total] : LossesByCause(state))
      losses.push_back(
          {{"cause", kLossCauses[cause].name}, {"events", total.events}, {"gaps", total.gaps}});
    recordings.push_back({{"name", state.name()},
                          {"owner_uid", state.owner_uid()},
                          {"phase", state.phase()},
                          {"elapsed_ms", state.elapsed_ms()},
                          {"events", state.events()},
                          {"bytes", state.bytes()},
                          {"losses", losses}});
  }
  const Json all = {{"service_pid", status.service_pid()},
                    {"probes_pid", status.probes_pid()},
                    {"recordings", recordings}};
  return all.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace tracerd
