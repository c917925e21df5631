// What kind of memory went, and who took it.

#include <cmath>
#include <memory>

#include "analysis/memory/memory_results.h"
#include "analysis/sql/holder_names.h"
#include "analysis/sql/memory_names.h"
#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

constexpr auto kCategoryName = [](const auto& row) { return NameOf(row.category); };
constexpr auto kKindName = [](const auto& row) { return NameOf(row.kind); };

std::optional<int64_t> ErrorOf(const std::optional<double>& variance) {
  return variance ? std::optional<int64_t>(std::llround(std::sqrt(*variance))) : std::nullopt;
}

auto HoldersIn(const TraceModel& trace) {
  return [&trace](const auto& row) { return NameWithIds(trace, row.holders, row.more_holders); };
}

// The columns that a census adds, for owners and for items alike.
template <typename Builder>
void AddCensusColumns(Builder* table) {
  const auto part_of = [](auto CacheFractions::*member) {
    return [member](const auto& row) -> std::optional<int64_t> {
      const std::optional<double> fraction =
          row.cache ? std::optional<double>((*row.cache).*member) : std::nullopt;
      if (!fraction) return std::nullopt;
      return std::llround(*fraction * static_cast<double>(row.size));
    };
  };
  table
      ->Integer(
          "count",
          [](const auto& row) { return row.count > 0 ? std::optional(row.count) : std::nullopt; })
      .Integer("dirty_size", part_of(&CacheFractions::dirty))
      .Integer("writeback_size", part_of(&CacheFractions::writeback))
      .Integer("mapped_size", part_of(&CacheFractions::mapped))
      .Integer("active_size", part_of(&CacheFractions::active))
      .Integer("locked_size", part_of(&CacheFractions::locked));
}

// A row for each sample and each category that the trace has. A day has millions, so they are not
// copied out of the ledger.
Table MakeLedgerTable(const GetMemory& memory) {
  const auto known = std::make_shared<std::vector<Category>>();
  const auto size = [=] {
    std::ranges::copy_if(kCategories, std::back_inserter(*known),
                         [&](Category category) { return memory().last_sample.has[category]; });
    return static_cast<uint32_t>(memory().ledger.size() * known->size());
  };
  const auto sample = [=](uint32_t row) { return &memory().ledger[row / known->size()]; };
  const auto category = [=](uint32_t row) { return (*known)[row % known->size()]; };
  return {"memory_ledger",
          size,
          {{"ts", Column::Type::kInteger,
            [=](uint32_t row) { return Cell::Integer(sample(row)->ts); }, /*is_sorted=*/true},
           {"category", Column::Type::kText,
            [=](uint32_t row) { return Cell::Text(NameOf(category(row))); }},
           {"size", Column::Type::kInteger, [=](uint32_t row) {
              return Cell::Integer(memory().SizeOf(*sample(row), category(row)));
            }}}};
}

Table MakeChangeTable(const TraceModel& trace, const GetMemory& memory) {
  return LazyTable(
             "memory_change", trace, [=]() -> auto& { return memory().summary.changes; })
      .Text("category", kCategoryName)
      .Integer("start_size", &CategoryChange::start_size)
      .Integer("end_size", &CategoryChange::end_size)
      .Integer("peak_size", &CategoryChange::peak_size)
      .Integer("lasting_rise", &CategoryChange::lasting_rise)
      .Integer("has_fallen_back", &CategoryChange::has_fallen_back)
      .Integer("owners_ts", &CategoryChange::owners_ts)
      .Integer("rise", &CategoryChange::rise)
      .Integer("is_lasting", &CategoryChange::is_lasting)
      .Integer("is_side_effect", &CategoryChange::is_side_effect)
      .Build();
}

struct OwnerRow : MemoryOwner {
  uint32_t victim_upid = kNone;
  // Of its holder.
  int64_t rank = 0;
};
using ListOwners = std::function<std::vector<OwnerRow>()>;

ListOwners OfEachChange(const GetMemory& memory, std::vector<MemoryOwner> CategoryChange::*list) {
  return [=] {
    std::vector<OwnerRow> rows;
    for (const CategoryChange& change : memory().summary.changes) {
      for (const MemoryOwner& owner : change.*list) rows.push_back({owner});
    }
    return rows;
  };
}

auto BeginOwnerTable(const char* name, const TraceModel& trace, const ListOwners& list) {
  auto table = LazyTable(name, trace, list);
  table.Integer("ts", &OwnerRow::ts)
      .Text("category", kCategoryName)
      .MadeText("name", [&trace](const OwnerRow& row) { return NameOf(trace, row); })
      .Id("upid", &OwnerRow::upid)
      .Id("cgroup_id", &OwnerRow::cgroup)
      .Integer("size", &OwnerRow::size)
      .Integer("error", [](const OwnerRow& row) { return ErrorOf(row.variance); })
      .Integer("growth", &OwnerRow::growth)
      .Text("kind", kKindName)
      .Name("allocator", &OwnerRow::allocator)
      .MadeText("holders", HoldersIn(trace))
      .Integer("is_only_holder", &OwnerRow::is_only_holder);
  return table;
}

Table MakeOwnerTable(const TraceModel& trace, const GetMemory& memory) {
  const auto list = [=] {
    std::vector<OwnerRow> rows;
    for (const MemoryOwner& owner : memory().summary.list_owners()) rows.push_back({owner});
    return rows;
  };
  auto table = BeginOwnerTable("memory_owner", trace, list);
  AddCensusColumns(&table);
  return table.Build();
}

Table MakeHolderTable(const TraceModel& trace, const GetMemory& memory) {
  const auto rank_of = [=](const Holder& row) {
    return &row - memory().summary.holders.data() + 1;
  };
  return LazyTable(
             "memory_holder", trace, [=]() -> auto& { return memory().summary.holders; })
      .Integer("rank", rank_of)
      .MadeText("name", [&trace](const Holder& row) { return NameOf(trace, row); })
      .Integer("size", &Holder::size)
      .Integer("error", [](const Holder& row) { return ErrorOf(row.variance); })
      .Integer("droppable_size", &Holder::droppable)
      .Integer("growth", &Holder::growth)
      .Text("category", [](const Holder& row) { return NameOf(row.main_part().category); })
      .MadeText("description", [&trace](const Holder& row) { return DescribeHolder(trace, row); })
      .Id("upid", &Holder::upid)
      .Integer("processes", &Holder::processes)
      .Id("cgroup_id", &Holder::cgroup)
      .Build();
}

Table MakeHolderPartTable(const TraceModel& trace, const GetMemory& memory) {
  const auto list = [=] {
    std::vector<OwnerRow> rows;
    int64_t rank = 0;
    for (const Holder& holder : memory().summary.holders) {
      ++rank;
      for (const MemoryOwner& part : holder.parts) rows.push_back({part, kNone, rank});
    }
    return rows;
  };
  auto table = LazyTable("holder_part", trace, list);
  table.Integer("rank", &OwnerRow::rank)
      .Text("category", kCategoryName)
      .Text("kind", kKindName)
      .MadeText("name", DescribePart)
      .Integer("size", &OwnerRow::size)
      .MadeText("holders", HoldersIn(trace));
  AddCensusColumns(&table);
  return table.Build();
}

Table MakeMainOwnerTable(const TraceModel& trace, const GetMemory& memory) {
  return BeginOwnerTable("main_owner", trace, OfEachChange(memory, &CategoryChange::main_owners))
      .Integer("processes", &OwnerRow::processes)
      .Integer("has_exited", &OwnerRow::has_exited)
      .Build();
}

Table MakeFillerTable(const TraceModel& trace, const GetMemory& memory) {
  const auto list = [=] {
    std::vector<OwnerRow> rows;
    for (const Kill& kill : memory().kills) {
      for (const MemoryOwner& filler : kill.fillers) rows.push_back({filler, kill.mark.upid});
    }
    return rows;
  };
  return BeginOwnerTable("kill_filler", trace, list)
      .Id("victim_upid", &OwnerRow::victim_upid)
      .Integer("processes", &OwnerRow::processes)
      .Integer("has_more_names", &OwnerRow::has_more_names)
      .Integer("has_exited", &OwnerRow::has_exited)
      .Build();
}

Table MakeItemChangeTable(const TraceModel& trace, const GetMemory& memory) {
  return LazyTable("inventory_change", trace, OfEachChange(memory, &CategoryChange::items))
      .Text("category", kCategoryName)
      .Text("kind", kKindName)
      .Text("name", &OwnerRow::name)
      .Integer("size", &OwnerRow::size)
      .Integer("growth", &OwnerRow::growth)
      .MadeText("holders", HoldersIn(trace))
      .Build();
}

Table MakeInventoryTable(const TraceModel& trace) {
  TableBuilder table("memory_inventory", trace, trace.memory.items);
  table.Time()
      .Text("category", kCategoryName)
      .Text("kind", kKindName)
      .Name("name", &InventoryItemRow::name)
      .Integer("size", &InventoryItemRow::size)
      .Integer("size_at_start", &InventoryItemRow::size_at_start)
      .MadeText("holders", HoldersIn(trace))
      .Id("cgroup_id", &InventoryItemRow::cgroup)
      .Integer("error", [](const InventoryItemRow& row) { return ErrorOf(row.variance); });
  AddCensusColumns(&table);
  return table.Build();
}

Table MakeSampleTable(const TraceModel& trace, const Window& window) {
  const auto of_owner = [&trace](auto member) {
    return [&trace, member](const SampleChange& row) {
      return trace.memory.owners[row.owner].*member;
    };
  };
  return TableBuilder("page_sample", trace, trace.memory.changes)
      // One that holds nothing is over.
      .Span([](const SampleChange& row) { return row.size == 0 ? 0 : kUnfinished; },
            &SampleChange::owner)
      .Id("owner_id", &SampleChange::owner)
      .Text("category",
            [category_of = of_owner(&SampledOwner::category)](const SampleChange& row) {
              const std::optional<Category> category = category_of(row);
              return category ? NameOf(*category) : std::string_view();
            })
      .Name("purpose", of_owner(&SampledOwner::purpose))
      .Name("allocator", of_owner(&SampledOwner::allocator))
      .Id("upid", of_owner(&SampledOwner::upid))
      .Id("cgroup_id", &SampleChange::cgroup)
      .Integer("size", &SampleChange::size)
      .Integer("error", [](const SampleChange& row) { return ErrorOf(row.variance); })
      .Integer(
          "change",
          [&](const SampleChange& row) { return row.ts < window.from_ts ? row.size : row.change; })
      .Name("stack", of_owner(&SampledOwner::stack))
      .Build();
}

Table MakeSystemTable(const TraceModel& trace, const GetMemory& memory) {
  using Figure = MachineLedger::Figure;
  const auto list = [=] {
    std::vector<Figure> figures = memory().summary.figures;
    std::erase_if(figures, [](const Figure& figure) {
      return !figure.extent.first || figure.latest.source == fact::MachineCount::kVmstat;
    });
    return figures;
  };
  return LazyTable("system_memory", trace, list)
      .Name("name", [](const Figure& row) { return row.latest.name; })
      .Integer("is_heap",
               [](const Figure& row) { return row.latest.source == fact::MachineCount::kHeap; })
      .Integer("start_size", [](const Figure& row) { return row.extent.first; })
      .Integer("end_size", [](const Figure& row) { return row.extent.last; })
      .Integer("lowest_size", [](const Figure& row) { return row.extent.lowest; })
      .Integer("highest_size", [](const Figure& row) { return row.extent.highest; })
      .Build();
}

Table MakeCgroupMemoryTable(const TraceModel& trace, const GetMemory& memory) {
  const auto at_end = [](CgroupFigure figure) {
    return [figure](const CgroupMemory& row) { return row.last.Find(figure); };
  };
  return LazyTable(
             "cgroup_memory", trace, [=]() -> auto& { return memory().summary.cgroups; })
      .Id("cgroup_id", &CgroupMemory::cgroup)
      .Integer("start_size", &CgroupMemory::start_size)
      .Integer("end_size", at_end(CgroupFigure::kUsage))
      .Integer("peak_size", &CgroupMemory::peak_size)
      .Integer("limit_size", at_end(CgroupFigure::kLimit))
      .Integer("anon_size", at_end(CgroupFigure::kAnon))
      .Integer("file_size", at_end(CgroupFigure::kFile))
      .Integer("shmem_size", at_end(CgroupFigure::kShmem))
      .Integer("kernel_size", at_end(CgroupFigure::kKernel))
      .Integer("times_at_limit", &CgroupMemory::times_at_limit)
      .Integer("kills", &CgroupMemory::kills)
      .Integer("stalled_us", &CgroupMemory::stalled_us)
      .Integer("is_nearly_full", &CgroupMemory::IsNearlyFull)
      .Integer("times_at_high", &CgroupMemory::times_at_high)
      .Integer("refaulted_size", &CgroupMemory::refaulted)
      .Integer("swapped_in_size", &CgroupMemory::swapped_in)
      .Integer("is_in_distress",
               [](const CgroupMemory& row) {
                 return row.FindDistress() != CgroupMemory::Distress::kNone;
               })
      .Integer("working_set_size", [](const CgroupMemory& row) { return row.last.WorkingSet(); })
      .Integer("reclaimable_size", [](const CgroupMemory& row) { return row.last.Reclaimable(); })
      .Integer("dirty_size", at_end(CgroupFigure::kFileDirty))
      .Integer("writeback_size", at_end(CgroupFigure::kFileWriteback))
      .Integer("mapped_size", at_end(CgroupFigure::kFileMapped))
      .Integer("active_size", at_end(CgroupFigure::kActiveFile))
      .Build();
}

}  // namespace

std::vector<Table> MakeLedgerTables(const TraceModel& trace, const Window& window,
                                    const GetMemory& memory) {
  return {MakeLedgerTable(memory),        MakeChangeTable(trace, memory),
          MakeOwnerTable(trace, memory),  MakeMainOwnerTable(trace, memory),
          MakeFillerTable(trace, memory), MakeItemChangeTable(trace, memory),
          MakeInventoryTable(trace),      MakeSampleTable(trace, window),
          MakeSystemTable(trace, memory), MakeCgroupMemoryTable(trace, memory),
          MakeHolderTable(trace, memory), MakeHolderPartTable(trace, memory)};
}

}  // namespace tracerd
