#include "analysis/reader/text/process_dump.h"

#include <vector>

#include "analysis/reader/text/event_line.h"
#include "analysis/reader/text/lines.h"
#include "base/strings.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace tree = fields::ProcessTree;

// The second number is the parent's ID in the first table, and the thread's in the second.
enum Column { kUser, kPid, kSecondId, kThreadName, kRssKb, kProcessName = 8 };

void WriteProcess(int32_t pid, int32_t parent, std::string_view name, WireWriter* out) {
  // `ps` puts brackets around the name of a process without a command line.
  const bool is_bare = name.starts_with('[') && name.ends_with(']');
  out->Message(tree::kProcesses, [&] {
    out->Integer(tree::Process::kPid, pid);
    out->Integer(tree::Process::kPpid, parent);
    out->Bytes(tree::Process::kCmdline, is_bare ? name.substr(1, name.size() - 2) : name);
  });
}

void WriteSize(int32_t pid, int64_t rss_kb, WireWriter* out) {
  if (rss_kb <= 0) return;
  out->Message(fields::ProcessStats::kProcesses, [&] {
    out->Integer(fields::ProcessStats::Process::kPid, pid);
    out->Integer(fields::ProcessStats::Process::kVmRssKb, rss_kb);
  });
}

void WriteThread(int32_t pid, int32_t tid, std::string_view name, WireWriter* out) {
  out->Message(tree::kThreads, [&] {
    out->Integer(tree::Thread::kTid, tid);
    out->Integer(tree::Thread::kTgid, pid);
    out->Bytes(tree::Thread::kName, name);
  });
}

}  // namespace

WireWriter TakeProcessDump(std::string_view* text) {
  WireWriter rows;
  WireWriter sizes;
  bool is_of_threads = false;
  for (std::string_view rest = *text; !rest.empty(); *text = rest) {
    const std::string_view line = TakeLine(&rest);
    const std::vector<std::string_view> columns = Split(line);
    if (columns.size() <= kThreadName || ParseEventLine(line)) break;
    if (columns[kUser] == "USER") {
      is_of_threads = columns[kSecondId] == "TID";
      continue;
    }
    const std::optional<int32_t> pid = ParseNumber<int32_t>(columns[kPid]);
    const std::optional<int32_t> second_id = ParseNumber<int32_t>(columns[kSecondId]);
    if (!pid || !second_id) break;
    if (is_of_threads) {
      WriteThread(*pid, *second_id, {columns[kThreadName].begin(), columns.back().end()}, &rows);
    } else if (columns.size() > kProcessName) {
      WriteProcess(*pid, *second_id, columns[kProcessName], &rows);
      WriteSize(*pid, ParseNumber<int64_t>(columns[kRssKb]).value_or(0), &sizes);
    }
  }
  WireWriter packet;
  packet.Bytes(fields::TracePacket::kProcessTree, rows.bytes());
  if (!sizes.empty()) packet.Bytes(fields::TracePacket::kProcessStats, sizes.bytes());
  return packet;
}

}  // namespace tracerd
