// What kind of memory went and who took it, and kills.

#include <fmt/core.h>

#include <cmath>
#include <memory>

#include "analysis/model/memory_account.h"
#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

using Account = std::shared_ptr<MemoryAccount>;

// A table of the rows that `list` gives when it is first read. `add_columns` takes a TableBuilder.
template <typename Row, typename List, typename AddColumns>
Table MakeLazyTable(const char* name, const TraceModel& trace, List list, AddColumns add_columns) {
  const auto rows = std::make_shared<std::vector<Row>>();
  TableBuilder builder(name, trace, *rows);
  add_columns(builder);
  Table table = builder.Build();
  table.size = [rows, list] {
    *rows = list();
    return static_cast<uint32_t>(rows->size());
  };
  return table;
}

constexpr auto kCategoryName = [](const auto& row) { return NameOf(row.category); };

std::optional<int64_t> ErrorOf(const std::optional<double>& variance) {
  return variance ? std::optional<int64_t>(std::llround(std::sqrt(*variance))) : std::nullopt;
}

// "NAME (pid 12), ...".
std::string DescribeHolders(const TraceModel& trace, const std::vector<uint32_t>& holders) {
  std::string text;
  for (const uint32_t upid : holders) {
    const ProcessRow& process = trace.processes[upid];
    const std::string_view name = trace.strings[process.display_name];
    text += fmt::format("{}{} (pid {})", text.empty() ? "" : ", ",
                        name.empty() ? "an unnamed process" : name, process.pid);
  }
  return text;
}

template <typename Row>
struct WithHolders : Row {
  std::string holders_text;
};

template <typename Row>
std::vector<WithHolders<Row>> NameHolders(const TraceModel& trace, const std::vector<Row>& rows) {
  std::vector<WithHolders<Row>> named;
  named.reserve(rows.size());
  for (const Row& row : rows) named.push_back({row, DescribeHolders(trace, row.holders)});
  return named;
}

// A row for each sample and each category that the trace has. A day has millions, so they are not
// copied out of the ledger.
Table MakeLedgerTable(const Account& account) {
  const auto known = std::make_shared<std::vector<Category>>();
  const auto size = [=] {
    known->clear();
    for (const Category category : kCategories) {
      if (account->ledger().has[category]) known->push_back(category);
    }
    return static_cast<uint32_t>(account->ledger().samples.size() * known->size());
  };
  const auto sample = [=](uint32_t row) { return &account->ledger().samples[row / known->size()]; };
  const auto category = [=](uint32_t row) { return (*known)[row % known->size()]; };
  return {"memory_ledger",
          size,
          {{"ts", Column::Type::kInteger,
            [=](uint32_t row) { return Cell::Integer(sample(row)->ts); }, /*is_sorted=*/true},
           {"category", Column::Type::kText,
            [=](uint32_t row) { return Cell::Text(NameOf(category(row))); }},
           {"size", Column::Type::kInteger,
            [=](uint32_t row) { return Cell::Integer(sample(row)->sizes[category(row)]); }}}};
}

Table MakeChangeTable(const TraceModel& trace, const Account& account) {
  const auto list = [account] { return account->changes(); };
  return MakeLazyTable<CategoryChange>("memory_change", trace, list, [](auto& table) {
    table.Text("category", kCategoryName)
        .Integer("start_size", &CategoryChange::start_size)
        .Integer("end_size", &CategoryChange::end_size)
        .Integer("peak_size", &CategoryChange::peak_size)
        .Integer("lasting_rise", &CategoryChange::lasting_rise)
        .Integer("has_fallen_back", &CategoryChange::has_fallen_back)
        .Integer("owners_ts", &CategoryChange::telling_ts);
  });
}

template <typename Row, typename Builder>
void AddOwnerColumns(Builder& table) {
  table.Sorted("ts", &Row::ts)
      .Text("category", kCategoryName)
      .Text("name", &Row::name)
      .Id("upid", &Row::upid)
      .Id("cgroup_id", &Row::cgroup)
      .Integer("size", &Row::size)
      .Integer("error", [](const Row& row) { return ErrorOf(row.variance); })
      .Integer("growth", &Row::growth)
      .Text("kind", &Row::kind)
      .Text("allocator", &Row::allocator)
      .Text("holders", &Row::holders_text)
      .Integer("is_only_holder", &Row::is_only_holder);
}

Table MakeOwnerTable(const TraceModel& trace, const Account& account) {
  using Row = WithHolders<MemoryOwner>;
  const auto list = [account, &trace] { return NameHolders(trace, account->owners()); };
  return MakeLazyTable<Row>("memory_owner", trace, list,
                            [](auto& table) { AddOwnerColumns<Row>(table); });
}

Table MakeFillerTable(const TraceModel& trace, const Account& account) {
  using Row = WithHolders<Filler>;
  const auto list = [account, &trace] { return NameHolders(trace, account->fillers()); };
  return MakeLazyTable<Row>("kill_filler", trace, list, [](auto& table) {
    AddOwnerColumns<Row>(table);
    table.Id("victim_upid", &Row::victim_upid)
        .Integer("processes", &Row::processes)
        .Integer("has_more_names", &Row::has_more_names);
  });
}

Table MakeInventoryTable(const TraceModel& trace) {
  using Row = WithHolders<InventoryItemRow>;
  const auto list = [&trace] { return NameHolders(trace, trace.memory.items); };
  return MakeLazyTable<Row>("memory_inventory", trace, list, [](auto& table) {
    table.Sorted("ts", &Row::ts)
        .Text("category", kCategoryName)
        .Text("kind", &Row::kind)
        .Name("name", &Row::name)
        .Integer("size", &Row::size)
        .Integer("size_at_start", &Row::size_at_start)
        .Text("holders", &Row::holders_text);
  });
}

Table MakeItemChangeTable(const TraceModel& trace, const Account& account) {
  using Row = WithHolders<MemoryOwner>;
  const auto list = [account, &trace] { return NameHolders(trace, account->ListChangedItems()); };
  return MakeLazyTable<Row>("inventory_change", trace, list, [](auto& table) {
    table.Text("category", kCategoryName)
        .Text("kind", &Row::kind)
        .Text("name", &Row::name)
        .Integer("size", &Row::size)
        .Integer("growth", &Row::growth)
        .Text("holders", &Row::holders_text);
  });
}

Table MakeSampleTable(const TraceModel& trace) {
  const auto of_owner = [&trace](auto member) {
    return [&trace, member](const SampleChange& row) {
      return trace.memory.owners[row.owner].*member;
    };
  };
  return TableBuilder("page_sample", trace, trace.memory.changes)
      .Sorted("ts", &SampleChange::ts)
      .Id("owner_id", &SampleChange::owner)
      .Text("category",
            [category_of = of_owner(&SampledOwner::category)](const SampleChange& row) {
              return category_of(row) ? NameOf(*category_of(row)) : std::string_view();
            })
      .Name("purpose", of_owner(&SampledOwner::purpose))
      .Name("allocator", of_owner(&SampledOwner::allocator))
      .Id("upid", of_owner(&SampledOwner::upid))
      .Id("cgroup_id", of_owner(&SampledOwner::cgroup))
      .Integer("size", &SampleChange::size)
      .Integer("error", [](const SampleChange& row) { return ErrorOf(row.variance); })
      .Integer("change", &SampleChange::change)
      .Name("stack", of_owner(&SampledOwner::stack))
      .Build();
}

Table MakeKillTable(const TraceModel& trace, const Account& account) {
  const auto list = [account] { return account->kills(); };
  return MakeLazyTable<LimitedKill>("kill", trace, list, [](auto& table) {
    table.Sorted("ts", &Kill::ts)
        .Id("upid", &Kill::upid)
        .Text("killer", [](const Kill& kill) { return NameOf(kill.killer); })
        .Id("cgroup_id", &LimitedKill::cgroup)
        .Integer("limit_size", &LimitedKill::limit_size)
        .Id("trigger_upid", &Kill::trigger_upid)
        .Integer("anon_size", &Kill::anon_size)
        .Integer("file_size", &Kill::file_size)
        .Integer("shmem_size", &Kill::shmem_size)
        .Text("scope", [](const LimitedKill& kill) { return NameOf(kill.scope); })
        .Integer("available_size", &LimitedKill::available_size)
        .Integer("earlier_limit_size", &LimitedKill::earlier_limit_size)
        .Text("reason", &Kill::reason)
        .Integer("oom_score_adj", &Kill::oom_score_adj)
        .Text("importance", &Kill::importance);
  });
}

}  // namespace

std::vector<Table> MakeAccountTables(const TraceModel& trace) {
  const auto account = std::make_shared<MemoryAccount>(trace);
  return {MakeLedgerTable(account),       MakeChangeTable(trace, account),
          MakeOwnerTable(trace, account), MakeFillerTable(trace, account),
          MakeKillTable(trace, account),  MakeInventoryTable(trace),
          MakeSampleTable(trace),         MakeItemChangeTable(trace, account)};
}

}  // namespace tracerd
