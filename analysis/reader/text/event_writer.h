// Turns the lines of events into a trace's events.

#ifndef TRACERD_ANALYSIS_READER_TEXT_EVENT_WRITER_H_
#define TRACERD_ANALYSIS_READER_TEXT_EVENT_WRITER_H_

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "analysis/model/stats.h"
#include "analysis/reader/text/event_line.h"
#include "analysis/reader/text/event_type.h"
#include "analysis/reader/trace_builder.h"
#include "base/status.h"

namespace tracerd {

// The text must last as long as this does.
class TextEventWriter {
 public:
  TextEventWriter(TraceBuilder* builder, Stats* stats);

  // False if its body is no event. It fails past the limit of names.
  Result<bool> Add(const EventLine& line);
  // For a line that may continue a stack. False if it does not.
  bool AddFrame(std::string_view text);
  void Finish();

 private:
  // The group is for an event that the table lacks, and may be empty.
  Result<TextEventType*> TypeOf(std::string_view group, std::string_view name);
  Result<bool> AddNamed(const EventLine& line, std::string_view name, std::string_view text);
  Result<bool> AddMarker(const EventLine& line, std::string_view text);
  Result<bool> AddSyscall(const EventLine& line, std::string_view name, std::string_view text);
  Result<bool> AddFunction(const EventLine& line, std::string_view text);
  Result<bool> BeginStack(const EventLine& line);
  void EndStack();
  // With the fields that have been gathered.
  void Write(TextEventType* type, const EventLine& line, std::string_view text);

  TraceBuilder* const builder_;
  int64_t& without_fields_;
  // By name.
  std::unordered_map<std::string_view, TextEventType> types_;
  std::deque<std::string> names_;
  TextSymbols symbols_;
  std::vector<TextField> fields_;
  WireWriter encoded_;
  // A stack is written once its last frame has been read.
  std::optional<EventLine> stack_line_;
  TextEventType* stack_type_ = nullptr;
  std::vector<uint64_t> frames_;
};

}  // namespace tracerd

#endif  // TRACERD_ANALYSIS_READER_TEXT_EVENT_WRITER_H_
