// The table `args`: a row for each field of each event, whose ID is its arg_set_id, and after those
// the sets that importers made.

#include <memory>
#include <stdexcept>

#include "analysis/sql/event_fields.h"
#include "analysis/sql/tables.h"

namespace tracerd {
namespace {

class Arguments {
 public:
  explicit Arguments(const TraceModel* trace) : trace_(trace), fields_(trace) {}

  uint32_t Count() {
    uint64_t count = 0;
    first_rows_.Reserve(trace_->events.size() + 1);
    for (uint32_t event = 0; event < trace_->events.size(); ++event) {
      first_rows_.Add(static_cast<uint32_t>(count));
      fields_.Select(event);
      count += std::ranges::count_if(fields_.decoded().fields, IsPresent);
    }
    ListMadeSets();
    if (count + made_.size() >= kNone)
      throw std::length_error("the trace is too large for `args`: use the events' own tables");
    field_count_ = first_rows_[first_rows_.Add(static_cast<uint32_t>(count))];
    return field_count_ + made_.size();
  }

  uint32_t FirstRowOf(int64_t set) const {
    if (set < ArgSets::kFirstId)
      return first_rows_[std::clamp<int64_t>(set, 0, trace_->events.size())];
    return field_count_ + (std::ranges::lower_bound(made_, set, {}, &Made::set) - made_.begin());
  }

  Cell SetOf(uint32_t row) {
    return Cell::Integer(row < field_count_ ? EventOf(row) : made_[row - field_count_].set);
  }

  Cell Key(uint32_t row) {
    if (const ArgSets::Arg* arg = MadeArg(row)) return Cell::Text(trace_->strings[arg->key]);
    const uint16_t field = FieldOf(row);
    return Cell::Text(fields_.Select(event_).format.fields[field].name);
  }

  Cell ValueIf(Cell::Type type, uint32_t row) {
    const Cell value = Value(row);
    return value.type == type ? value : Cell();
  }

  Cell TypeName(uint32_t row) {
    // By ArgValue::Type.
    constexpr std::string_view kNames[] = {"int", "uint", "bool", "string"};
    if (const ArgSets::Arg* arg = MadeArg(row))
      return Cell::Text(kNames[static_cast<int>(arg->value.type)]);
    if (Value(row).type == Cell::Type::kText) return Cell::Text("string");
    return Cell::Text(fields_.Select(event_).format.fields[FieldOf(row)].is_signed ? "int"
                                                                                   : "uint");
  }

  Cell Display(uint32_t row) {
    const ArgSets::Arg* const arg = MadeArg(row);
    if (arg != nullptr && arg->value.type == ArgValue::Type::kBool)
      return Cell::Text(arg->value.number != 0 ? "true" : "false");
    return Cell::Text(display_ = Value(row).ToString());
  }

 private:
  struct Made {
    int64_t set;
    const ArgSets::Arg* arg;
  };

  static bool IsPresent(const FieldValue& value) {
    return value.kind != FieldValue::Kind::kMissing;
  }

  void ListMadeSets() {
    for (uint32_t set = ArgSets::kFirstId; set < trace_->arg_sets.end_id(); ++set) {
      const uint32_t first = made_.size();
      trace_->arg_sets.ForEach(set, [&](const ArgSets::Arg& arg) { made_.Add({set, &arg}); });
      if (made_.size() > first) std::reverse(&made_[first], &made_[made_.size() - 1] + 1);
    }
  }

  // Null for an event's field.
  const ArgSets::Arg* MadeArg(uint32_t row) const {
    return row < field_count_ ? nullptr : made_[row - field_count_].arg;
  }

  Cell Value(uint32_t row) {
    if (const ArgSets::Arg* arg = MadeArg(row)) return CellOf(arg->value, trace_->strings);
    return fields_.Value(FieldOf(row));
  }

  uint32_t EventOf(uint32_t row) {
    if (row < first_rows_[event_] || row >= first_rows_[event_ + 1])
      event_ = static_cast<uint32_t>(std::ranges::upper_bound(first_rows_, row) -
                                     first_rows_.begin() - 1);
    return event_;
  }

  uint16_t FieldOf(uint32_t row) {
    fields_.Select(EventOf(row));
    uint16_t field = 0;
    for (uint32_t skipped = first_rows_[event_];
         !IsPresent(fields_.decoded().fields[field]) || skipped++ < row;)
      ++field;
    return field;
  }

  const TraceModel* const trace_;
  EventFields fields_;
  // By event.
  Rows<uint32_t> first_rows_;
  uint32_t field_count_ = 0;
  Rows<Made> made_;
  uint32_t event_ = 0;
  std::string display_;
};

}  // namespace

Table MakeArgsTable(const TraceModel& trace) {
  using Type = Column::Type;
  const auto all = std::make_shared<Arguments>(&trace);
  return {"args",
          [all] { return all->Count(); },
          {IdColumn("id"),
           {"arg_set_id", Type::kInteger, std::bind_front(&Arguments::SetOf, all), true,
            std::bind_front(&Arguments::FirstRowOf, all)},
           {"flat_key", Type::kText, std::bind_front(&Arguments::Key, all)},
           {"key", Type::kText, std::bind_front(&Arguments::Key, all)},
           {"int_value", Type::kInteger, std::bind_front(&Arguments::ValueIf, all, Type::kInteger)},
           {"string_value", Type::kText, std::bind_front(&Arguments::ValueIf, all, Type::kText)},
           EmptyColumn("real_value", Type::kReal),
           {"value_type", Type::kText, std::bind_front(&Arguments::TypeName, all)},
           {"display_value", Type::kText, std::bind_front(&Arguments::Display, all)}}};
}

}  // namespace tracerd
