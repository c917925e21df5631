// Files joined with `cat`, and addresses whose meaning changes within a file.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "test/queryable_trace.h"

namespace tracerd {
namespace {

// As 0.1.0 wrote each file of a series: with the total since the recording started.
std::string OldFile(int64_t recording_start, int64_t lost) {
  return fmt::format(
      R"(packet {{ tracerd {{ format_version: 1 }} }}
         packet {{ timestamp: {} service_event {{ tracing_started: true }} }}
         packet {{ tracerd {{ loss {{ cause: KERNEL_OVERRUN cpu: 1 events: 1 }} }} }}
         packet {{ tracerd {{ loss {{ cause: KERNEL_OVERRUN cpu: 1 events: {} }} }} }})",
      recording_start, lost);
}

std::string Troubles(const std::string& text) { return QueryableTrace::FromText(text).Troubles(); }

TEST(FileParts, TheLossesOfDifferentRecordingsAddUp) {
  EXPECT_EQ(Troubles(OldFile(10, 229'632) + OldFile(20, 308'990)),
            "lost_events_kernel_overrun 538622");
}

TEST(FileParts, TheTotalsOfOneRecordingCountOnce) {
  EXPECT_EQ(Troubles(OldFile(10, 50) + OldFile(10, 70) + OldFile(10, 70)),
            "lost_events_kernel_overrun 70");
}

TEST(FileParts, TheKernelsOwnCountIsNotReportedAgainByTheLastFile) {
  EXPECT_EQ(Troubles(R"(
      packet { tracerd { format_version: 1 earlier_loss { cause: KERNEL_OVERRUN cpu: 1 events: 50 } } }
      packet { ftrace_stats { phase: START_OF_TRACE cpu_stats { cpu: 1 overrun: 5 } } }
      packet { ftrace_stats { phase: END_OF_TRACE cpu_stats { cpu: 1 overrun: 55 } } }
      packet { tracerd { loss { cause: KERNEL_OVERRUN cpu: 1 events: 50 } } })"),
            "");
}

TEST(FileParts, AFileThatWasNeverClosedEndsWithItsLastEvent) {
  const std::string head = "packet { tracerd { format_version: 1 file_bounds { start_ts: 100 } } }";
  const std::string events = TextEvent(90, 1, "cpu_idle {}") + TextEvent(150, 1, "cpu_idle {}");
  EXPECT_EQ(QueryableTrace::FromText(head + events).Rows("select * from trace_bounds"), "100 150");
}

TEST(SymbolTable, AnAddressHasTheNameOfItsOwnEpoch) {
  SymbolTable table;
  SymbolTable::Scope* const scope = table.NewScope();
  const char bundles[3] = {};
  scope->Add(0, {.name = "schedule", .address = 0x10});
  scope->Add(0, {.name = "disk_probe", .address = 0x20});
  table.Assign(&bundles[0], scope);
  table.BeginEpoch();
  table.Assign(&bundles[1], scope);
  scope->Add(0, {.name = "camera_probe", .address = 0x20});
  EXPECT_EQ(table.ViewOf(&bundles[0])->FindByAddress(0x20)->name, "disk_probe");
  EXPECT_EQ(table.ViewOf(&bundles[1])->FindByAddress(0x20)->name, "camera_probe");
  EXPECT_EQ(table.ViewOf(&bundles[1])->FindByAddress(0x10)->name, "schedule");
  EXPECT_FALSE(table.ViewOf(&bundles[1])->FindByAddress(0x18));
}

}  // namespace
}  // namespace tracerd
