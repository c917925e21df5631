#include "analysis/cli/query_each.h"

#include <algorithm>
#include <deque>

#include "analysis/cli/query_table.h"
#include "analysis/cli/terminal.h"

namespace tracerd {
namespace {

// One trace's results, kept until it is that trace's turn. A recording that fails halfway so gives
// no rows at all.
class KeptResults : public ResultSink {
 public:
  struct Table {
    std::vector<std::string> columns;
    std::deque<Cell> cells;
  };

  KeptResults(std::string trace, std::string_view host) : trace_(std::move(trace)), host_(host) {}

  void Begin(const std::vector<std::string>& columns) override { tables_.push_back({columns}); }

  void Row(std::span<const Cell> cells) override {
    for (Cell cell : cells) {
      if (!cell.text.empty()) cell.text = texts_.emplace_back(cell.text);
      tables_.back().cells.push_back(cell);
    }
  }

  void WriteRows(size_t number, ResultSink* writer) const {
    const Table& table = tables_[number];
    std::vector<Cell> row = {Cell::Text(trace_), host_.empty() ? Cell() : Cell::Text(host_)};
    for (const Cell& cell : table.cells) {
      row.push_back(cell);
      if (row.size() < 2 + table.columns.size()) continue;
      writer->Row(row);
      row.resize(2);
    }
  }

  // Of each statement that has some.
  std::vector<std::vector<std::string>> Columns() const {
    std::vector<std::vector<std::string>> all;
    for (const Table& table : tables_) {
      all.push_back({"trace", "host"});
      all.back().insert(all.back().end(), table.columns.begin(), table.columns.end());
    }
    return all;
  }

  const std::string& trace() const { return trace_; }

 private:
  const std::string trace_;
  const std::string host_;
  std::vector<Table> tables_;
  std::deque<std::string> texts_;
};

// The first statement's rows go out as they come. Those of later ones wait for the last trace.
class ResultJoiner {
 public:
  explicit ResultJoiner(ResultFormat format) : writer_(MakeQueryOutput(format)) {}

  Status Add(const std::shared_ptr<const KeptResults>& results) {
    if (!columns_) {
      columns_ = results->Columns();
      if (!columns_->empty()) writer_->Begin(columns_->front());
    }
    if (results->Columns() != *columns_)
      return Error("{} gives other columns than the traces before it", results->trace());
    if (!columns_->empty()) results->WriteRows(0, writer_.get());
    if (columns_->size() > 1) waiting_.push_back(results);
    return {};
  }

  void Finish() {
    for (size_t number = 0; columns_ && number < columns_->size(); ++number) {
      if (number != 0) {
        writer_->Begin((*columns_)[number]);
        for (const auto& results : waiting_) results->WriteRows(number, writer_.get());
      }
      writer_->End();
    }
  }

 private:
  const std::unique_ptr<ResultSink> writer_;
  std::optional<std::vector<std::vector<std::string>>> columns_;
  std::vector<std::shared_ptr<const KeptResults>> waiting_;
};

}  // namespace

Status QueryEach(RecordingSet* recordings, std::string_view script, ResultFormat format) {
  ResultJoiner joiner(format);
  const auto query = [&](const LoadedTrace& trace) -> Result<Sequel> {
    const std::string& name = trace.options.trace;
    ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, trace.OpenDatabase());
    auto results =
        std::make_shared<KeptResults>(name, trace.model->FindMetadata("system_hostname"));
    if (const Status ran = database->Run(script, results.get()); !ran.ok())
      return Error("{}: {}", name, ran.message());
    return Sequel([&, results] {
      if (const Status added = joiner.Add(results); !added.ok()) recordings->Skip(added);
      return Status();
    });
  };
  Status status = recordings->ForEach(RecordingSet::Results::kLarge, query);
  joiner.Finish();
  return status;
}

}  // namespace tracerd
