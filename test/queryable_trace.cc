#include "test/queryable_trace.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/reader/trace_loader.h"
#include "test/or_throw.h"
#include "test/proto_view.h"

namespace tracerd {
namespace {

// Searches by time rely on it.
template <typename List>
void RequireOrder(const List& rows, const char* table) {
  for (uint32_t id = 1; id < rows.size(); ++id) {
    if (rows[id].ts < rows[id - 1].ts)
      throw std::runtime_error(fmt::format("{} is not in the order of time", table));
  }
}

}  // namespace

QueryableTrace::QueryableTrace(std::unique_ptr<TraceModel> model, const Request& request)
    : model_(std::move(model)),
      database_(
          OrThrow(Database::Open(model_.get(), request ? OrThrow(ChooseWindow(*request, *model_))
                                                       : WholeWindow(*model_)))) {
  RequireOrder(model_->events, "ftrace_event");
  RequireOrder(model_->counters, "counter");
  RequireOrder(model_->slices, "slice");
  RequireOrder(model_->instants, "instants");
  RequireOrder(model_->sched, "sched");
  RequireOrder(model_->thread_states, "thread_state");
}

QueryableTrace QueryableTrace::FromFile(const std::string& path, const Request& request) {
  return QueryableTrace(OrThrow(LoadTrace(OrThrow(TraceBytes::Open(path)), path)), request);
}

QueryableTrace QueryableTrace::FromBytes(const std::string& bytes, const Request& request) {
  return QueryableTrace(OrThrow(LoadTrace(TraceBytes::CopyOf(bytes), "the trace")), request);
}

QueryableTrace QueryableTrace::FromText(const std::string& text, const Request& request) {
  return FromBytes(EncodeTrace(text), request);
}

std::string QueryableTrace::Rows(const std::string& sql) const {
  std::string text;
  OrThrow(database_->ForEachRow(sql, [&](std::span<const Cell> cells) {
    const char* separator = text.empty() ? "" : "; ";
    for (const Cell& cell : cells)
      text += std::exchange(separator, " ") + (cell.is_null() ? "NULL" : cell.ToString());
  }));
  return text;
}

int64_t QueryableTrace::Number(const std::string& sql) const { return std::stoll(Rows(sql)); }

std::string QueryableTrace::Troubles() const {
  return Rows(
      "select name, sum(value) from stats where severity != 'info' and value != 0 group by 1");
}

std::string QueryableTrace::Text(uint32_t event) const {
  const std::string line = Rows(fmt::format("select to_ftrace({})", event));
  return line.substr(line.find(": ", line.find("] ")) + 2);
}

std::string TextEvent(int64_t ts, int tid, const std::string& payload, int cpu) {
  return fmt::format(
      "packet {{ ftrace_events {{ cpu: {} event {{ timestamp: {} pid: {} {} }} }} }}\n", cpu, ts,
      tid, payload);
}

std::string TextProcess(int pid, const std::string& name) {
  return fmt::format(
      "packet {{ timestamp: 0 process_tree {{ processes {{ pid: {} cmdline: '{}' }} }} }}\n", pid,
      name);
}

std::string TextRelease(const std::string& release) {
  return fmt::format(
      "packet {{ system_info {{ utsname {{ sysname: 'Linux' release: '{}' machine: 'x86_64' }} }} "
      "}}\n",
      release);
}

}  // namespace tracerd
