#include "analysis/reader/text/event_writer.h"

#include "analysis/reader/limits.h"
#include "analysis/reader/text/lines.h"
#include "base/strings.h"
#include "protos/field_numbers.h"

namespace tracerd {
namespace {

std::unordered_map<std::string_view, NumberedEvent> IndexByName() {
  std::unordered_map<std::string_view, NumberedEvent> by_name;
  // Text does not give an event's group, so of namesakes it means the one that kept the plain name.
  for (NumberedEvent& event : AllNumberedEvents()) {
    if (event.name == event.name_in_proto || !by_name.contains(event.name))
      by_name[event.name] = std::move(event);
  }
  return by_name;
}

// From the table of numbered events, or else with just that group and name.
NumberedEvent DescribeEvent(std::string_view group, std::string_view name) {
  static const std::unordered_map<std::string_view, NumberedEvent> by_name = IndexByName();
  const auto listed = by_name.find(name);
  return listed == by_name.end() ? NumberedEvent{group, name} : listed->second;
}

// For an event that the table lacks. Empty if its name does not tell.
std::string_view GroupOf(std::string_view name) {
  constexpr std::string_view kOwnPrefixes[] = {
      "binder", "block", "btrfs", "cgroup", "clk",   "ext4",      "f2fs",      "ipi",
      "jbd2",   "rcu",   "sched", "tcp",    "timer", "workqueue", "writeback", "xfs"};
  constexpr std::pair<std::string_view, std::string_view> kOtherPrefixes[] = {
      {"contention_", "lock"},    {"hrtimer_", "timer"},    {"mm_compaction_", "compaction"},
      {"mm_filemap_", "filemap"}, {"mm_vmscan_", "vmscan"}, {"page_fault_", "exceptions"},
      {"tasklet_", "irq"}};
  for (const std::string_view group : kOwnPrefixes) {
    if (name.substr(0, name.find('_')) == group) return group;
  }
  for (const auto& [prefix, group] : kOtherPrefixes) {
    if (name.starts_with(prefix)) return group;
  }
  return {};
}

// A function's name can have a suffix such as ".isra.0".
bool IsInSymbol(char c) { return IsNameCharacter(c) || c == '.' || c == '$'; }

// With the options sym-offset and sym-addr, "+0x1c/0x90" and " <ffffffff81000000>" follow a
// function.
std::string_view TakeSymbol(std::string_view* text) {
  const std::string_view name = TakeWhile(text, IsInSymbol);
  if (TakePrefix(text, "+0x"))
    TakeWhile(text, [](char c) { return IsNameCharacter(c) || c == '/'; });
  if (!text->starts_with(" <-") && TakePrefix(text, " <")) {
    TakeWhile(text, IsNameCharacter);
    TakePrefix(text, ">");
  }
  return name;
}

// Old kernels print every argument in hexadecimal, with no 0x. Those that are new enough to print a
// path in quotes write their numbers as C does, and some by name.
TextField SyscallArgument(std::string_view name, std::string_view word, bool marks_its_bases) {
  std::string_view digits = word;
  const bool is_hex = TakePrefix(&digits, "0x") || !marks_its_bases;
  const std::optional<uint64_t> value =
      ParseNumber<uint64_t>(digits, is_hex                    ? 16
                                    : digits.starts_with('0') ? 8
                                                              : 10);
  return value ? TextField{name, TextField::kInteger, *value}
               : TextField{name, TextField::kString, 0, word};
}

// atrace writes this marker to tie the trace's clock to the wall's.
void NoteWallTime(uint64_t ts, std::string_view marker, TraceBuilder* builder) {
  namespace clock = fields::ClockSnapshot::Clock;
  constexpr uint64_t kNanosPerMilli = 1'000'000;
  if (!TakePrefix(&marker, "trace_event_clock_sync: realtime_ts=")) return;
  const std::optional<uint64_t> milliseconds = ParseNumber<uint64_t>(marker);
  if (!milliseconds || *milliseconds >= kMaxTimestamp / kNanosPerMilli) return;
  WireWriter packet;
  const auto add_reading = [&](uint32_t id, uint64_t time) {
    packet.Message(fields::ClockSnapshot::kClocks, [&] {
      packet.Integer(clock::kClockId, id);
      packet.Integer(clock::kTimestamp, time);
    });
  };
  packet.Message(fields::TracePacket::kClockSnapshot, [&] {
    add_reading(clock::BuiltinClocks::kBoottime, ts);
    add_reading(clock::BuiltinClocks::kRealtime, *milliseconds * kNanosPerMilli);
  });
  builder->AddToHead(packet);
}

}  // namespace

TextEventWriter::TextEventWriter(TraceBuilder* builder, Stats* stats)
    : builder_(builder),
      without_fields_(stats->Counter("text_events_without_fields", Stats::Severity::kInfo,
                                     "events whose fields could not be told from their text")) {}

Result<TextEventType*> TextEventWriter::TypeOf(std::string_view group, std::string_view name) {
  if (const auto known = types_.find(name); known != types_.end()) return &known->second;
  if (types_.size() == kMaxEventNames)
    return Error("has more than the limit of {}",
                 FormatCount(kMaxEventNames, "name of events", "names of events"));
  name = names_.emplace_back(name);
  return &types_.try_emplace(name, DescribeEvent(group, name), types_.size()).first->second;
}

void TextEventWriter::Write(TextEventType* type, const EventLine& line, std::string_view text) {
  encoded_.Clear();
  type->Encode(line, text, fields_, &symbols_, &encoded_);
  fields_.clear();
  builder_->AddEvent(line.cpu, line.ts, encoded_.bytes());
  builder_->NameThread(line.ts, line.tid, line.task, line.pid);
}

Result<bool> TextEventWriter::Add(const EventLine& line) {
  EndStack();
  std::string_view rest = line.body;
  if (rest.starts_with("<stack trace>")) return BeginStack(line);
  const std::string_view name = TakeSymbol(&rest);
  if (name.empty()) return false;
  if (TakePrefix(&rest, ":")) {
    TakePrefix(&rest, " ");
    return AddNamed(line, name, rest);
  }
  if (std::string_view call = name; TakePrefix(&call, "sys_")) {
    if (rest.starts_with('(')) return AddSyscall(line, fmt::format("sys_enter_{}", call), rest);
    if (TakePrefix(&rest, " -> ")) return AddSyscall(line, fmt::format("sys_exit_{}", call), rest);
  }
  if (rest.starts_with(" <-")) return AddFunction(line, line.body);
  return false;
}

Result<bool> TextEventWriter::AddNamed(const EventLine& line, std::string_view name,
                                       std::string_view text) {
  // Where the kernel hides its symbols, the function that wrote a marker shows as a number.
  if (name == "tracing_mark_write" || IsDigit(name[0])) return AddMarker(line, text);
  // trace-cmd pads a name, and has one for each record of the ftrace group too.
  SkipSpaces(&text);
  if (name == "print") {
    TakeWord(&text);
    TakePrefix(&text, " ");
    // As `trace-cmd report -R` has it.
    TakePrefix(&text, "buf=");
    return AddMarker(line, text);
  }
  if (name == "kernel_stack") return BeginStack(line);
  if (name == "function") return AddFunction(line, text);
  const bool is_syscall = name.starts_with("sys_enter_") || name.starts_with("sys_exit_");
  if (is_syscall && !text.starts_with("__syscall_nr=")) return AddSyscall(line, name, text);
  if (name == "funcgraph_entry" || name == "funcgraph_exit") return false;

  ASSIGN_OR_RETURN(TextEventType* const type, TypeOf(GroupOf(name), name));
  type->ReadFields(text, &fields_);
  if (fields_.empty() && !text.empty()) ++without_fields_;
  Write(type, line, text);
  return true;
}

Result<bool> TextEventWriter::AddMarker(const EventLine& line, std::string_view text) {
  ASSIGN_OR_RETURN(TextEventType* const type, TypeOf("ftrace", "print"));
  NoteWallTime(line.ts, text, builder_);
  // The kernel ends every marker so.
  const std::string marker = std::string(text) + '\n';
  fields_.push_back({"buf", TextField::kString, 0, marker});
  Write(type, line, text);
  return true;
}

// The text is "fd: 3, count: 1000", or for an exit "0x1000".
Result<bool> TextEventWriter::AddSyscall(const EventLine& line, std::string_view name,
                                         std::string_view text) {
  ASSIGN_OR_RETURN(TextEventType* const type, TypeOf("syscalls", name));
  if (text.starts_with("0x"))
    fields_.push_back({"ret", TextField::kInteger, TakeHex(&text).value_or(0)});
  const bool marks_its_bases = text.find('"') != std::string_view::npos;
  for (std::string_view argument : Split(text, "(,)")) {
    SkipSpaces(&argument);
    const std::string_view field = TakeWhile(&argument, IsNameCharacter);
    if (field.empty() || !TakePrefix(&argument, ": ")) continue;
    fields_.push_back(SyscallArgument(field, TakeWord(&argument), marks_its_bases));
  }
  Write(type, line, text);
  return true;
}

// "vfs_read <-ksys_read". trace-cmd has a longer arrow, or none.
Result<bool> TextEventWriter::AddFunction(const EventLine& line, std::string_view text) {
  ASSIGN_OR_RETURN(TextEventType* const type, TypeOf("", "function"));
  std::string_view rest = text;
  fields_.push_back({"ip", TextField::kSymbol, 0, TakeSymbol(&rest)});
  if (TakePrefix(&rest, " <-- ") || TakePrefix(&rest, " <-"))
    fields_.push_back({"parent_ip", TextField::kSymbol, 0, TakeSymbol(&rest)});
  Write(type, line, text);
  return true;
}

Result<bool> TextEventWriter::BeginStack(const EventLine& line) {
  ASSIGN_OR_RETURN(stack_type_, TypeOf("ftrace", "kernel_stack"));
  stack_line_ = line;
  return true;
}

bool TextEventWriter::AddFrame(std::string_view text) {
  SkipSpaces(&text);
  if (!stack_line_ || !TakePrefix(&text, "=> ")) return false;
  frames_.push_back(symbols_.NumberOf(text.starts_with('[') ? text : TakeSymbol(&text)));
  return true;
}

void TextEventWriter::EndStack() {
  if (!stack_line_) return;
  fields_.push_back({"size", TextField::kInteger, frames_.size()});
  fields_.push_back(
      {.name = "caller", .kind = TextField::kArray, .elements = std::exchange(frames_, {})});
  Write(stack_type_, *stack_line_, "");
  stack_line_.reset();
}

void TextEventWriter::Finish() {
  EndStack();
  for (const std::string& name : names_) builder_->AddToHead(types_.at(name).Describe());
  builder_->AddToHead(symbols_.Describe());
}

}  // namespace tracerd
