#include "analysis/export/perfetto/masked_model.h"

#include <algorithm>
#include <map>

#include "analysis/export/perfetto/command_lines.h"
#include "analysis/reader/perfetto/packet_walk.h"
#include "base/credentials/credentials.h"
#include "base/strings.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

// From a command line as the model has it to the same one masked, for those that differ.
using Replacements = std::map<std::string, std::string, std::less<>>;

void AddReplacement(MessageView process, Replacements* replacements) {
  std::vector<std::string> arguments =
      ReadArguments(process, fields::ProcessTree::Process::kCmdline);
  const auto has_text = [](const std::string& argument) { return !argument.empty(); };
  arguments.erase(arguments.begin(), std::ranges::find_if(arguments, has_text));
  const std::vector<std::string> masked = MaskCredentials(arguments);
  if (masked != arguments) replacements->emplace(Join(arguments, " "), Join(masked, " "));
}

// The model has joined the arguments, and only the packets tell where a password with spaces ends.
Result<Replacements> FindReplacements(const TraceModel& trace) {
  const auto source =
      std::const_pointer_cast<TraceBytes>(std::static_pointer_cast<const TraceBytes>(trace.source));
  std::vector<TraceBytes::Piece> pieces;
  for (const std::string_view bytes : source->pieces()) pieces.push_back({bytes, source});
  // What the walk unpacks goes with this second view of the same bytes.
  const std::shared_ptr<TraceBytes> view = TraceBytes::Join(std::move(pieces));

  Replacements replacements;
  const auto on_packet = [&](std::string_view packet) {
    MessageView(packet).ForEachMessage(fields::TracePacket::kProcessTree, [&](MessageView tree) {
      tree.ForEachMessage(fields::ProcessTree::kProcesses,
                          [&](MessageView process) { AddReplacement(process, &replacements); });
    });
  };
  // Loading has counted the same damage.
  Stats damage;
  RETURN_IF_ERROR(
      WalkPackets(view.get(), {on_packet, [](std::string_view) {}, [](size_t) {}}, &damage));
  return replacements;
}

}  // namespace

Status MaskCredentialsIn(TraceModel* trace) {
  ASSIGN_OR_RETURN(const Replacements replacements, FindReplacements(*trace));
  StringPool& strings = trace->strings;
  for (ProcessRow& process : trace->processes) {
    if (process.name != StringId::kNull)
      process.name = strings.Intern(MaskCredentials(strings[process.name]));
    if (const auto found = replacements.find(strings[process.cmdline]); found != replacements.end())
      process.cmdline = strings.Intern(found->second);
  }
  // It is quoted as for a shell, which keeps its arguments apart.
  if (const std::string_view command = trace->FindMetadata("command"); !command.empty())
    trace->SetMetadata({"command", MaskCredentials(command)});
  return {};
}

}  // namespace tracerd
