#include "probes/stacks/stack_table.h"

#include "base/strings.h"
#include "protos/field_numbers.h"
#include "protos/trace_format.h"

namespace tracerd {
namespace {

namespace interned = fields::InternedData;

void AddString(uint32_t field, int32_t id, std::string_view text, WireWriter* out) {
  out->Message(field, [&] {
    out->Integer(fields::InternedString::kIid, id);
    out->Bytes(fields::InternedString::kStr, text);
  });
}

}  // namespace

std::shared_ptr<StackModule> StackTable::ModuleOf(const std::string& path,
                                                  const std::string& build_id) {
  std::shared_ptr<StackModule>& module = modules_[{path, build_id}];
  if (!module) module = std::make_shared<StackModule>(StackModule{path, build_id});
  return module;
}

std::shared_ptr<StackFrame> StackTable::Intern(StackFrame frame) {
  std::shared_ptr<StackFrame>& known =
      frames_[{frame.module.get(), frame.address, frame.function, frame.line}];
  if (!known) known = std::make_shared<StackFrame>(std::move(frame));
  return known;
}

void StackTable::AppendLabel(std::string_view label, Frames* frames) {
  frames->push_back(Intern({.module = ModuleOf("", ""), .function = std::string(label)}));
}

void StackTable::Append(const UnwoundStack& stack, Frames* frames) {
  for (auto next = stack.places.rbegin(); next != stack.places.rend(); ++next) {
    Frames& of_place = frames_of_places_[*next];
    if (of_place.empty()) {
      const auto& [module, place] = **next;
      const StackFrame bare{ModuleOf(module->path(), module->build_id()), place.address()};
      for (auto line = place.line().rbegin(); line != place.line().rend(); ++line)
        of_place.push_back(
            Intern({bare.module, bare.address, line->function(), line->file(), line->line()}));
      if (of_place.empty()) of_place.push_back(Intern(bare));
    }
    frames->insert(frames->end(), of_place.begin(), of_place.end());
  }
}

// They have no addresses, which would give the kernel's layout away.
void StackTable::Append(const std::vector<KernelFrame>& stack, Frames* frames) {
  for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
    const std::string path =
        frame->module.empty() ? std::string(kKernelMapping) : fmt::format("[{}]", frame->module);
    frames->push_back(Intern({.module = ModuleOf(path, ""),
                              .function = std::string(frame->function),
                              .is_kernel = true}));
  }
}

int32_t StackTable::WriteInterned(StateTopic topic, const WireWriter& interned_data) {
  WireWriter packet;
  packet.Bytes(fields::TracePacket::kInternedData, interned_data.bytes());
  if (!sink_->WriteState({topic, next_id()}, 0, packet)) return 0;
  return last_id_ = next_id();
}

bool StackTable::WriteIfNew(StackModule* module) {
  if (module->id != 0) return true;
  const int32_t id = next_id();
  WireWriter out;
  // A reader puts a slash before each part of a path, and here the whole is one part.
  const bool is_absolute = module->path.starts_with('/');
  AddString(interned::kMappingPaths, id, module->path.substr(is_absolute ? 1 : 0), &out);
  AddString(interned::kBuildIds, id, module->build_id, &out);
  out.Message(interned::kMappings, [&] {
    out.Integer(fields::Mapping::kIid, id);
    out.Integer(fields::Mapping::kBuildId, id);
    if (!module->path.empty()) out.Integer(fields::Mapping::kPathStringIds, id);
  });
  module->id = WriteInterned(StateTopic::kCodeModule, out);
  return module->id != 0;
}

bool StackTable::WriteIfNew(StackFrame* frame) {
  namespace field = fields::Frame;
  if (frame->id != 0) return true;
  if (!WriteIfNew(frame->module.get())) return false;
  const int32_t id = next_id();
  WireWriter out;
  if (!frame->function.empty()) AddString(interned::kFunctionNames, id, frame->function, &out);
  if (!frame->file.empty()) AddString(interned::kSourcePaths, id, frame->file, &out);
  out.Message(interned::kFrames, [&] {
    out.Integer(field::kIid, id);
    out.Integer(field::kMappingId, frame->module->id);
    out.Integer(field::kRelPc, frame->address);
    if (!frame->function.empty()) out.Integer(field::kFunctionNameId, id);
    if (!frame->file.empty()) out.Integer(field::kSourcePathIid, id);
    if (frame->line != 0) out.Integer(field::kLineNumber, frame->line);
    if (frame->is_kernel) out.Integer(field::kKind, field::Kind::kKindKernel);
  });
  frame->id = WriteInterned(StateTopic::kFrame, out);
  return frame->id != 0;
}

int32_t StackTable::Write(const Frames& frames) {
  for (const std::shared_ptr<StackFrame>& frame : frames) {
    if (!WriteIfNew(frame.get())) return 0;
  }
  WireWriter out;
  out.Message(interned::kCallstacks, [&] {
    out.Integer(fields::Callstack::kIid, next_id());
    for (const std::shared_ptr<StackFrame>& frame : frames)
      out.Integer(fields::Callstack::kFrameIds, frame->id);
  });
  return WriteInterned(StateTopic::kCallstack, out);
}

void StackTable::Sweep() {
  const auto drop_unused = [this](StateTopic topic, auto* table) {
    std::erase_if(*table, [&](const auto& entry) {
      const bool is_unused = entry.second.use_count() == 1;
      if (is_unused && entry.second->id != 0) sink_->ForgetState({topic, entry.second->id});
      return is_unused;
    });
  };
  frames_of_places_.clear();
  drop_unused(StateTopic::kFrame, &frames_);
  drop_unused(StateTopic::kCodeModule, &modules_);
}

}  // namespace tracerd
