// Puts named stacks into the trace, as Perfetto's interned mappings, frames and callstacks.
//
// Each of these is a piece of state that carries its own strings, under its own ID. So one that is
// no longer used can be forgotten alone, and later files go without it.

#ifndef TRACERD_PROBES_STACKS_STACK_TABLE_H_
#define TRACERD_PROBES_STACKS_STACK_TABLE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "probes/symbols/kernel_frames.h"
#include "probes/unwinder/unwinder_link.h"
#include "transport/packet_sink.h"

namespace tracerd {

struct StackModule {
  std::string path;
  std::string build_id;
  // Zero until it is in the trace.
  int32_t id = 0;
};

// An inlined function has a frame of its own, at the address of the frame that it is in.
struct StackFrame {
  std::shared_ptr<StackModule> module;
  uint64_t address = 0;
  std::string function;
  std::string file;
  uint32_t line = 0;
  bool is_kernel = false;
  int32_t id = 0;
};

// From the root to the leaf. Equal frames are one object.
using Frames = std::vector<std::shared_ptr<StackFrame>>;

class StackTable {
 public:
  explicit StackTable(PacketSink* sink) : sink_(sink) {}

  // A frame that only says something of the stack.
  void AppendLabel(std::string_view label, Frames* frames);
  void Append(const UnwoundStack& stack, Frames* frames);
  void Append(const std::vector<KernelFrame>& stack, Frames* frames);

  // Returns a new callstack's ID, or zero if the sink has no room. The caller keeps the frames
  // until it forgets the callstack.
  int32_t Write(const Frames& frames);
  void Forget(int32_t callstack) { sink_->ForgetState({StateTopic::kCallstack, callstack}); }
  // Forgets the frames that nobody keeps.
  void Sweep();

 private:
  std::shared_ptr<StackModule> ModuleOf(const std::string& path, const std::string& build_id);
  std::shared_ptr<StackFrame> Intern(StackFrame frame);
  bool WriteIfNew(StackModule* module);
  bool WriteIfNew(StackFrame* frame);
  // Returns the ID, or zero.
  int32_t WriteInterned(StateTopic topic, const WireWriter& interned_data);
  int32_t next_id() const { return last_id_ % INT32_MAX + 1; }

  PacketSink* const sink_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<StackModule>> modules_;
  std::map<std::tuple<const StackModule*, uint64_t, std::string, uint32_t>,
           std::shared_ptr<StackFrame>>
      frames_;
  // A shortcut to those.
  std::unordered_map<std::shared_ptr<const CodePlace>, Frames> frames_of_places_;
  int32_t last_id_ = 0;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_STACKS_STACK_TABLE_H_
