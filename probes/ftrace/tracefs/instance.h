#ifndef TRACERD_PROBES_FTRACE_TRACEFS_INSTANCE_H_
#define TRACERD_PROBES_FTRACE_TRACEFS_INSTANCE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "config/settings.h"
#include "probes/ftrace/tracefs/kernel_changes.h"
#include "probes/ftrace/tracefs/tracefs.h"
#include "probes/procfs/procfs.h"

namespace tracerd {

// One set of kernel rings and its settings: a tracefs instance, or the top level. Destroying it
// leaves tracefs as it was found.
class Instance {
 public:
  // Creates instances/NAME. `proc` has the threads of the settings' processes.
  static Result<std::shared_ptr<Instance>> Create(Tracefs* tracefs, const std::string& name,
                                                  const KernelSettings& settings,
                                                  const Procfs& proc);
  // Uses one that exists, unless another tracer does. `directory` is empty for the top level.
  // `name` goes into the names of the events that are defined for it.
  static Result<std::shared_ptr<Instance>> Borrow(Tracefs* tracefs, const std::string& directory,
                                                  const std::string& name,
                                                  const KernelSettings& settings,
                                                  const Procfs& proc);

  // For markers, while another tracer has Android's top level: it begins as taken over.
  static Result<std::shared_ptr<Instance>> AwaitTopLevel(Tracefs* tracefs, const std::string& name,
                                                         const KernelSettings& settings);

  Instance(Tracefs* tracefs, std::string directory, std::string name, KernelSettings settings,
           bool is_borrowed);
  ~Instance();

  // These count references.
  Status Enable(const EventName& event);
  void Disable(const EventName& event);
  // Nothing is recorded before the first call.
  Status SetTracing(bool is_on);

  // Writes the line to one of its files, and `removal` when the instance is undone.
  Status AddLine(const std::string& file, const std::string& line, const std::string& removal) {
    return changes_->AddLine(directory_ + file, line, removal);
  }

  // Both return the kernel's name for the new event, which lasts as long as the instance.
  // `definition` is a function and what to fetch there.
  Result<EventName> DefineKprobe(bool on_return, const std::string& definition);
  Result<EventName> DefineThrottledRss(uint64_t step);

  // Whether another tracer has taken the top level: see other_tracers.h. Until TakeBack, the calls
  // above change nothing in the kernel.
  bool IsTakenOver() const;
  // Sets everything up again, when that tracer has ended.
  Status TakeBack();

  // False for markers and trace_printk's records where only the top level gets them.
  bool Receives(const EventName& event) const;
  // What the user should know of this place.
  std::vector<std::string> Notes(bool wants_markers) const;
  // Empty, or with a final slash.
  const std::string& directory() const { return directory_; }
  const KernelSettings& settings() const { return settings_; }
  const std::string& clock() const { return clock_; }

 private:
  bool GivesWay() const;
  void UndoAll();
  Status SetUpAgain();
  Status Configure(const Procfs& proc);
  Status ConfigureRings();
  // Empty if the kernel offers none that is better than its default.
  std::string ChooseClock() const;
  Status ConfigureClock();
  Status ReadClock();
  Status ConfigureOptions();
  Status ConfigureThreads(const Procfs& proc);
  Status ConfigureFunctionGraph(const FunctionGraphSettings& graph);
  Status ApplyFilters(const EventName& event);
  Status SwitchOn(const EventName& event);
  Status AddRssTrigger(const EventName& event, uint64_t step);
  Result<EventName> FireAndroidsRssEvent(uint64_t step);
  Status AddStackTrigger();
  Status Set(const std::string& file, const std::string& value);
  std::string SwitchOf(const EventName& event) const;
  std::string EventPrefix() const;

  Tracefs* const tracefs_;
  const std::string directory_;
  const std::string name_;
  const KernelSettings settings_;
  const bool is_borrowed_;
  std::string clock_;
  bool has_stack_trigger_ = false;
  // Keeps other tracerds from borrowing the instance, and from removing it as stale.
  UniqueFd claim_;
  std::unique_ptr<KernelChanges> changes_;
  struct Switch {
    // One of the events that share it.
    EventName event;
    int references = 0;
    bool was_on_before = false;
    bool goes_through_set_event = false;
  };
  // By file.
  std::map<std::string, Switch> switches_;
  bool is_tracing_ = false;
  // What the top level's buffer_size_kb reads while the rings are ours. Otherwise empty.
  std::string own_ring_size_;
  // Zero unless Android's rss_stat_throttled is in use.
  uint64_t androids_rss_step_ = 0;
  std::map<std::string, EventName> defined_;
};

}  // namespace tracerd

#endif  // TRACERD_PROBES_FTRACE_TRACEFS_INSTANCE_H_
