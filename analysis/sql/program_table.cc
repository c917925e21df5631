#include <memory>

#include "analysis/model/program_memory.h"
#include "analysis/sql/tables.h"

namespace tracerd {

Table MakeProgramTable(const TraceModel& trace) {
  const auto total = std::make_shared<TotalMemory>();
  Table table =
      TableBuilder("program_memory", trace, total->programs)
          .Text("program", &ProgramMemory::program)
          .Integer("processes", &ProgramMemory::processes)
          .Integer("largest_size", &ProgramMemory::largest_size)
          .Integer("peak_size", &ProgramMemory::peak_size)
          .Integer("peak_ts", &ProgramMemory::peak_ts)
          .Integer("total_peak_ts", [total](const ProgramMemory&) { return total->peak_ts; })
          .Integer("total_peak_of_processes",
                   [total](const ProgramMemory&) { return total->peak_of_processes; })
          .Integer("size_at_total_peak", &ProgramMemory::size_at_total_peak)
          .Integer("processes_at_total_peak", &ProgramMemory::processes_at_total_peak)
          .Text("commands_at_total_peak", &ProgramMemory::commands_at_total_peak)
          .Build();
  table.size = [total, &trace] {
    *total = MeasureTotalMemory(trace);
    return static_cast<uint32_t>(total->programs.size());
  };
  return table;
}

}  // namespace tracerd
