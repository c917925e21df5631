#include "analysis/model/event_text.h"

#include "analysis/print/printk_message.h"

namespace tracerd {

const EventPrinter& EventText::PrinterOf(size_t layout) {
  std::optional<EventPrinter>& printer = printers_[layout];
  if (printer) return *printer;
  const EventLayout& described = trace_->layouts[layout];
  return printer.emplace(described.group, described.format, trace_->DescribeKernel(described));
}

std::string_view EventText::AppendLine(uint32_t event, std::string* out) {
  const EventRow row = trace_->events[event];
  const ThreadRow& thread = trace_->threads[row.utid];
  trace_->Decode(event, &decoded_);
  return PrinterOf(row.layout)
      .AppendLine({trace_->strings[thread.name], row.cpu, static_cast<uint64_t>(row.ts)},
                  {decoded_.fields, static_cast<int32_t>(thread.tid), decoded_.flags,
                   decoded_.preempt_count, trace_->SymbolsOf(event)},
                  out);
}

const GfpFlagNames& EventText::gfp_names() {
  for (auto layout = trace_->layouts.begin(); !gfp_names_ && layout != trace_->layouts.end();
       ++layout)
    gfp_names_ = GfpFlagNames::FromFormat(layout->format, trace_->DescribeKernel(*layout));
  return gfp_names_
             ? *gfp_names_
             : gfp_names_.emplace(GfpFlagNames::ForRelease(trace_->FindMetadata("system_release")));
}

std::string MessageOf(const TraceModel& trace, uint32_t event, const DecodedEvent& decoded) {
  const EventLayout& layout = trace.layouts[trace.events[event].layout];
  const EventValues values{.fields = decoded.fields, .symbols = trace.SymbolsOf(event)};
  Evaluation evaluation{values};
  const PrintkCall call{evaluation.Field(layout.FindField("fmt")).bytes,
                        evaluation.Field(layout.FindField("buf")).bytes,
                        PackingRulesOf(trace.DescribeKernel(layout))};
  std::string message;
  AppendPrintkMessage(call, false, evaluation, &message);
  return message;
}

}  // namespace tracerd
