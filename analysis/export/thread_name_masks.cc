#include "analysis/export/thread_name_masks.h"

#include <unordered_set>
#include <vector>

#include "base/credentials/credentials.h"

namespace tracerd {
namespace {

// Looks a view up without copying it.
struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;  // NOLINT(readability-identifier-naming): the standard's name.
};
using Texts = std::unordered_set<std::string, TextHash, std::equal_to<>>;

// "comm", "prev_comm", "newcomm" and the like.
std::vector<size_t> FindNameFields(const EventLayout& layout) {
  std::vector<size_t> found;
  for (size_t i = 0; i < layout.format.fields.size(); ++i) {
    const FieldFormat& field = layout.format.fields[i];
    if (field.name.ends_with("comm") && field.kind == FieldKind::kString) found.push_back(i);
  }
  return found;
}

Texts CollectNames(const TraceModel& trace) {
  std::vector<std::vector<size_t>> fields_by_layout;
  fields_by_layout.reserve(trace.layouts.size());
  for (const EventLayout& layout : trace.layouts)
    fields_by_layout.push_back(FindNameFields(layout));

  Texts names;
  DecodedEvent decoded;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const std::vector<size_t>& fields = fields_by_layout[trace.events[event].layout];
    if (fields.empty()) continue;
    trace.Decode(event, &decoded);
    for (const size_t field : fields) {
      const std::string_view name = decoded.fields[field].bytes;
      if (!names.contains(name)) names.emplace(name);
    }
  }
  // A process without a command line, such as a zombie, is named after its thread.
  for (const ProcessRow& process : trace.processes) {
    const std::string_view name = trace.strings[process.name];
    if (trace.strings[process.program] == MaskThreadName(name)) names.emplace(name);
  }
  return names;
}

}  // namespace

ThreadNameMasks::ThreadNameMasks(const TraceModel& trace) {
  for (const std::string& name : CollectNames(trace)) {
    if (std::string masked = MaskThreadName(name); masked != name)
      masked_.emplace(name, std::move(masked));
  }
}

std::string_view ThreadNameMasks::Apply(std::string_view text) const {
  const auto found = masked_.find(text);
  return found == masked_.end() ? text : found->second;
}

}  // namespace tracerd
