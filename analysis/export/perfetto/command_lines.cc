#include "analysis/export/perfetto/command_lines.h"

#include <algorithm>
#include <span>

#include "analysis/export/perfetto/copy_field.h"
#include "base/credentials/credentials.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// The numbers of the fields that lead from a packet to the arguments.
using Path = std::span<const uint32_t>;

constexpr uint32_t kOfProcess[] = {fields::TracePacket::kProcessTree,
                                   fields::ProcessTree::kProcesses,
                                   fields::ProcessTree::Process::kCmdline};
constexpr uint32_t kOfCommand[] = {fields::TracePacket::kTracerd, fields::TracerdPacket::kSubject,
                                   fields::Subject::kCommand};
// Perfetto's SDK writes these two: process_descriptor.cmdline, track_descriptor.process.cmdline.
constexpr uint32_t kOfProcessDescriptor[] = {43, 2};
constexpr uint32_t kOfTrackDescriptor[] = {60, 3, 2};

constexpr Path kPaths[] = {kOfProcess, kOfCommand, kOfProcessDescriptor, kOfTrackDescriptor};

void CopyMasked(const WireField& holder, Path rest, WireWriter* out) {
  if (holder.type != WireType::kBytes) return CopyField(holder, out);
  const MessageView message(holder.bytes);
  const bool holds_arguments = rest.size() == 1;
  out->Message(holder.number, [&] {
    message.ForEach([&](const WireField& field) {
      if (field.number != rest.front()) {
        CopyField(field, out);
      } else if (!holds_arguments) {
        CopyMasked(field, rest.subspan(1), out);
      }
    });
    if (!holds_arguments) return;
    for (const std::string& argument : MaskCredentials(ReadArguments(message, rest.front())))
      out->Bytes(rest.front(), argument);
  });
}

}  // namespace

std::vector<std::string> ReadArguments(MessageView message, uint32_t field) {
  std::vector<std::string> arguments;
  message.ForEachMessage(field, [&](MessageView each) { arguments.emplace_back(each.bytes()); });
  return arguments;
}

WireWriter MaskCommandLines(MessageView packet) {
  WireWriter masked;
  packet.ForEach([&](const WireField& field) {
    const auto* const path =
        std::ranges::find(kPaths, field.number, [](Path each) { return each.front(); });
    if (path == std::end(kPaths)) return CopyField(field, &masked);
    CopyMasked(field, path->subspan(1), &masked);
  });
  return masked;
}

}  // namespace tracerd
