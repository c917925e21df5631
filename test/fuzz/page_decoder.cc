// A format, then a NUL and a page whose records are all encoded by it.

#include <cstdlib>

#include "formats/encode/event_encoder.h"
#include "formats/ring_page.h"
#include "probes/ftrace/encode/compact_sched.h"
#include "probes/ftrace/encode/event_stencil.h"
#include "probes/symbols/symbol_interner.h"
#include "test/fake_tracefs.h"

namespace tracerd {
namespace {

void Encode(const EventPlan& plan, uint64_t timestamp, std::string_view record,
            SymbolInterner* symbols, EventStencil* stencil) {
  // Exact sizes let the sanitizer see a step past either end.
  std::vector<char> copy(8 + record.size());
  record = {copy.data() + 8, record.copy(copy.data() + 8, record.size())};
  std::vector<char> out(plan.MaxEncodedSize(record.size()));
  const char* const end = EncodeEventCarefully(plan, timestamp, record, symbols, out.data());
  if (!plan.Covers(record.size())) return;
  if (EncodeEvent(plan, timestamp, record, symbols, out.data()) != end) std::abort();
  const std::string_view encoded(out.data(), end - out.data());
  std::vector<char> stamped(EventStencil::kCapacity);
  const char* const stamped_end = stencil->Apply(timestamp, record.data(), stamped.data());
  if (stamped_end == nullptr) return stencil->NoteMisfit(plan, record, encoded);
  if (std::string_view(stamped.data(), stamped_end - stamped.data()) != encoded) std::abort();
}

void Fuzz(std::string_view input) {
  const std::string_view text = input.substr(0, input.find('\0'));
  const Result<EventFormat> format = ParseEventFormat(text, 8);
  if (!format.ok() || text.size() == input.size()) return;
  const EventPlan plan = PlanEvent({"kmem", format->name}, *format, input.size() % 2 == 0);
  static const FakeTracefs tracefs({});
  static EventLoop loop;
  KernelSymbols kernel(&loop, &tracefs);
  SymbolInterner symbols(&kernel, false);

  EventStencil stencil;
  CompactSched compact;
  const bool is_switch = compact.AcceptSwitchFormat(*format);
  const bool is_waking = compact.AcceptWakingFormat(*format);
  size_t whole_size = plan.fixed_record_size;
  for (const FieldFormat& field : format->fields)
    whole_size = std::max<size_t>(whole_size, field.offset + field.size);

  RingPage page = ParseRingPage(input.substr(text.size() + 1), {});
  WalkRecords(page.records, &page.timestamp, [&](uint64_t timestamp, std::string_view record) {
    Encode(plan, timestamp, record, &symbols, &stencil);
    if (record.size() < whole_size || compact.rows() == CompactSched::kMaxRows) return;
    if (is_switch)
      compact.AddSwitch(timestamp, record.data());
    else if (is_waking)
      compact.AddWaking(timestamp, record.data());
  });
  compact.Write(std::vector<char>(compact.Size() + CompactSched::kOverhead).data());
}

}  // namespace
}  // namespace tracerd

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  tracerd::Fuzz({data, size});
  return 0;
}
