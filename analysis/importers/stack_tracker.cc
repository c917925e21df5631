#include "analysis/importers/stack_tracker.h"

#include <fmt/format.h>

#include "base/strings.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace interned = fields::InternedData;

// Every kind of interned message has it there.
constexpr uint32_t kIidField = 1;
constexpr size_t kLongestText = 4096;
// A stack that is deeper keeps its innermost frames.
constexpr size_t kDeepestStack = 2048;

// A repeated field's, packed or not.
std::vector<uint64_t> NumbersIn(MessageView message, uint32_t number) {
  std::vector<uint64_t> numbers;
  message.ForEach([&](const WireField& field) {
    if (field.number != number) return;
    if (field.type != WireType::kBytes) numbers.push_back(field.value);
    const char* const end = field.bytes.data() + field.bytes.size();
    uint64_t value = 0;
    for (const char* next = field.bytes.data();
         next != end && (next = GetVarint(next, end, &value)) != nullptr;)
      numbers.push_back(value);
  });
  return numbers;
}

}  // namespace

void StackTracker::BeginPacket(uint32_t sequence, bool clears_state) {
  sequence_ = &sequences_[sequence];
  if (clears_state) *sequence_ = {};
}

void StackTracker::Remember(uint32_t field, MessageView message) {
  const std::pair<uint32_t, uint64_t> key(field, message.Integer(kIidField));
  sequence_->messages[key] = message.bytes();
  sequence_->rows.erase(key);
}

void StackTracker::AddInternedData(MessageView data) {
  for (const uint32_t field :
       {interned::kFunctionNames, interned::kSourcePaths, interned::kMappingPaths,
        interned::kBuildIds, interned::kMappings, interned::kFrames, interned::kCallstacks})
    data.ForEachMessage(field, [&](MessageView message) { Remember(field, message); });
}

void StackTracker::AddProfilesData(MessageView profile) {
  namespace own = fields::ProfilePacket;
  constexpr std::pair<uint32_t, uint32_t> kFields[] = {
      {own::kStrings, interned::kFunctionNames}, {own::kStrings, interned::kMappingPaths},
      {own::kStrings, interned::kBuildIds},      {own::kMappings, interned::kMappings},
      {own::kFrames, interned::kFrames},         {own::kCallstacks, interned::kCallstacks}};
  for (const auto& fields : kFields)
    profile.ForEachMessage(fields.first,
                           [&](MessageView message) { Remember(fields.second, message); });
}

void StackTracker::SetDefaults(MessageView defaults) {
  namespace field = fields::PerfEvents::Timebase;
  const MessageView timebase = defaults.Message(fields::TracePacketDefaults::kPerfSampleDefaults)
                                   .Message(fields::PerfSampleDefaults::kTimebase);
  std::string name(timebase.Text(field::kName));
  if (name.empty())
    name = timebase.Message(field::kTracepoint).Text(fields::PerfEvents::Tracepoint::kName);
  const int64_t counter = timebase.Integer(field::kCounter);
  if (name.empty() && counter > fields::PerfEvents::Counter::kSwCpuClock)
    name = fmt::format("counter {}", counter);
  sequence_->timebase = Intern(name);
}

std::optional<MessageView> StackTracker::Find(uint32_t field, uint64_t id) const {
  const auto found = sequence_->messages.find({field, id});
  return found == sequence_->messages.end() ? std::nullopt
                                            : std::optional(MessageView(found->second));
}

std::string_view StackTracker::StringOf(uint32_t field, uint64_t id) const {
  const std::optional<MessageView> message = Find(field, id);
  return message ? message->Text(fields::InternedString::kStr).substr(0, kLongestText) : "";
}

template <typename Make>
uint32_t StackTracker::RowOf(uint32_t field, uint64_t id, const Make& make) {
  if (const auto known = sequence_->rows.find({field, id}); known != sequence_->rows.end())
    return known->second;
  const std::optional<MessageView> message = Find(field, id);
  if (!message) return kNone;
  const uint32_t row = std::invoke(make, this, *message);
  sequence_->rows[{field, id}] = row;
  return row;
}

uint32_t StackTracker::CallsiteOf(uint64_t callstack) {
  const uint32_t callsite = RowOf(interned::kCallstacks, callstack, &StackTracker::MakeCallsite);
  if (callsite == kNone) {
    ++trace_->stats.Counter("stackprofile_invalid_callstack_id", Stats::Severity::kError,
                            "references to a call stack that the trace lacks");
  }
  return callsite;
}

uint32_t StackTracker::MakeMapping(MessageView mapping) {
  namespace field = fields::Mapping;
  std::string name;
  for (const uint64_t part : NumbersIn(mapping, field::kPathStringIds)) {
    if (name.size() < kLongestText)
      name.append("/").append(StringOf(interned::kMappingPaths, part));
  }
  if (name.starts_with("/[")) name.erase(0, 1);
  return Intern(MappingRow{
      Intern(name), Intern(ToHex(StringOf(interned::kBuildIds, mapping.Integer(field::kBuildId)))),
      mapping.Integer(field::kExactOffset), mapping.Integer(field::kStartOffset),
      mapping.Integer(field::kStart), mapping.Integer(field::kEnd),
      mapping.Integer(field::kLoadBias)});
}

uint32_t StackTracker::MakeFrame(MessageView frame) {
  namespace field = fields::Frame;
  FrameRow row{
      .name = Intern(StringOf(interned::kFunctionNames, frame.Integer(field::kFunctionNameId))),
      .mapping =
          RowOf(interned::kMappings, frame.Integer(field::kMappingId), &StackTracker::MakeMapping),
      .rel_pc = frame.Integer(field::kRelPc)};
  if (row.mapping == kNone) row.mapping = Intern(MappingRow());
  row.is_kernel = frame.Integer(field::kKind) == field::Kind::kKindKernel ||
                  trace_->strings[stacks_.mappings[row.mapping].name] == kKernelMapping;
  const StringId file =
      Intern(StringOf(interned::kSourcePaths, frame.Integer(field::kSourcePathIid)));
  if (file != StringId::kNull)
    row.symbols.push_back({row.name, file, frame.Integer(field::kLineNumber)});
  return Intern(std::move(row));
}

uint32_t StackTracker::MakeCallsite(MessageView callstack) {
  const std::vector<uint64_t> ids = NumbersIn(callstack, fields::Callstack::kFrameIds);
  uint32_t callsite = kNone;
  for (size_t index = ids.size() - std::min(ids.size(), kDeepestStack); index < ids.size();
       ++index) {
    const uint32_t frame = RowOf(interned::kFrames, ids[index], &StackTracker::MakeFrame);
    if (frame == kNone) return kNone;
    callsite = InternCallsite(callsite, frame);
  }
  return callsite;
}

uint32_t StackTracker::AddKernelFrame(uint32_t parent, std::string_view function,
                                      std::string_view module) {
  const std::string mapping =
      module.empty() ? std::string(kKernelMapping) : fmt::format("[{}]", module);
  return InternCallsite(parent, Intern(FrameRow{.name = Intern(function),
                                                .mapping = Intern(MappingRow{Intern(mapping)}),
                                                .is_kernel = true}));
}

void StackTracker::AddSymbols(MessageView module) {
  namespace field = fields::ModuleSymbols;
  const StringId path = Intern(module.Text(field::kPath));
  const StringId build_id = Intern(ToHex(module.Text(field::kBuildId)));
  std::map<int64_t, std::vector<SymbolRow>> by_address;
  module.ForEachMessage(field::kAddressSymbols, [&](MessageView address) {
    address.ForEachMessage(field::AddressSymbols::kLines, [&](MessageView line) {
      by_address[address.Integer(field::AddressSymbols::kAddress)].push_back(
          {Intern(line.Text(field::Line::kFunctionName)),
           Intern(line.Text(field::Line::kSourceFileName)),
           line.Integer(field::Line::kLineNumber)});
    });
  });
  for (auto mapping = mappings_.lower_bound({path, build_id, INT64_MIN, 0, 0});
       mapping != mappings_.end() && std::get<0>(mapping->first) == path &&
       std::get<1>(mapping->first) == build_id;
       ++mapping) {
    for (auto frame = frames_.lower_bound({mapping->second, INT64_MIN, {}, 0});
         frame != frames_.end() && std::get<0>(frame->first) == mapping->second; ++frame) {
      FrameRow& row = stacks_.frames[frame->second];
      if (const auto found = by_address.find(row.rel_pc); found != by_address.end())
        row.symbols = found->second;
    }
  }
}

uint32_t StackTracker::Intern(const MappingRow& mapping) {
  const auto [entry, is_new] = mappings_.try_emplace(
      {mapping.name, mapping.build_id, mapping.start, mapping.end, mapping.exact_offset},
      stacks_.mappings.size());
  if (is_new) stacks_.mappings.push_back(mapping);
  return entry->second;
}

uint32_t StackTracker::Intern(FrameRow frame) {
  const int64_t line = frame.symbols.empty() ? 0 : frame.symbols.front().line;
  const auto [entry, is_new] =
      frames_.try_emplace({frame.mapping, frame.rel_pc, frame.name, line}, stacks_.frames.size());
  if (is_new) stacks_.frames.push_back(std::move(frame));
  return entry->second;
}

uint32_t StackTracker::InternCallsite(uint32_t parent, uint32_t frame) {
  const auto [entry, is_new] = callsites_.try_emplace({parent, frame}, stacks_.callsites.size());
  if (is_new)
    stacks_.callsites.push_back(
        {parent, frame, parent == kNone ? 0 : stacks_.callsites[parent].depth + 1});
  return entry->second;
}

}  // namespace tracerd
