#include "probes/ftrace/tracefs/dump_writer.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/files.h"
#include "base/strings.h"
#include "probes/ftrace/tracefs/event_selection.h"
#include "probes/ftrace/tracefs/muxer.h"
#include "probes/procfs/kallsyms.h"
#include "probes/procfs/system_info.h"

namespace tracerd {
namespace {

class DumpWriter {
 public:
  DumpWriter(Tracefs* tracefs, const DumpRequest& request) : tracefs_(tracefs), request_(request) {}

  Status Write() {
    std::error_code error;
    if (std::filesystem::exists(request_.directory, error) &&
        !std::filesystem::is_empty(request_.directory, error))
      return Error("{} is not empty", request_.directory);
    if (request_.settings.events.empty() && request_.settings.categories.empty()) {
      ASSIGN_OR_RETURN(const std::vector<EventName> events, MatchEvents(*tracefs_, "*/*"));
      RETURN_IF_ERROR(Copy("", "events/header_page"));
      RETURN_IF_ERROR(CopyFormats(events));
    } else {
      RETURN_IF_ERROR(Record());
    }
    RETURN_IF_ERROR(Save("uname", DescribeKernel()));
    if (const auto strings = tracefs_->Read("printk_formats"); strings.ok())
      RETURN_IF_ERROR(Save("printk_formats", *strings));
    if (!request_.with_symbols) return {};
    std::ostringstream symbols;
    RETURN_IF_ERROR(ReadKallsyms("/proc", [&](std::istream& file) { symbols << file.rdbuf(); }));
    return Save("kallsyms", symbols.str());
  }

  DumpSummary summary;

 private:
  Status Save(const std::string& path, std::string_view content) const {
    const std::filesystem::path file = request_.directory + "/" + path;
    std::error_code error;
    std::filesystem::create_directories(file.parent_path(), error);
    if (error)
      return Status::FromErrno("cannot create " + file.parent_path().string(), error.value());
    return WriteFile(file, content, 0600);
  }

  Status Copy(const std::string& instance, const std::string& path) const {
    ASSIGN_OR_RETURN(const UniqueFd file, tracefs_->Open(instance + path));
    ASSIGN_OR_RETURN(const std::string content, ReadToEnd(file.get(), path));
    return Save(path, content);
  }

  void Refuse(const EventName& event, const Status& error) {
    summary.unavailable.push_back(event.FullName() + ": " + ReasonFor(error));
  }

  Status CopyFormats(const std::vector<EventName>& events) {
    for (const EventName& event : events) {
      const std::string path = event.Directory() + "/format";
      if (const Result<std::string> text = tracefs_->Read(path); text.ok()) {
        RETURN_IF_ERROR(Save(path, *text));
        ++summary.formats;
      } else {
        Refuse(event, text.status());
      }
    }
    return {};
  }

  // A dump has one set of rings. They are the top level's if a named event arrives only there.
  Result<std::shared_ptr<Instance>> AcquireInstance(Muxer* muxer,
                                                    const EventSelection& selection) const {
    const FtraceSettings& settings = request_.settings;
    ASSIGN_OR_RETURN(std::shared_ptr<Instance> instance, muxer->Acquire(settings.kernel));
    const auto needs_top_level = [&](const EventName& event) {
      const auto names_it = [&](const std::string& pattern) {
        return pattern.find('*') == std::string::npos && event.Matches(pattern);
      };
      return !instance->Receives(event) && std::ranges::any_of(settings.events, names_it);
    };
    if (std::ranges::none_of(selection.events, needs_top_level)) return instance;
    instance.reset();
    return muxer->BorrowTopLevel(settings.kernel, {});
  }

  Status SaveDefinitions(const EventSelection& selection) const {
    std::string lines;
    for (const auto& [event, definition] : selection.definitions) lines += definition + "\n";
    return lines.empty() ? Status() : Save("dynamic_events", lines);
  }

  Status Record() {
    const EventSelection selection = SelectEvents(*tracefs_, request_.settings);
    for (const UnavailableEvent& event : selection.unavailable)
      summary.unavailable.push_back(event.name + ": " + event.reason);

    Muxer muxer(tracefs_);
    UniqueFd set_up_lock = muxer.BeginSetUp();
    ASSIGN_OR_RETURN(const std::shared_ptr<Instance> instance, AcquireInstance(&muxer, selection));
    set_up_lock.Reset();
    std::vector<EventName> enabled;
    for (const EventName& event : selection.events) {
      const Status status = instance->Receives(event)
                                ? instance->Enable(event)
                                : Error("only the top level gets it. Name it to dump from there");
      if (status.ok()) {
        enabled.push_back(event);
      } else {
        Refuse(event, status);
      }
    }
    if (enabled.empty())
      return Error("no event could be enabled\n  {}", Join(summary.unavailable, "\n  "));
    RETURN_IF_ERROR(instance->SetTracing(true));
    RETURN_IF_ERROR(request_.wait());
    RETURN_IF_ERROR(instance->SetTracing(false));

    RETURN_IF_ERROR(Copy(instance->directory(), "events/header_page"));
    RETURN_IF_ERROR(CopyFormats(enabled));
    RETURN_IF_ERROR(SaveDefinitions(selection));
    if (request_.with_text) RETURN_IF_ERROR(Copy(instance->directory(), "trace"));
    return CopyRings(instance->directory());
  }

  Status CopyRings(const std::string& instance) {
    ASSIGN_OR_RETURN(const PageLayout layout, ReadPageLayout(*tracefs_, instance));
    ASSIGN_OR_RETURN(const std::vector<uint32_t> cpus, ListCpus(*tracefs_, instance));
    for (const uint32_t cpu : cpus) {
      const std::string path = fmt::format("per_cpu/cpu{}/trace_pipe_raw", cpu);
      ASSIGN_OR_RETURN(const UniqueFd ring, tracefs_->Open(instance + path));
      std::string pages;
      for (std::string page(layout.page_size, '\0'); read(ring.get(), page.data(), page.size()) > 0;
           ++summary.pages)
        pages += page;
      RETURN_IF_ERROR(Save(path, pages));
    }
    return {};
  }

  Tracefs* const tracefs_;
  const DumpRequest& request_;
};

}  // namespace

Result<DumpSummary> WriteDump(Tracefs* tracefs, const DumpRequest& request) {
  if (!tracefs->is_live()) return Error("{} is a dump already", tracefs->root());
  DumpWriter writer(tracefs, request);
  RETURN_IF_ERROR(writer.Write());
  return writer.summary;
}

}  // namespace tracerd
