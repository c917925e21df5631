// Stacks at events: perf's samples, and the kernel's own stack records.

#include <algorithm>
#include <unordered_map>

#include "analysis/importers/importers.h"
#include "analysis/print/symbol_text.h"

namespace tracerd {
namespace {

namespace field = fields::PerfSample;

// These two are by their values, and as Perfetto names them.
constexpr std::string_view kCpuModes[] = {"unknown",    "kernel",       "user",
                                          "hypervisor", "guest_kernel", "guest_user"};
constexpr std::string_view kUnwindErrors[] = {
    "unknown",     "none",        "memory_invalid",      "unwind_info",
    "unsupported", "invalid_map", "max_frames_exceeded", "repeated_frame",
    "invalid_elf", "system_call", "thread_timeout",      "thread_does_not_exist",
    "bad_arch",    "maps_parse",  "invalid_parameter",   "ptrace_call"};

std::string_view NameIn(std::span<const std::string_view> names, uint64_t value) {
  return names[value < names.size() ? value : 0];
}

class PerfSampleImporter : public Importer {
 public:
  explicit PerfSampleImporter(ImportContext* context) : context_(context), trace_(context->trace) {
    context->Preview(fields::TracePacket::kPerfSample,
                     [this](int64_t, std::string_view bytes) { Resolve(MessageView(bytes)); });
    context->OnPacket(fields::TracePacket::kPerfSample,
                      [this](int64_t ts, std::string_view bytes) { Add(ts, MessageView(bytes)); });
    context->On("kernel_stack", {"size", "caller"},
                [this](const Event& event, Field size, Field callers) {
                  AddKernelRecord(event, size, callers);
                });
  }

 private:
  void Resolve(MessageView sample) {
    PerfSampleRow& row = resolved_[sample.bytes().data()];
    if (sample.Has(field::kCallstackIid))
      row.callsite = context_->stacks.CallsiteOf(sample.Integer(field::kCallstackIid));
    row.event = sample.Has(field::kEvent) ? trace_.strings.Intern(sample.Text(field::kEvent))
                                          : context_->stacks.timebase();
    if (row.event == StringId::kNull) row.event = trace_.strings.Intern("cpu-clock");
  }

  void Add(int64_t ts, MessageView sample) {
    PerfSampleRow row = resolved_[sample.bytes().data()];
    resolved_.erase(sample.bytes().data());
    row.cpu = static_cast<uint32_t>(sample.Integer(field::kCpu));
    if (const int64_t lost = static_cast<uint32_t>(sample.Integer(field::kKernelRecordsLost))) {
      trace_.stats.Counter("perf_cpu_lost_records", Stats::Severity::kDataLoss,
                           "samples lost in the kernel's full ring", row.cpu) += lost;
      return;
    }
    if (sample.Has(field::kProducerEvent)) return;
    row.ts = ts;
    row.utid = context_->tasks.ThreadIn(static_cast<int32_t>(sample.Integer(field::kTid)),
                                        static_cast<int32_t>(sample.Integer(field::kPid)));
    row.cpu_mode = NameIn(kCpuModes, sample.Integer(field::kCpuMode));
    if (sample.Has(field::kUnwindError))
      row.unwind_error =
          trace_.strings.Intern(NameIn(kUnwindErrors, sample.Integer(field::kUnwindError)));
    trace_.stacks.samples.push_back(row);
  }

  void AddKernelRecord(const Event& event, Field size, Field callers) {
    std::vector<uint64_t> addresses = SplitAddresses(callers.text(), event.layout->long_size);
    addresses.resize(std::min<uint64_t>(addresses.size(), size.number()));
    const SymbolLookup* const symbols = trace_.SymbolsOf(event.event);
    uint32_t callsite = kNone;
    for (auto address = addresses.rbegin(); address != addresses.rend(); ++address) {
      const CodeSymbol symbol = symbols == nullptr
                                    ? CodeSymbol()
                                    : symbols->FindByAddress(*address).value_or(CodeSymbol());
      callsite = context_->stacks.AddKernelFrame(callsite, symbol.name, symbol.module);
    }
    trace_.stacks.samples.push_back({.ts = event.ts,
                                     .utid = event.utid,
                                     .cpu = event.cpu,
                                     .cpu_mode = "kernel",
                                     .callsite = callsite,
                                     .event = NameOfEventBefore(event),
                                     .is_event = true});
  }

  // The kernel writes a stack just after its event, on the same CPU.
  StringId NameOfEventBefore(const Event& stack) {
    constexpr uint32_t kFarthest = 1000;
    for (uint32_t back = 1; back <= std::min(stack.event, kFarthest); ++back) {
      const EventRow earlier = trace_.events[stack.event - back];
      const EventLayout& layout = trace_.layouts[earlier.layout];
      if (earlier.cpu == stack.cpu)
        return &layout == stack.layout ? StringId::kNull
                                       : trace_.strings.Intern(layout.format.name);
    }
    return StringId::kNull;
  }

  ImportContext* const context_;
  TraceModel& trace_;
  // What depends on a sample's place in the file, by where its bytes are.
  std::unordered_map<const char*, PerfSampleRow> resolved_;
};

}  // namespace

std::unique_ptr<Importer> MakePerfSampleImporter(ImportContext* context) {
  return std::make_unique<PerfSampleImporter>(context);
}

}  // namespace tracerd
