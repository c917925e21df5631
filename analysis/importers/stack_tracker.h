// Turns the interned stacks of a trace's sequences into rows, in which each stands once.
//
// What is interned holds for the rest of its sequence, so all calls come in the order of the file.

#ifndef TRACERD_ANALYSIS_IMPORTERS_STACK_TRACKER_H_
#define TRACERD_ANALYSIS_IMPORTERS_STACK_TRACKER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "analysis/model/trace_model.h"
#include "protos/message_view.h"

namespace tracerd {

class StackTracker {
 public:
  explicit StackTracker(TraceModel* trace) : trace_(trace), stacks_(trace->stacks) {}

  // The later calls are about this sequence, until the next.
  void BeginPacket(uint32_t sequence, bool clears_state);
  void AddInternedData(MessageView data);
  // A heap profile may carry its own.
  void AddProfilesData(MessageView profile);
  void SetDefaults(MessageView defaults);

  // kNone if it is not known.
  uint32_t CallsiteOf(uint64_t callstack);
  // The name of the sequence's samples.
  StringId timebase() const { return sequence_->timebase; }

  // These two need no sequence.
  uint32_t AddKernelFrame(uint32_t parent, std::string_view function, std::string_view module);
  void AddSymbols(MessageView module);

 private:
  struct Sequence {
    StringId timebase = StringId::kNull;
    // By the field of InternedData and the ID.
    std::map<std::pair<uint32_t, uint64_t>, std::string_view> messages;
    // The rows that those have become.
    std::map<std::pair<uint32_t, uint64_t>, uint32_t> rows;
  };

  void Remember(uint32_t field, MessageView message);
  std::optional<MessageView> Find(uint32_t field, uint64_t id) const;
  std::string_view StringOf(uint32_t field, uint64_t id) const;
  // Calls `make(message)` once for each ID.
  template <typename Make>
  uint32_t RowOf(uint32_t field, uint64_t id, const Make& make);
  uint32_t MakeMapping(MessageView mapping);
  uint32_t MakeFrame(MessageView frame);
  uint32_t MakeCallsite(MessageView callstack);

  uint32_t Intern(const MappingRow& mapping);
  uint32_t Intern(FrameRow frame);
  uint32_t InternCallsite(uint32_t parent, uint32_t frame);
  StringId Intern(std::string_view text) {
    return text.empty() ? StringId::kNull : trace_->strings.Intern(text);
  }

  TraceModel* const trace_;
  StackRecords& stacks_;
  std::unordered_map<uint32_t, Sequence> sequences_;
  Sequence* sequence_ = &sequences_[0];
  std::map<std::tuple<StringId, StringId, int64_t, int64_t, int64_t>, uint32_t> mappings_;
  // By mapping, address, name and line.
  std::map<std::tuple<uint32_t, int64_t, StringId, int64_t>, uint32_t> frames_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> callsites_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_IMPORTERS_STACK_TRACKER_H_
