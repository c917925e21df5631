// What ran on each CPU, and each thread's states.

#include <unordered_map>

#include "analysis/importers/importers.h"
#include "analysis/print/event_printer.h"
#include "analysis/stalls/blocked_stacks.h"

namespace tracerd {
namespace {

class SchedImporter : public Importer {
 public:
  explicit SchedImporter(ImportContext* context)
      : trace_(context->trace),
        tasks_(context->tasks),
        running_(trace_.strings.Intern("Running")),
        runnable_(trace_.strings.Intern("R")),
        preempted_(trace_.strings.Intern("R+")),
        mismatches_(
            trace_.stats.Counter("mismatched_sched_switch_tids", Stats::Severity::kInfo,
                                 "switches that did not follow from the one before on their CPU")) {
    context->On("sched_switch",
                {"prev_comm", "prev_pid", "prev_state", "next_comm", "next_pid", "next_prio"},
                [this](const Event& event, Field prev_name, Field prev, Field state,
                       Field next_name, Field next, Field priority) {
                  const uint32_t prev_utid = Named(prev, prev_name);
                  Switch(event, prev_utid, StateName(*event.layout, state.number()),
                         Named(next, next_name), priority.number());
                });
    context->On("sched_waking", {"pid", "comm"}, [this](const Event& event, Field tid, Field name) {
      has_wakings_ = true;
      Wake(event, Named(tid, name), event.flags);
    });
    // Older traces have only this one, which comes a moment later.
    context->On("sched_wakeup", {"pid", "comm"}, [this](const Event& event, Field tid, Field name) {
      if (!has_wakings_) Wake(event, Named(tid, name), event.flags);
    });
    context->On("task_newtask", {"pid"}, [this](const Event& event, Field tid) {
      Wake(event, tasks_.Thread(tid.number()), 0);
    });
    context->On("sched_blocked_reason", {"pid", "io_wait", "caller"},
                [this, context](const Event& event, Field tid, Field io_wait, Field caller) {
                  const uint32_t blocked = StatesOf(tasks_.Thread(tid.number())).last_blocked;
                  if (blocked == kNone) return;
                  trace_.thread_states[blocked].io_wait = io_wait.number() != 0 ? 1 : 0;
                  if (caller.number() != 0)
                    trace_.thread_states[blocked].blocked_function =
                        trace_.strings.Intern(context->SymbolName(event, caller));
                });
  }

  // Where the kernel has no sched_blocked_reason, the stack at the switch tells the same.
  void Finish() override {
    ForEachBlockedStack(trace_, [this](uint32_t id, const BlockReason& reason) {
      ThreadStateRow& state = trace_.thread_states[id];
      if (state.io_wait < 0) state.io_wait = reason.is_io_wait ? 1 : 0;
      if (state.blocked_function == StringId::kNull)
        state.blocked_function = trace_.strings.Intern(reason.function);
    });
  }

 private:
  struct States {
    uint32_t last = kNone;
    uint32_t last_blocked = kNone;
  };

  uint32_t Named(Field tid, Field name) {
    const uint32_t utid = tasks_.Thread(tid.number());
    tasks_.SetName(utid, name.text());
    return utid;
  }

  // The bits differ between kernels, so the format says what they mean.
  StringId StateName(const EventLayout& layout, int64_t state) {
    StringId& name = state_names_[state];
    if (name != StringId::kNull) return name;
    std::vector<FieldValue> values(layout.format.fields.size());
    if (const uint16_t index = layout.FindField("prev_state"); index != EventLayout::kNoField)
      values[index] = FieldValue::Integer(state);
    if (printer_.empty())
      printer_.emplace_back(layout.group, layout.format, trace_.DescribeKernel(layout));
    std::string text;
    printer_[0].AppendBody({values}, &text);
    constexpr std::string_view kLabel = "prev_state=";
    text.erase(0, text.find(kLabel) == std::string::npos ? text.size()
                                                         : text.find(kLabel) + kLabel.size());
    text = text.substr(0, text.find(' '));
    std::erase(text, '|');
    // Before 4.14, an idle worker is "uninterruptible, no load".
    return name = trace_.strings.Intern(text == "DN" ? "I" : text);
  }

  States& StatesOf(uint32_t utid) { return states_.At(utid); }

  StringId StateOf(uint32_t utid) {
    const uint32_t last = StatesOf(utid).last;
    return last == kNone ? StringId::kNull : trace_.thread_states[last].state;
  }

  bool IsBlocked(StringId state) const {
    return state != running_ && state != runnable_ && state != preempted_;
  }

  void Enter(const ThreadStateRow& row, bool ends_last) {
    if (row.utid == kIdle) return;
    States& states = StatesOf(row.utid);
    if (states.last != kNone && ends_last)
      trace_.thread_states[states.last].dur = row.ts - trace_.thread_states[states.last].ts;
    states.last = trace_.thread_states.Add(row);
    if (row.state == running_) states.last_blocked = kNone;
    if (IsBlocked(row.state)) states.last_blocked = states.last;
  }

  void Switch(const Event& event, uint32_t prev, StringId state, uint32_t next, int64_t priority) {
    if (event.cpu >= on_cpu_.size()) on_cpu_.resize(event.cpu + 1, kNone);
    if (const uint32_t open = on_cpu_[event.cpu]; open != kNone) {
      SchedRow& slice = trace_.sched[open];
      if (trace_.threads[slice.utid].tid == trace_.threads[prev].tid) {
        slice.dur = event.ts - slice.ts;
        slice.end_state = state;
      } else {
        ++mismatches_;
      }
    }
    on_cpu_[event.cpu] = trace_.sched.Add({.ts = event.ts,
                                           .utid = next,
                                           .priority = static_cast<int32_t>(priority),
                                           .cpu = static_cast<uint16_t>(event.cpu)});
    // If it was not seen running, events are lost and the end of its last state is unknown.
    Enter({.ts = event.ts, .utid = prev, .state = state}, StateOf(prev) == running_);
    Enter({.ts = event.ts, .utid = next, .state = running_, .cpu = static_cast<int16_t>(event.cpu)},
          true);
  }

  void Wake(const Event& event, uint32_t utid, uint8_t flags) {
    constexpr uint8_t kInInterrupt = 0x08 | 0x10;
    if (!IsBlocked(StateOf(utid))) return;
    Enter({.ts = event.ts,
           .utid = utid,
           .state = runnable_,
           .waker_utid = event.utid,
           .waker_state = StateOf(event.utid) == running_ ? StatesOf(event.utid).last : kNone,
           .irq_context = static_cast<int8_t>((flags & kInInterrupt) != 0)},
          true);
  }

  TraceModel& trace_;
  TaskTracker& tasks_;
  const StringId running_;
  const StringId runnable_;
  const StringId preempted_;
  int64_t& mismatches_;
  bool has_wakings_ = false;
  std::vector<EventPrinter> printer_;
  std::unordered_map<int64_t, StringId> state_names_;
  std::vector<uint32_t> on_cpu_;
  Rows<States> states_;
};

}  // namespace

std::unique_ptr<Importer> MakeSchedImporter(ImportContext* context) {
  return std::make_unique<SchedImporter>(context);
}

}  // namespace tracerd
