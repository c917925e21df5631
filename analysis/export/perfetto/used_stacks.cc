#include "analysis/export/perfetto/used_stacks.h"

#include <algorithm>

#include "analysis/export/perfetto/copy_field.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

namespace interned = fields::InternedData;

// Every kind of interned message has it there.
constexpr uint32_t kIidField = 1;

// A field of one kind of definition that holds the IDs of another kind.
struct Reference {
  uint32_t from;
  uint32_t field;
  uint32_t to;
};

constexpr Reference kReferences[] = {
    {interned::kCallstacks, fields::Callstack::kFrameIds, interned::kFrames},
    {interned::kFrames, fields::Frame::kFunctionNameId, interned::kFunctionNames},
    {interned::kFrames, fields::Frame::kSourcePathIid, interned::kSourcePaths},
    {interned::kFrames, fields::Frame::kMappingId, interned::kMappings},
    {interned::kMappings, fields::Mapping::kPathStringIds, interned::kMappingPaths},
    {interned::kMappings, fields::Mapping::kBuildId, interned::kBuildIds}};

}  // namespace

bool UsedStacks::Holds(uint32_t field) {
  return field == interned::kCallstacks ||
         std::ranges::count(kReferences, field, &Reference::to) != 0;
}

void UsedStacks::Define(uint32_t field, MessageView message) {
  const Key key(field, message.Integer(kIidField));
  // An ID may be given a new meaning, which may be another process's.
  written_.erase(key);
  held_back_[key] = message.bytes();
  if (awaited_.erase(key) != 0) Use(key);
}

void UsedStacks::DefineFrom(MessageView profile) {
  namespace old = fields::ProfilePacket;
  constexpr std::pair<uint32_t, uint32_t> kFields[] = {
      {old::kStrings, interned::kFunctionNames}, {old::kStrings, interned::kMappingPaths},
      {old::kStrings, interned::kBuildIds},      {old::kMappings, interned::kMappings},
      {old::kFrames, interned::kFrames},         {old::kCallstacks, interned::kCallstacks}};
  for (const auto& pair : kFields)
    profile.ForEachMessage(pair.first, [&](MessageView message) { Define(pair.second, message); });
}

void UsedStacks::UseCallstack(uint64_t id) { Use({interned::kCallstacks, id}); }

void UsedStacks::Use(Key key) {
  if (written_.contains(key)) return;
  const auto definition = held_back_.extract(key);
  if (definition.empty()) {
    awaited_.insert(key);
    return;
  }
  written_.insert(key);
  Write(key.first, MessageView(definition.mapped()));
}

// After all that it refers to.
void UsedStacks::Write(uint32_t field, MessageView message) {
  for (const Reference& reference : kReferences) {
    if (reference.from != field) continue;
    message.ForEach([&](const WireField& ids) {
      if (ids.number != reference.field) return;
      if (ids.type != WireType::kBytes) return Use({reference.to, ids.value});
      for (const uint64_t id : Unpack(ids.bytes)) Use({reference.to, id});
    });
  }
  if (field == interned::kBuildIds) build_ids_.emplace(message.Text(fields::InternedString::kStr));
  due_.Bytes(field, message.bytes());
}

}  // namespace tracerd
